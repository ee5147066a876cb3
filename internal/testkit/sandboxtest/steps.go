package sandboxtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// ok takes the results of a call that must succeed.
func (w *world) ok(sandbox gitshelf.Sandbox, err error) gitshelf.Sandbox {
	w.t.Helper()
	w.check(err)
	return sandbox
}

// refused checks an error's code, unless that is "", and its text.
func (w *world) refused(err error, code gitshelf.Code, texts ...string) {
	w.t.Helper()
	if err == nil || code != "" && !errors.Is(err, code) {
		w.t.Fatalf("got %v, want a refusal with the code %q", err, code)
	}
	w.contains(err.Error(), texts...)
}

func (w *world) contains(text string, wanted ...string) {
	w.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			w.t.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func request(definition, name string) workspace.Request {
	return workspace.Request{Definition: definition, Name: name, Person: testbed.Person}
}

func (w *world) create(definition, name string) gitshelf.Sandbox {
	w.t.Helper()
	return w.ok(w.Create(w.t.Context(), request(definition, name), nil))
}

func (w *world) get(name string) gitshelf.Sandbox {
	w.t.Helper()
	return w.ok(w.Get(w.t.Context(), name))
}

// The starts of scripts that work in the shelf, and in the slot "app".
const (
	inShelf = `cd "$GITSHELF_SHELF"; `
	inApp   = `cd "app/$GITSHELF_BRANCH"; `
)

// try runs a script as the agent "thread-1", and returns all that it printed.
func (w *world) try(name, script string) (output string, status int) {
	w.t.Helper()
	var both bytes.Buffer
	status, err := w.Exec(w.t.Context(), name, gitshelf.Process{Args: []string{"sh", "-ec", script}, Agent: "thread-1", Stdout: &both, Stderr: &both})
	w.check(err)
	return strings.TrimSpace(both.String()), status
}

func (w *world) sh(name, script string) string {
	w.t.Helper()
	output, status := w.try(name, script)
	if status != 0 {
		w.t.Fatalf("%s\nended with %d:\n%s", script, status, output)
	}
	return output
}

// commit is a script that commits one new file.
func commit(path string) string {
	return fmt.Sprintf("echo '# Note' > %[1]s; git add %[1]s; git commit -qm 'Add %[1]s'; ", path)
}

func (w *world) push(name string) gitshelf.Publication {
	w.t.Helper()
	pushed, err := w.Push(w.t.Context(), name, gitshelf.PushRequest{Slot: "app"})
	w.check(err)
	return pushed
}

// journal returns a sandbox's events as words, such as "ready deleted".
func (w *world) journal(name string) string {
	var states []string
	for _, event := range w.server.Events(w.project, "") {
		if event.Sandbox != nil && event.Sandbox.Name == name {
			states = append(states, string(event.Sandbox.State))
		}
	}
	return strings.Join(states, " ")
}

func (w *world) liveTokens() []gitshelf.Token {
	w.t.Helper()
	tokens, err := w.server.API.ListTokens(w.t.Context(), w.project, client.TokenFilter{})
	w.check(err)
	return tokens
}

func (w *world) token(name string) string { return w.sh(name, `cat "$GITSHELF_TOKEN_FILE"`) }

func (w *world) accepts(token string) bool {
	_, err := w.server.Client(token).Whoami(w.t.Context())
	return err == nil
}

// await watches a sandbox until it is as wanted.
func (w *world) await(name string, wanted func(gitshelf.Sandbox) bool) gitshelf.Sandbox {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Minute)
	defer cancel()
	for sandbox, err := range w.Watch(ctx, name) {
		if w.check(err); wanted(sandbox) {
			return sandbox
		}
	}
	w.t.Fatalf("sandbox %s was deleted", name)
	return gitshelf.Sandbox{}
}

func second[T any](_ T, err error) error { return err }

func (w *world) vanish(name string) { w.Vanish(w.t, w.options, name) }
