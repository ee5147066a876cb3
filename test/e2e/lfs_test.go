package e2e

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// withLFS clones with git-lfs set up, and checks that the checkout is clean.
func (p project) withLFS(token string) *testbed.Repo {
	p.t.Helper()
	testbed.Need(p.t, "git-lfs")
	r := p.Repo(token)
	r.Git("lfs", "install", "--skip-repo")
	r.Git("clone", "-q", p.CloneURL(p.name), ".")
	r.Shell("git ls-files -z | xargs -0 touch -h -t 200001010000")
	equal(p.t, "the status of a fresh clone", r.Git("status", "--porcelain"), "")
	return r
}

func TestLFS_refusalsNameAFixThatWorks(t *testing.T) {
	testbed.Need(t, "git-lfs")
	server := start(t, gitshelf.KindShelf).Server
	large, small := strings.Repeat("x", 5<<20+1), noise(1, 2000)
	for name, c := range map[string]struct {
		arrange       func(p project, a *testbed.Repo) []string
		says          string
		path, content string
	}{
		"oversize":      {saves("memory/big.txt", large), "git -C memory lfs track", "memory/big.txt", large},
		"oversize-name": {saves("memory/my [big]\n.txt", large), "5.0 MiB at most", "memory/my [big]\n.txt", large},
		"oversize-type": {saves("memory/big.png", large), "5.0 MiB at most", "memory/big.png", large},
		"raw":           {saves("memory/a b.png", small), "raw bytes", "memory/a b.png", small},
		"raw-on-a-branch": {func(p project, a *testbed.Repo) []string {
			a.Save("memory/a.png", small)
			return []string{"push", "origin", "HEAD:refs/heads/side"}
		}, "raw bytes", "", ""},
		"no-bytes": {func(p project, a *testbed.Repo) []string {
			a.Git("lfs", "install", "--local")
			a.Save("memory/a.png", small)
			return []string{"push", "--no-verify"}
		}, "no Git LFS bytes", "memory/a.png", small},
		"another-added-the-pattern": {func(p project, a *testbed.Repo) []string {
			meanwhile(p, func(other *testbed.Repo) { other.Write("memory/.gitattributes", "*.dat filter=lfs -text\n") })
			return saves("memory/a.dat", small)(p, a)
		}, "raw bytes", "memory/a.dat", small},
		"pattern-over-an-old-file": {func(p project, a *testbed.Repo) []string {
			meanwhile(p, func(other *testbed.Repo) { other.Write("memory/old/a.dat", small) })
			return saves("memory/.gitattributes", "*.dat filter=lfs -text\n")(p, a)
		}, "raw bytes", "memory/old/a.dat", small},
		"pattern-over-a-manifest": {func(p project, a *testbed.Repo) []string {
			a.Git("lfs", "install", "--local")
			a.Git("-C", "memory", "lfs", "track", "assets/**")
			return saves("memory/assets/a.dat", small)(p, a)
		}, "writes it as text", "memory/assets/a.dat", small},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := create(t, server, "acme/"+name, gitshelf.KindShelf)
			a := p.Clone(p.name, p.token("a", "memory/"))
			push := c.arrange(p, a)
			if push == nil {
				push = []string{"push"}
			}
			a.Shell(testbed.FixCommands(a.Refused(c.says, push...))...)
			equal(t, "who pushed last", p.lastPush().Actor.Demand, "a")
			if c.path != "" {
				equal(t, "whether a clone has the bytes", p.withLFS(testbed.AdminToken).Read(c.path) == c.content, true)
				contains(t, p.admin().Read(c.path), "git-lfs.github.com/spec")
			}
		})
	}
}

func TestLFS_throughTheCommitAndFilesAPI(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	ctx, api := t.Context(), p.Client(p.token("a", "memory/"))
	files := map[string]string{
		"memory/a.png": noise(1, 3000), "memory/empty.png": "", "memory/large notes.txt": strings.Repeat("x", 6<<20), "memory/small.txt": "text",
	}
	request := gitshelf.CommitRequest{Message: "Add files"}
	for path, content := range files {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: path, Content: []byte(content)})
	}
	must(api.Commit(ctx, p.name, request))(t)

	for path, content := range files {
		file := must(api.ReadFile(ctx, p.name, "", path))(t)
		equal(t, "whether the API returns "+path, string(must(io.ReadAll(file))(t)) == content && file.Size == int64(len(content)), true)
		_ = file.Close()
	}
	for _, entry := range must(api.ListFiles(ctx, p.name, "", "memory"))(t).Entries {
		if content, ok := files[entry.Path]; ok {
			equal(t, "the size of "+entry.Path, entry.Size, int64(len(content)))
		}
	}
	bare := p.admin()
	contains(t, bare.Read("memory/large notes.txt"), "size 6291456")
	equal(t, "a small text file", bare.Read("memory/small.txt"), "text")

	// Knowing an oid opens nothing in another project.
	p.Create("acme/other", gitshelf.KindShelf)
	_, err := p.API.Commit(ctx, "acme/other", gitshelf.CommitRequest{
		Message: "Borrow", Files: []gitshelf.FileEdit{{Path: "memory/a.png", Content: []byte(bare.Read("memory/a.png"))}},
	})
	equal(t, "whether another project's pointer is refused", errors.Is(err, gitshelf.ErrRefused), true)

	clone := p.withLFS(testbed.AdminToken)
	for path, content := range files {
		equal(t, "whether a clone has "+path, clone.Read(path) == content, true)
	}
}

func TestLFS_anImportsImagesBecomeObjects(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	source := testbed.NewRepo(t)
	source.Env = append(source.Env, "GITSHELF_URL="+p.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	source.Git("init", "-q")
	for _, path := range []string{"images/a.png", "guide.md"} {
		source.Save(path, noise(1, 3000))
		source.Shell("gitshelf project import " + p.name + " . --into index/handbook")
	}
	equal(t, "whether a clone has the image", p.withLFS(testbed.AdminToken).Read("index/handbook/images/a.png") == noise(1, 3000), true)
}

func TestLFS_theCommitAPIAddsToAnExecutableAttributesFile(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.admin()
	a.Write("memory/.gitattributes", "*.log -diff\n")
	a.Shell("chmod +x memory/.gitattributes")
	a.Commit("Add attributes")
	a.Git("push")
	must(p.API.Commit(t.Context(), p.name, gitshelf.CommitRequest{
		Message: "Add", Files: []gitshelf.FileEdit{{Path: "memory/big.txt", Content: make([]byte, 6<<20)}},
	}))(t)
	a.Git("pull")
	contains(t, a.Read("memory/.gitattributes"), "*.log -diff\n/big.txt filter=lfs")
}
