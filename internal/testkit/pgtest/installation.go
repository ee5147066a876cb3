package pgtest

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

// installation is PostgreSQL's programs, with a folder and a user to run them.
type installation struct {
	bin, home string
	// owner is set for root, whom PostgreSQL refuses.
	owner *syscall.Credential
	// disguised takes the place of owner where only root can reach the programs.
	disguised bool
}

func install(t testing.TB, bin string) installation {
	t.Helper()
	i := installation{bin: bin}
	// Another user could not reach a folder under t.TempDir.
	var err error
	i.home, err = os.MkdirTemp("", "pgtest")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(i.home) })
	if os.Geteuid() == 0 && anyoneReaches(bin) {
		i.owner = nobody(t)
	} else if os.Geteuid() == 0 {
		i.disguised = true
	}
	i.handOver(t, i.home)
	return i
}

func findPrograms(t testing.TB) string {
	t.Helper()
	// Debian keeps the server's programs off PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if program, err := exec.LookPath("initdb"); err == nil {
		program, err = filepath.EvalSymlinks(program)
		check(t, err)
		found = append(found, program)
	}
	testrun.Need(t, "PostgreSQL", len(found) > 0)
	return filepath.Dir(found[len(found)-1])
}

// findNewest follows the link that test/install makes, so that the rest of that release stays off PATH.
func findNewest(t testing.TB) string {
	t.Helper()
	link, err := exec.LookPath("newpostgres")
	testrun.Need(t, "the newest PostgreSQL", err == nil)
	program, err := filepath.EvalSymlinks(link)
	check(t, err)
	return filepath.Dir(program)
}

func anyoneReaches(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (filepath.Dir(dir) == dir || anyoneReaches(filepath.Dir(dir)))
}

func nobody(t testing.TB) *syscall.Credential {
	account, err := user.Lookup("nobody")
	check(t, err)
	uid, err := strconv.Atoi(account.Uid)
	check(t, err)
	gid, err := strconv.Atoi(account.Gid)
	check(t, err)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func (i installation) handOver(t testing.TB, path string) {
	if i.owner != nil {
		check(t, os.Chown(path, int(i.owner.Uid), int(i.owner.Gid)))
	}
}

func (i installation) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(i.bin, program), args...)
	command.Dir = i.home
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "PGDATA=" + filepath.Join(i.home, "data"), "LC_ALL=C", "TZ=UTC"}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: i.owner}
	endWithParent(command.SysProcAttr)
	if i.disguised {
		disguiseRoot(command.SysProcAttr)
	}
	return command
}

// write makes a file that the programs can read, and returns its path.
func (i installation) write(t testing.TB, name, content string) string {
	path := filepath.Join(i.home, name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	i.handOver(t, path)
	return path
}

// initialize makes the server's files. They sort text as English does, like most
// real databases, and unlike Go and SQLite.
func (i installation) initialize(t testing.TB, password string) {
	t.Helper()
	passwordFile := i.write(t, "password", password)
	output, err := i.command("initdb", "--no-sync", "--username", role, "--pwfile", passwordFile, "--auth", "scram-sha-256",
		"--encoding", "UTF8", "--locale-provider", "icu", "--icu-locale", "en", "--wal-segsize", "1").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
}
