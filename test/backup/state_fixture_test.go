package backup

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// A state fixture is a zip file of the workspaces' state folder, with its cache,
// and the data folder of the server that is their shelf's home and their upstream.
const (
	stateFixtures = "testdata/state"
	// stateAddress is fixed, because a cache's key is derived from its URL.
	stateAddress = "127.0.0.1:17429"
	upstream     = "acme/upstream"
	// rootMark stands for the folder's own path, which some of its files hold.
	rootMark = "/@ROOT@"

	stateConfig = `
project: acme/app
git:
  credentials: [{match: "` + stateAddress + `/acme/", token: GITSHELF_TOKEN}]
workspaces:
  fix:
    repos: {code: {url: "http://` + stateAddress + `/acme/upstream.git"}}
`
	slotDir = "code/gitshelf/running"
)

// node is a machine with a server and local sandboxes, all under one folder.
type node struct {
	*testbed.Server
	t    *testing.T
	user *testbed.Repo
}

func startNode(t *testing.T, root string) node {
	testbed.Need(t, "git-lfs")
	socket, err := net.Listen("tcp", stateAddress)
	if err != nil {
		testbed.Skip(t, "the fixture's address is taken: "+err.Error())
	}
	must(0, socket.Close())
	n := node{t: t, user: testbed.NewRepo(t), Server: testbed.Start(t, testbed.Options{
		DataDir: filepath.Join(root, "data"),
		Flags:   []string{"--listen", stateAddress},
		Env:     []string{"GITSHELF_MASTER_KEY=" + masterKey},
	})}
	n.user.Write("gitshelf.yaml", stateConfig)
	n.user.Env = append(n.user.Env,
		"GITSHELF_STATE="+filepath.Join(root, "state"), "GITSHELF_URL="+n.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	t.Cleanup(func() {
		for name := range n.sandboxes() {
			n.workspace("delete", name, "--force")
		}
	})
	return n
}

func (n node) workspace(args ...string) string {
	n.t.Helper()
	var notices strings.Builder
	command := n.user.Command("gitshelf", append([]string{"workspace"}, args...)...)
	command.Stderr = &notices
	output, err := command.Output()
	if err != nil {
		n.t.Fatalf("gitshelf workspace %q: %v\n%s%s", args, err, output, &notices)
	}
	return string(output)
}

func (n node) in(sandbox, script string) string {
	n.t.Helper()
	return n.workspace("exec", sandbox, "--", "sh", "-ec", script)
}

func (n node) create(name string) {
	n.workspace("create", "fix", "--name", name, "--demand", name, "--person", "Test Author <"+testbed.Person.Email+">")
}

func (n node) sandboxes() map[string]gitshelf.SandboxState {
	var list []gitshelf.Sandbox
	must(0, json.Unmarshal([]byte(n.workspace("list", "--json")), &list))
	states := map[string]gitshelf.SandboxState{}
	for _, sandbox := range list {
		states[sandbox.Name] = sandbox.State
	}
	return states
}

// addStateFixture stores a suspended sandbox, and a running one as a power cut would leave it.
func addStateFixture(t *testing.T, name string) {
	root, stored := must(filepath.EvalSymlinks(t.TempDir())), t.TempDir()
	n := startNode(t, root)
	n.Create(app, gitshelf.KindShelf)
	n.Create(upstream, gitshelf.KindPlain)
	source := n.Init(upstream, testbed.AdminToken)
	source.Git("lfs", "install", "--local")
	source.Git("lfs", "track", "*.bin")
	source.Write("large.bin", "in LFS\n")
	source.Save("README.md", "upstream\n")
	source.Git("push", "--quiet", "origin", "main")

	for _, sandbox := range []string{"suspended", "running"} {
		n.create(sandbox)
		n.in(sandbox, `cd "$GITSHELF_SHELF"; mkdir -p memory
			echo committed > "memory/$GITSHELF_SANDBOX.md"; git add memory; git commit -qm 'Note a lesson'
			echo draft > "memory/$GITSHELF_SANDBOX-draft.md"`)
	}
	n.workspace("suspend", "suspended")
	n.in("running", "cd "+slotDir+"; echo committed > fix; git add fix; git commit -qm Fix; echo draft > draft")

	n.Stop()
	copyTree(os.DirFS(root), stored, root, rootMark)
	n.Restart()
	must(0, os.MkdirAll(stateFixtures, 0o755))
	must(0, os.WriteFile(filepath.Join(stateFixtures, name+".zip"), pack(t, os.DirFS(stored)), 0o644))
}

// copyTree keeps modes, and replaces one path by another in the files. It leaves
// out sockets, and what is large and made again at the next start.
func copyTree(from fs.FS, to, oldPath, newPath string) {
	must(0, fs.WalkDir(from, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		mode, target := must(entry.Info()).Mode(), filepath.Join(to, path)
		switch {
		case mode.IsDir():
			return os.MkdirAll(target, mode.Perm()|0o700)
		case !mode.IsRegular(), entry.Name() == "gitshelf-sandbox", path == "data/reserve", filepath.Ext(path) == ".sample":
			return nil
		}
		content := bytes.ReplaceAll(must(fs.ReadFile(from, path)), []byte(oldPath), []byte(newPath))
		return os.WriteFile(target, content, mode.Perm())
	}))
}

func TestFixture_stateFolder(t *testing.T) {
	if *newFixture != "" {
		t.Run("write", func(t *testing.T) { addStateFixture(t, *newFixture) })
	}
	eachZip(t, stateFixtures, func(t *testing.T, fixture fs.FS) {
		root := must(filepath.EvalSymlinks(t.TempDir()))
		copyTree(fixture, root, rootMark, root)
		n := startNode(t, root)
		equal(t, "the sandboxes", n.sandboxes(), map[string]gitshelf.SandboxState{
			"suspended": gitshelf.SandboxSuspended, "running": gitshelf.SandboxLost,
		})

		// With the upstream gone, every object must come from the stored cache.
		must(0, n.API.DeleteProject(t.Context(), upstream))
		for _, sandbox := range []string{"suspended", "running"} {
			n.workspace("resume", sandbox)
			equal(t, "the slot", n.in(sandbox, "cd code/default; git fsck --no-dangling; cat README.md large.bin"), "upstream\nin LFS\n")
			n.in(sandbox, `cd "$GITSHELF_SHELF"; git add memory; git commit -qm 'Finish a draft'; gitshelf-sandbox sync`)
			equal(t, "the committed lesson", read(t, n.API, app, "", "memory/"+sandbox+".md"), "committed\n")
			equal(t, "the draft", read(t, n.API, app, "", "memory/"+sandbox+"-draft.md"), "draft\n")
		}
		equal(t, "the slot's work", n.in("running", "cd "+slotDir+"; git show HEAD:fix; cat draft"), "committed\ndraft\n")

		must(n.API.UndeleteProject(t.Context(), upstream, ""))
		must(n.API.Commit(t.Context(), upstream, edit("later", "after the upgrade\n")))
		equal(t, "what a fetch brings", n.in("running", "cd "+slotDir+"; git fetch -q; git show origin/main:later"), "after the upgrade\n")
	})
}
