// Package gittest lets tests hold the server's own git code to git's answers.
package gittest

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	_ "pgregory.net/rapid" // for its flags

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Main is a TestMain that seeds property tests, unless -rapid.seed is given.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	_ = flag.Set("rapid.nofailfile", "true") // the seed repeats a failure
	os.Exit(m.Run())
}

// Repo is a bare repository, and a store in which to make objects for it.
type Repo struct {
	*odb.Store
	Dir    string
	Runner *git.Runner
	t      *testing.T
	packs  []*odb.Pack
	made   int
}

// New returns an empty repository.
func New(t *testing.T) *Repo {
	t.Helper()
	runner, err := git.NewRunner(t.Context(), git.Options{Processes: 4})
	r := &Repo{Store: odb.NewStore(odb.NewCache(1<<20), odb.NewFacts(), nil), Dir: t.TempDir(), Runner: runner, t: t}
	r.Check(err)
	r.Git("", "init", "--bare", "--quiet")
	t.Cleanup(func() {
		for _, pack := range r.packs {
			pack.Release()
		}
	})
	return r
}

// Check fails the test on an error.
func (r *Repo) Check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Try runs git in the repository.
func (r *Repo) Try(stdin string, args ...string) (string, error) {
	output, err := r.Runner.Output(r.t.Context(), git.Command{GitDir: r.Dir, Args: args, Stdin: strings.NewReader(stdin)})
	return string(output), err
}

// Git runs git, which must succeed.
func (r *Repo) Git(stdin string, args ...string) string {
	r.t.Helper()
	output, err := r.Try(stdin, args...)
	r.Check(err)
	return output
}

// TreeOf makes a tree of files by path.
func (r *Repo) TreeOf(files map[string]string) odb.ID {
	r.t.Helper()
	edits := []odb.Edit{{Path: "absent"}} // so that no files make the empty tree
	for path, content := range files {
		edits = append(edits, odb.Edit{Path: path, Mode: filemode.Regular, ID: r.Put(plumbing.BlobObject, []byte(content))})
	}
	tree, err := r.EditTree(odb.ID{}, edits)
	r.Check(err)
	return tree
}

// CommitOf makes a commit that is unlike any other.
func (r *Repo) CommitOf(tree odb.ID, parents ...*odb.Node) *odb.Node {
	r.t.Helper()
	r.made++
	who := object.Signature{Name: "Test", Email: "test@example.com", When: time.Unix(int64(r.made), 0).UTC()}
	commit := &object.Commit{Author: who, Committer: who, Message: "Test\n", TreeHash: tree}
	for _, parent := range parents {
		commit.ParentHashes = append(commit.ParentHashes, parent.ID)
	}
	id, err := r.PutCommit(commit)
	r.Check(err)
	node, err := r.Node(r.t.Context(), id)
	r.Check(err)
	return node
}

// Flush has git check and index the made objects that the commits reach, and
// forgets all that were made.
func (r *Repo) Flush(commits ...*odb.Node) {
	r.t.Helper()
	made, err := r.PackMade(IDs(commits)...)
	r.Check(err)
	r.Index(made.Data)
}

// Index adds a pack to the repository.
func (r *Repo) Index(data []byte) *odb.Pack {
	r.t.Helper()
	r.Git(string(data), "index-pack", "--stdin", "--strict")
	pack, err := odb.OpenPack(filepath.Join(r.Dir, "objects", "pack"), odb.ID(data[len(data)-len(odb.ID{}):]))
	r.Check(err)
	r.packs = append(r.packs, pack)
	r.Rebase(r.packs)
	return pack
}

// IDs returns the commits' ids, sorted.
func IDs(commits []*odb.Node) []odb.ID {
	ids := make([]odb.ID, len(commits))
	for i, commit := range commits {
		ids[i] = commit.ID
	}
	slices.SortFunc(ids, func(a, b odb.ID) int { return bytes.Compare(a[:], b[:]) })
	return ids
}
