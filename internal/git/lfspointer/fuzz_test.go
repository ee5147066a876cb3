package lfspointer

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

func addPointers(f *testing.F) {
	f.Add(helloPointer)
	f.Add(strings.ReplaceAll(helloPointer, "\noid", "\r\n\next-0-a sha256:"+helloOID+"\noid"))
}

func FuzzParse(f *testing.F) {
	addPointers(f)
	f.Fuzz(func(t *testing.T, text string) {
		p, ok := Parse([]byte(text))
		if !ok || p.Size == 0 {
			return
		}
		if again, ok := Parse(p.Encode()); !ok || again != p || !strings.Contains(text, "oid sha256:"+p.OID) {
			t.Errorf("%v comes back as %v", p, again)
		}
	})
}

func FuzzParse_agreesWithGitLFS(f *testing.F) {
	_, err := exec.LookPath("git-lfs")
	testrun.Need(f, "git-lfs", err == nil)
	addPointers(f)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.Contains(text, "git-lfs") || len(text) >= MaxBytes {
			return
		}
		check := exec.CommandContext(t.Context(), "git-lfs", "pointer", "--check", "--stdin")
		check.Dir, check.Stdin = dir, strings.NewReader(text)
		err := check.Run()
		if _, refused := errors.AsType[*exec.ExitError](err); err != nil && !refused {
			t.Fatal(err)
		}
		if _, ok := Parse([]byte(text)); ok != (err == nil) {
			t.Errorf("got %v, and git-lfs %v", ok, err)
		}
	})
}
