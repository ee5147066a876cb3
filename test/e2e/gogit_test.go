package e2e

import (
	"testing"
	"time"

	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/util"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing/object"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestGoGit_clonesPushesAndPulls(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	credentials := &githttp.BasicAuth{Username: "anything", Password: p.token("go")}
	files := memfs.New()
	repo := must(gogit.Clone(memory.NewStorage(), files, &gogit.CloneOptions{URL: p.CloneURL(p.name), Auth: credentials}))(t)
	tree := must(repo.Worktree())(t)
	save := func(path string) {
		if err := util.WriteFile(files, path, []byte("# By go-git\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		must(tree.Add(path))(t)
		must(tree.Commit("Write", &gogit.CommitOptions{
			Author: &object.Signature{Name: testbed.Person.Name, Email: testbed.Person.Email, When: time.Now()},
		}))(t)
	}
	push := func(specs ...config.RefSpec) error {
		return repo.Push(&gogit.PushOptions{Auth: credentials, RefSpecs: specs})
	}

	for _, name := range []string{"one", "two"} {
		meanwhile(p, func(other *testbed.Repo) { other.Write("memory/other-"+name+".md", name) })
		save("memory/" + name + ".md")
		if err := push(); err != nil {
			t.Fatal(err)
		}
		equal(t, "the paths", changes(p.lastPush()), "added memory/"+name+".md")
	}
	if err := tree.Pull(&gogit.PullOptions{Auth: credentials}); err != nil {
		t.Fatal(err)
	}
	contains(t, string(must(util.ReadFile(files, "MANIFEST.md"))(t)), "memory/other-two.md")

	for _, spec := range []config.RefSpec{"refs/heads/main:refs/heads/side", ":refs/heads/side"} {
		if err := push(spec); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "the deletion", p.lastPush().Ref+" "+p.lastPush().After, "refs/heads/side "+zeros)

	save("outside.md")
	if err := push(); err == nil {
		t.Error("a file outside the layout was accepted")
	} else {
		contains(t, err.Error(), "git mv -- outside.md memory/")
	}
}
