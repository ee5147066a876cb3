package attention

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	project "github.com/gitshelf/gitshelf/internal/sandbox/shelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// box is a sandbox's /project, with the spec that describes it.
type box struct {
	terminal
	spec sandbox.Spec
}

func (s shelf) box(demand string) box {
	b := box{terminal: terminal{testbed.NewRepo(s.t), s.t}}
	tokenFile := filepath.Join(b.Home, "the sandbox's token")
	b.Write("../"+filepath.Base(tokenFile), s.token(demand))
	b.spec = sandbox.Spec{Name: "box", Helper: filepath.Join(testbed.Bin(s.t), helper), Person: testbed.Person, Shelf: &sandbox.Shelf{
		Project: s.name, Demand: demand, Server: s.URL, CloneURL: s.CloneURL(s.name), Dir: b.Dir, TokenFile: tokenFile,
	}}
	b.Write("../spec.json", string(expect.Value(json.Marshal(b.spec))(s.t)))
	b.Env = append(b.Env, sandbox.SpecVariable+"="+filepath.Join(b.Home, "spec.json"))
	return b
}

func (s shelf) attached(demand string) box {
	b := s.box(demand)
	b.attach("")
	return b
}

func (b box) attach(restore string) project.Report {
	b.t.Helper()
	b.spec.Shelf.Restore = restore
	return expect.Value(project.Attach(b.t.Context(), b.spec, gitshelf.Ref{}, io.Discard))(b.t)
}

func (b box) park() string {
	b.t.Helper()
	return expect.Value(project.Park(b.t.Context(), b.spec))(b.t)
}

func TestAttach_givesACheckoutThatPushesAsThePerson(t *testing.T) {
	s := start(t)
	b := s.box("a")
	// What a clone that was killed leaves.
	for _, name := range []string{".git/gitshelf-cloning", ".git/HEAD", ".git/config.lock", "memory/README.md"} {
		b.Write(name, "")
	}
	b.attach("")
	b.inSync()
	b.Save(x, "x\n")
	b.Write(y, "y\n")
	b.attach("refs/parked/a/gone")
	expect.Equal(t, "the work after a repeat", b.Git("status", "--porcelain", "--branch"), "## main...origin/main [ahead 1]\n?? "+y)

	// From a slot, which sync must leave alone.
	b.Shell("git init -q ../slot", "cd ../slot", "GIT_COMMITTER_NAME=thread-2 gitshelf-sandbox sync -m Mine "+y)
	var made []string
	for _, commit := range s.pushes()[0].Commits {
		made = append(made, commit.Author.Email+" by "+commit.Committer.Name)
	}
	expect.Equal(t, "the commits", strings.Join(made, ", "), "author@example.com by box, author@example.com by thread-2")
	if token := string(expect.Value(os.ReadFile(b.spec.Shelf.TokenFile))(t)); strings.Contains(b.Read(".git/config"), token) {
		t.Error("the token is in git's config")
	}
}

func TestAttach_trustsThePrivateAuthority(t *testing.T) {
	s := start(t)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(expect.Value(url.Parse(s.URL))(t)))
	defer front.Close()
	b := s.box("a")
	b.spec.Shelf.CloneURL = front.URL + "/" + s.name + ".git"
	_, err := project.Attach(t.Context(), b.spec, gitshelf.Ref{}, io.Discard)
	expect.Refused(t, err, gitshelf.ErrUnavailable, "certificate")

	b.Write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	b.spec.Shelf.CAFile = filepath.Join(b.Home, "ca.pem")
	b.attach("")
	b.inSync()
}

func TestAttach_plainProject(t *testing.T) {
	s := start(t)
	s.name = s.Create("acme/plain", gitshelf.KindPlain).Name
	first := s.attached("a")
	first.Write("main.go", "package main\n")
	second := s.box("a")
	second.attach(first.park())
	expect.Equal(t, "the work", second.status(), "?? main.go")
	second.Commit("Start")
	second.Git("push", "origin", "HEAD:refs/heads/trunk")

	third := s.attached("a")
	expect.Equal(t, "the branch", third.Git("status", "--porcelain", "--branch"), "## trunk...origin/trunk")
	third.fails("plain", helper, "sync")
	expect.Equal(t, "the parked work", third.park(), "")
}
