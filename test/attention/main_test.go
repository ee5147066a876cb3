// Package attention tests conflicts, undo and parked work, with the real programs.
package attention

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) {
	// Attach and Park run in this process, and must read none of the machine's settings.
	if err := errors.Join(os.Setenv("GIT_CONFIG_NOSYSTEM", "1"), os.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(os.DevNull, "none")), os.Unsetenv("GIT_SSL_CAINFO")); err != nil {
		panic(err)
	}
	testbed.Main(m)
}

const absent = "(no such file)"

// shelf is one project on a server.
type shelf struct {
	*testbed.Server
	t    *testing.T
	name string
}

var projects atomic.Int32

func start(t *testing.T, flags ...string) shelf {
	t.Helper()
	return on(t, testbed.Start(t, testbed.Options{Flags: flags}))
}

// on makes a project for a test, which then runs in parallel.
func on(t *testing.T, server *testbed.Server) shelf {
	t.Helper()
	t.Parallel()
	s := shelf{Server: server.For(t), t: t, name: fmt.Sprint("acme/app-", projects.Add(1))}
	s.Create(s.name, gitshelf.KindShelf)
	return s
}

func (s shelf) token(demand string, paths ...string) string {
	return s.Mint(s.name, gitshelf.TokenRequest{Demand: demand, Person: testbed.Person, Agent: "thread-1", Paths: paths}).Token
}

// terminal runs the programs in a folder.
type terminal struct {
	*testbed.Repo
	t *testing.T
}

func (s shelf) agent(demand string, flags ...string) terminal {
	return terminal{s.Clone(s.name, s.token(demand), flags...), s.t}
}

// person has the CLI, and no clone.
func (s shelf) person() terminal {
	repo := testbed.NewRepo(s.t)
	repo.Env = append(repo.Env, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	return terminal{repo, s.t}
}

func (u terminal) try(program string, args ...string) (string, error) {
	output, err := u.Command(program, args...).CombinedOutput()
	return string(output), err
}

func (u terminal) run(program string, args ...string) string {
	u.t.Helper()
	output, err := u.try(program, args...)
	if err != nil {
		u.t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return output
}

func (u terminal) fails(want, program string, args ...string) string {
	u.t.Helper()
	output, err := u.try(program, args...)
	if err == nil || !strings.Contains(output, want) {
		u.t.Fatalf("%s %q gave error %v, and should have failed with %q:\n%s", program, args, err, want, output)
	}
	return output
}

const helper = "gitshelf-sandbox"

func (u terminal) sync(args ...string) string {
	u.t.Helper()
	return u.run(helper, append([]string{"sync"}, args...)...)
}

func (u terminal) status() string { return u.Git("status", "--porcelain", "--untracked-files=all") }

// inSync checks that the checkout is clean, and at the server's tip.
func (u terminal) inSync() {
	u.t.Helper()
	expect.Equal(u.t, "the checkout's changes", u.status(), "")
	expect.Contains(u.t, u.Git("ls-remote", "origin", "refs/heads/main"), u.Git("rev-parse", "HEAD"))
}

// commands returns the indented commands of a program's own output.
func commands(output string) (found []string) {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "  git") {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return found
}

// files maps paths to their content, or to absent.
type files map[string]string

func (f files) edits() (edits []gitshelf.FileEdit) {
	for path, content := range f {
		if edit := (gitshelf.FileEdit{Path: path, Delete: true}); content == absent {
			edits = append(edits, edit)
		} else {
			edits = append(edits, gitshelf.FileEdit{Path: path, Content: []byte(content)})
		}
	}
	return edits
}

// land commits as someone else, and returns the new tip.
func (s shelf) land(changed files) string {
	s.t.Helper()
	return s.landAs(testbed.AdminToken, changed)
}

func (s shelf) landAs(token string, changed files) string {
	s.t.Helper()
	return expect.Value(s.Client(token).Commit(s.t.Context(), s.name, gitshelf.CommitRequest{Message: "Change files", Files: changed.edits()}))(s.t).After
}

// conflict has demand a's commit conflict with main, and returns its item.
func (s shelf) conflict(base, main, kept files) gitshelf.AttentionItem {
	s.t.Helper()
	from := s.land(base)
	s.land(main)
	_, err := s.Client(s.token("a")).Commit(s.t.Context(), s.name, gitshelf.CommitRequest{Message: "Mine", Base: from, Files: kept.edits()})
	expect.Refused(s.t, err, gitshelf.ErrConflict, "conflict")
	return s.onlyItem()
}

func (s shelf) read(path string) string {
	s.t.Helper()
	file, err := s.API.ReadFile(s.t.Context(), s.name, "", path)
	if errors.Is(err, gitshelf.ErrNotFound) {
		return absent
	}
	defer func() { _ = expect.Value(file, err)(s.t).Close() }()
	return string(expect.Value(io.ReadAll(expect.Value(file, err)(s.t)))(s.t))
}

func (s shelf) mainHas(want files) {
	s.t.Helper()
	for path, content := range want {
		if got := s.read(path); got != content {
			s.t.Errorf("main has %.200q at %q, want %.200q", got, path, content)
		}
	}
}

func (s shelf) items() []gitshelf.AttentionItem {
	s.t.Helper()
	return expect.Value(s.API.ListAttention(s.t.Context(), s.name, client.AttentionFilter{}))(s.t)
}

func (s shelf) onlyItem() gitshelf.AttentionItem {
	s.t.Helper()
	items := s.items()
	if len(items) != 1 {
		s.t.Fatalf("want one item, got %+v", items)
	}
	return items[0]
}

func (s shelf) show(id string) gitshelf.AttentionView {
	s.t.Helper()
	return expect.Value(s.API.Attention(s.t.Context(), s.name, id, ""))(s.t)
}

func (s shelf) tryResolve(id string, resolution gitshelf.Resolution) error {
	_, err := s.API.ResolveAttention(s.t.Context(), s.name, id, resolution)
	return err
}

func (s shelf) resolve(id string, resolution gitshelf.Resolution) gitshelf.AttentionItem {
	s.t.Helper()
	return expect.Value(s.API.ResolveAttention(s.t.Context(), s.name, id, resolution))(s.t)
}

func (s shelf) pushes() []gitshelf.Event { return s.Events(s.name, gitshelf.EventPush) }

// noise is neither text nor compressible.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return "\x00" + string(data)
}

// document is long enough for git to see it renamed.
func document(first string) string {
	return first + "\n" + strings.Repeat("a line that stays as it is\n", 20)
}
