package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func goEnv(t *testing.T, name string) string {
	t.Helper()
	value := strings.TrimSpace(string(must(exec.Command("go", "env", name).Output())(t)))
	return must(filepath.EvalSymlinks(value))(t)
}

func TestPlain_goSourceClonesBackIdentical(t *testing.T) {
	testbed.Slow(t)
	p := start(t, gitshelf.KindPlain)
	a := p.agent("a")
	a.Shell("cp -RL '"+goEnv(t, "GOROOT")+"'/src '"+goEnv(t, "GOROOT")+"'/test .", "chmod -R u+w .", "git add -Af", "git commit -qm Go", "git push")
	files := strings.Count(a.Git("ls-files", "-z"), "\x00")
	if files < 10_000 {
		t.Fatalf("the tree has only %d files", files)
	}
	equal(t, "the paths in the event", len(p.lastPush().Paths), files)
	b := p.admin()
	b.Shell("diff -r --exclude=.git . '" + a.Dir + "'")
	b.Git("fsck", "--strict")
}

// The module cache holds real Markdown of every style. Where it has fewer than
// 2,000 files, some go in more than once.
func TestShelf_takesRealMarkdown(t *testing.T) {
	testbed.Slow(t)
	const documents = 2000
	p := start(t, gitshelf.KindShelf)
	var found []string
	for _, root := range []string{goEnv(t, "GOMODCACHE"), goEnv(t, "GOROOT")} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".md" && !strings.EqualFold(entry.Name(), "MANIFEST.md") {
				found = append(found, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(found) < 200 {
		t.Fatalf("found only %d Markdown files", len(found))
	}
	a, paths := p.agent("a"), make([]string, documents)
	for i := range paths {
		source := found[i%len(found)]
		paths[i] = fmt.Sprintf("index/%02d/%d-%s", i%50, i, filepath.Base(source))
		a.Write(paths[i], string(must(os.ReadFile(source))(t)))
	}
	a.Commit("Add documents")
	a.Git("push")
	a.Git("pull")
	if size := len(a.Read("MANIFEST.md")); size >= 16<<10 {
		t.Errorf("the root manifest has %d bytes", size)
	}
	manifests := a.Shell("git ls-files -z '*MANIFEST.md' | xargs -0 cat")
	for _, path := range paths {
		equal(t, "the rows of "+path, strings.Count(manifests, "| `"+path+"` |"), 1)
	}
}

func TestPlain_memoryStaysLowDuringALargePushAndClone(t *testing.T) {
	testbed.Slow(t)
	const ceiling = 150e6
	p := create(t, testbed.Start(t, testbed.Options{Measured: true}), "acme/big", gitshelf.KindPlain)
	a := p.agent("a")
	a.Git("config", "core.compression", "0")
	a.Write("one.dat", noise(0, 200<<20))
	for i := range 300 {
		a.Write(fmt.Sprintf("many/%d.dat", i), fmt.Sprint(i)+noise(byte(i), 1<<20+i)[i:])
	}
	a.Commit("500 MB")
	a.Git("-c", "pack.window=0", "push")
	p.admin("--bare").Git("fsck")
	file := must(p.API.ReadFile(t.Context(), p.name, "", "one.dat"))(t)
	defer func() { _ = file.Close() }()
	equal(t, "the bytes read through the API", must(io.Copy(io.Discard, file))(t), 200<<20)
	t.Logf("the server's peak was %.0f MB", float64(p.PeakMemory())/1e6)
	if p.PeakMemory() > ceiling {
		t.Errorf("that is over %.0f MB", ceiling/1e6)
	}
}

func TestShelf_aFolderCannotBeMergedPastWhatTheServerReads(t *testing.T) {
	testbed.Slow(t)
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	// Each fills a folder with 35,000 long names, about 10 MB, without a checkout.
	fill := func(prefix string) string {
		return strings.TrimSpace(a.Shell(
			`export GIT_INDEX_FILE=../index; git read-tree HEAD; empty=$(git hash-object -w /dev/null)`,
			`seq -f "100644 $empty`+"\t"+`demand/a/`+strings.Repeat(prefix, 240)+`%g" 35000 | git update-index --index-info`,
			`git commit-tree -p HEAD -m Fill $(git write-tree)`)) + ":main"
	}
	first, _ := a.Try("push", "origin", fill("x"))
	second, _ := a.Try("push", "origin", fill("y"))
	contains(t, first+second, "spread the folder's files")
	b := p.Clone(p.name, p.token("b"), "--sparse")
	b.Git("commit", "--allow-empty", "-m", "Still working")
	b.Git("push")
}
