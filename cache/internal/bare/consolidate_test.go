package bare

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestChoose(t *testing.T) {
	packs := []pack{{"clone", 1 << 30}}
	for i := range maxPacks {
		if chosen := choose(packs); chosen != nil {
			t.Fatalf("of %d packs it chose %v", len(packs), chosen)
		}
		packs = append(packs, pack{"fetch", 1 << i})
	}
	if chosen := choose(packs); len(chosen) != maxPacks || chosen[maxPacks-1].name != "fetch" {
		t.Errorf("it chose %v, want all but the clone", chosen)
	}
}

func TestConsolidate_borrowerStaysWhole(t *testing.T) {
	ctx, host := t.Context(), forgetest.Start(t)
	upstream := host.Repo("acme/app")
	doomed := upstream.Commit("main", forgetest.Files{"doomed": "borrowed"})
	url, err := repourl.Parse(upstream.Dir)
	must(t, err)
	remote := forge.Remote{URL: url}
	repo := Repo{Mount: mount.Mount(t.TempDir()), Staging: filepath.Join(t.TempDir(), "staging")}
	must(t, repo.Clone(ctx, remote))
	borrower := t.TempDir()
	must(t, git.Command{Args: []string{"clone", "--shared", repo.Path(), borrower}}.Run(ctx))

	upstream.ForcePush("main", forgetest.Files{"other": ""})
	must(t, repo.Fetch(ctx, remote))
	for i := range maxPacks { // as the fetches of branches that were then deleted leave them
		add := repo.git("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
		add.Stdin = strings.NewReader(fmt.Sprintf("blob\ndata <<END\nunreachable %d\nEND\n", i))
		must(t, add.Run(ctx))
	}
	objects := func() string {
		all, err := repo.git("cat-file", "--batch-all-objects", "--batch-check").Text(ctx)
		must(t, err)
		return all
	}
	countPacks := func() int {
		packs, err := repo.packs(nil)
		must(t, err)
		return len(packs)
	}
	before, packsBefore := objects(), countPacks()

	reader := exec.CommandContext(ctx, "git", "-C", borrower, "cat-file", "--batch-check=%(objecttype)")
	reader.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	questions, err := reader.StdinPipe()
	must(t, err)
	stdout, err := reader.StdoutPipe()
	must(t, err)
	must(t, reader.Start())
	answers := bufio.NewScanner(stdout)
	wantType := func(name, want string) {
		t.Helper()
		if fmt.Fprintln(questions, name); !answers.Scan() || answers.Text() != want {
			t.Errorf("the running borrower read %s as %q", name, answers.Text())
		}
	}
	wantType(strings.Repeat("1", 40), strings.Repeat("1", 40)+" missing") // it has listed the packs, and opened none

	now := time.Now()
	must(t, repo.Consolidate(ctx, now))
	must(t, repo.Consolidate(ctx, now.Add(Grace/2)))
	if count := countPacks(); count != packsBefore+1 {
		t.Errorf("within the grace, %d packs became %d", packsBefore, count)
	}
	must(t, repo.Consolidate(ctx, now.Add(Grace)))
	if count := countPacks(); count != 1 {
		t.Errorf("after the grace there are %d packs", count)
	}
	if after := objects(); after != before {
		t.Errorf("the objects were\n%s\nand are\n%s", before, after)
	}
	wantType(doomed+":doomed", "blob")
	must(t, questions.Close())
	must(t, reader.Wait())
	must(t, git.Command{Dir: borrower, Args: []string{"fsck", "--full"}}.Run(ctx))
}
