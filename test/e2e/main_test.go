// Package e2e tests the real server with real git, as its users meet it.
package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const zeros = "0000000000000000000000000000000000000000"

// project is one project on a server.
type project struct {
	*testbed.Server
	t    *testing.T
	name string
}

func start(t *testing.T, kind gitshelf.Kind, flags ...string) project {
	t.Helper()
	t.Parallel()
	return create(t, testbed.Start(t, testbed.Options{Flags: flags}), "acme/app", kind)
}

func create(t *testing.T, server *testbed.Server, name string, kind gitshelf.Kind) project {
	t.Helper()
	p := project{Server: server.For(t), t: t, name: name}
	p.Create(name, kind)
	return p
}

// token writes for testbed.Person.
func (p project) token(demand string, paths ...string) string {
	return p.Mint(p.name, gitshelf.TokenRequest{Demand: demand, Person: testbed.Person, Agent: "thread-1", Paths: paths}).Token
}

func (p project) agent(demand string, flags ...string) *testbed.Repo {
	return p.Clone(p.name, p.token(demand), flags...)
}

func (p project) admin(flags ...string) *testbed.Repo {
	return p.Clone(p.name, testbed.AdminToken, flags...)
}

func (p project) pushes() []gitshelf.Event { return p.Events(p.name, gitshelf.EventPush) }

func (p project) lastPush() gitshelf.Event {
	pushes := p.pushes()
	return pushes[len(pushes)-1]
}

func (p project) attention() []gitshelf.AttentionItem {
	p.t.Helper()
	return must(p.API.ListAttention(p.t.Context(), p.name, client.AttentionFilter{}))(p.t)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is missing from:\n%s", want, text)
	}
}

func lacks(t *testing.T, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q should not be in:\n%s", unwanted, text)
	}
}

func changes(event gitshelf.Event) string {
	var words []string
	for _, p := range event.Paths {
		words = append(words, string(p.Change)+" "+p.Path)
	}
	slices.Sort(words)
	return strings.Join(words, ", ")
}

// noise does not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// lines is a document long enough for git to merge two edits and see a rename.
func lines(first, last string) string {
	return first + "\n" + strings.Repeat("a line that stays as it is\n", 20) + last + "\n"
}
