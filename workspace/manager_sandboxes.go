package workspace

import (
	"context"
	"io"
	"iter"
	"strings"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const maxAgentBytes = 200

// Create passes the request through the fence, and returns once every slot and
// the shelf are attached. progress may be nil.
//
// A create that fails, or is cut short, leaves no token and nothing running. If
// it had begun, the sandbox shows as failed until its name is used again.
func (m *Manager) Create(ctx context.Context, request Request, progress io.Writer) (gitshelf.Sandbox, error) {
	planned, err := m.plan(request)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	return m.executor.Create(ctx, planned, orDiscard(progress))
}

// Get returns a sandbox as it is now, or gitshelf.ErrNotFound.
func (m *Manager) Get(ctx context.Context, name string) (gitshelf.Sandbox, error) {
	return m.executor.Get(ctx, name)
}

// List returns every sandbox, by name.
func (m *Manager) List(ctx context.Context) ([]gitshelf.Sandbox, error) {
	return m.executor.List(ctx)
}

// Watch yields the sandbox as it is, and again whenever it has changed; a state
// that passes quickly may be skipped. It ends after yielding the sandbox as
// deleted, or an error, such as ctx's.
func (m *Manager) Watch(ctx context.Context, name string) iter.Seq2[gitshelf.Sandbox, error] {
	return m.executor.Watch(ctx, name)
}

// Exec runs a process in a ready sandbox and returns its exit status. An error
// means that it has none. When ctx ends, so does the process.
func (m *Manager) Exec(ctx context.Context, name string, process gitshelf.Process) (status int, err error) {
	if err := checkProcess(process); err != nil {
		return 0, err
	}
	process.Stdout, process.Stderr = orDiscard(process.Stdout), orDiscard(process.Stderr)
	return m.executor.Exec(ctx, name, process)
}

func checkProcess(process gitshelf.Process) error {
	switch agent := process.Agent; {
	case len(process.Args) == 0 || process.Args[0] == "":
		return refusal.Invalid("there is no command to run").Fix("give one, as in: gitshelf workspace exec NAME -- git status")
	case len(agent) > maxAgentBytes || strings.ContainsAny(agent, "<>") || strings.ContainsFunc(agent, unicode.IsControl),
		agent != "" && !strings.ContainsFunc(agent, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }):
		return refusal.Invalid("%.80q cannot be a committer's name", agent).Fix("name the agent thread on one short line, without < or >, such as thread-1")
	}
	for _, pair := range process.Env {
		if strings.Index(pair, "=") < 1 {
			return refusal.Invalid("a variable of the process lacks its name or its value").Fix("give each as NAME=VALUE")
		}
	}
	return nil
}

// Logs writes what the workspace's command has printed so far.
func (m *Manager) Logs(ctx context.Context, name string, w io.Writer) error {
	return m.executor.Logs(ctx, name, w)
}

// Push publishes a slot's branch, if the workspace's pushes name that slot.
func (m *Manager) Push(ctx context.Context, name string, request gitshelf.PushRequest) (gitshelf.Publication, error) {
	request.Progress = orDiscard(request.Progress)
	return m.executor.Push(ctx, name, request)
}

// StopOptions vary [Manager.Suspend] and [Manager.Delete].
type StopOptions struct {
	// Force goes on although work would be lost. The result's Warnings say what
	// was seen dropped.
	Force bool
}

// Suspend parks what the sandbox never pushed to its shelf, revokes its token,
// and discards its processes and folders. If a slot holds unpublished work, or
// parking fails, it refuses with gitshelf.ErrConflict and the sandbox stays.
func (m *Manager) Suspend(ctx context.Context, name string, options StopOptions) (gitshelf.Sandbox, error) {
	return m.executor.Suspend(ctx, name, options.Force)
}

// ResumeOptions vary [Manager.Resume].
type ResumeOptions struct {
	// Progress gets git's. It may be nil.
	Progress io.Writer
}

// Resume starts a suspended or lost sandbox again, with a new token. It restores
// the parked work of the one, and keeps the folders of the other. A ready sandbox
// is kept with this Manager's credentials from then on, and gets a new token if
// its own was revoked. A lost one whose demand is closed starts with no token and
// no command, so that its branches can be pushed. On Kubernetes a lost sandbox
// has no folders left.
func (m *Manager) Resume(ctx context.Context, name string, options ResumeOptions) (gitshelf.Sandbox, error) {
	return m.executor.Resume(ctx, name, orDiscard(options.Progress))
}

// Delete is like [Manager.Suspend], and frees the name. Parked work stays on the
// server, under the result's Parked.
func (m *Manager) Delete(ctx context.Context, name string, options StopOptions) (gitshelf.Sandbox, error) {
	return m.executor.Delete(ctx, name, options.Force)
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}
