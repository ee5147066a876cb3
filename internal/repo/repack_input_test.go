package repo

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

func TestListObjects_namesEachByItsPathAndLeavesNoneOut(t *testing.T) {
	r := gittest.New(t)
	pack := func(a, b string) *odb.Pack {
		made, err := r.PackMade(r.CommitOf(r.TreeOf(map[string]string{"a/file": a, "b/file": b})).ID)
		r.Check(err)
		return made.Open()
	}
	blob := func(text string) string { return plumbing.ComputeHash(plumbing.BlobObject, []byte(text)).String() }
	large, first, second := pack("old", "kept"), pack("one", "kept"), pack("two", "other")
	unreached := r.Index([]byte(r.Git(r.Git("unreached", "hash-object", "-w", "--stdin"), "pack-objects", "--stdout")))

	lines := slices.Collect(strings.Lines(listObjects([]*odb.Pack{first, second, second, unreached}, []*odb.Pack{large})))
	names := map[string]string{}
	for _, line := range lines {
		id, name, _ := strings.Cut(line, " ")
		names[id] = name
	}
	if len(lines) != 4+6+1 || len(names) != len(lines) || names[blob("unreached")] == "" || names[blob("kept")] != "" {
		t.Errorf("the list is %q", lines)
	}
	if names[blob("one")] != names[blob("two")] || names[blob("two")] == names[blob("other")] {
		t.Errorf("the names do not follow the paths: %q", lines)
	}
}
