package backup

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// terminal is an admin's shell, with the master key.
type terminal struct {
	*testbed.Repo
	t *testing.T
}

func (s *site) terminal(env ...string) terminal {
	r := testbed.NewRepo(s.t)
	r.Env = append(append(r.Env, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken, "GITSHELF_MASTER_KEY="+masterKey), env...)
	return terminal{r, s.t}
}

func (term terminal) prints(command string, wanted ...string) string {
	term.t.Helper()
	output := term.Shell("set -o pipefail", command)
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			term.t.Errorf("%s did not print %q:\n%s", command, want, output)
		}
	}
	return output
}

func (term terminal) refuses(command, want string) string {
	term.t.Helper()
	return term.prints("if "+command+"; then exit 1; fi", want, "fix: ")
}

func (term terminal) folder(name string) gitserver.Config {
	config := embedded(term.t)
	config.DataDir = filepath.Join(term.Dir, name)
	return config
}

func TestCLI_fileAndPipe(t *testing.T) {
	s := withBlobs(t)
	s.addPerson()
	term := s.terminal()
	term.prints("umask 0; gitshelf backup all.tar", "100%", "projects: 1, blobs: 2", "keep that apart")
	equal(t, "the mode", must(os.Stat(filepath.Join(term.Dir, "all.tar"))).Mode(), 0o600)
	term.prints("env -u GITSHELF_MASTER_KEY gitshelf restore all.tar --check --json", "It is whole", `"projects":1`)

	term.prints("gitshelf restore all.tar --data from-file", "100%", "Restored", "gitshelf key add")
	serve(t, term.folder("from-file")).hasItsBlobs()

	term.prints("gitshelf backup - --json | GITSHELF_DATA=from-pipe gitshelf restore - --keep-ssh-keys", "Restored")
	moved := serve(t, term.folder("from-pipe"))
	moved.hasItsBlobs()
	equal(t, "keys", len(must(moved.API.ListKeys(t.Context(), email))), 1)

	term.refuses("head -c 200000 all.tar | gitshelf restore - --check", "cut short")
	term.refuses("gzip < all.tar | gitshelf restore - --data zipped", "not a gitshelf backup")
	term.refuses("gitshelf restore absent.tar --data none", "no such file")
	term.refuses("gitshelf restore . --data none", "is a folder")
	term.refuses("gitshelf backup .", "not a plain file")
	term.refuses("gitshelf backup absent/all.tar", "in a folder that exists")
	term.refuses("gitshelf backup s3://only-a-bucket", "s3://BUCKET/KEY")
}

func TestCLI_cutBackupLeavesTheOneBefore(t *testing.T) {
	s := withBlobs(t)
	term := s.terminal()
	term.Write("all.tar", "the one before")
	term.refuses("GITSHELF_URL="+cutting(t, s.backUp())+" gitshelf backup all.tar", "no backup was made")
	equal(t, "the file", term.Read("all.tar"), "the one before")
	equal(t, "files", len(must(os.ReadDir(term.Dir))), 1)
}

// cutting serves all of a backup but its end, with no length that would give that away.
func cutting(t *testing.T, backup []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-tar")
		_, _ = w.Write(backup[:len(backup)-1])
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestCLI_followAcrossARestore(t *testing.T) {
	testbed.Slow(t)
	s := withApp(t, embedded(t))
	term, backup := s.terminal(), s.backUp()
	s.write("rules/lost.md")
	follow := term.Command("gitshelf", "events", app, "--follow")
	var complaint strings.Builder
	follow.Stderr = &complaint
	lines := bufio.NewScanner(must(follow.StdoutPipe()))
	must(0, follow.Start())
	defer func() { _ = follow.Process.Kill() }()
	for lines.Scan() && !strings.Contains(lines.Text(), "rules/lost.md") {
	}
	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	s.write("rules/new.md")

	if lines.Scan() || follow.Wait() == nil {
		t.Fatalf("it read on: %s", lines.Text())
	}
	_, fix, _ := strings.Cut(complaint.String(), "read on from there: ")
	term.prints(fix, "project.restored", "from the backup of", "rules/new.md")
	term.refuses("gitshelf events acme/app --after 2 --epoch 1", "was lost")
	term.refuses("gitshelf events acme/app --after 2", "was lost")
	term.prints("gitshelf audit", "backup.started", "server.restored")
}
