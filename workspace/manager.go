// Package workspace runs sandboxes for coding agents.
//
// A [Definition] names the repositories that a sandbox works on, as slots. A
// [Config] holds the definitions and the credentials that reach those
// repositories; [Load] reads one from gitshelf.yaml. A [Manager] creates sandboxes
// from it, runs commands in them, publishes their branches and deletes them. The
// gitshelf command uses the same Manager.
//
// A sandbox never holds a forge credential. It borrows each slot from a cache
// outside it, and a publisher outside it pushes. Its one credential is a
// short-lived token for its project's shelf.
//
// A refusal is a [*gitshelf.Error], which names its fix.
package workspace

import (
	"context"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Manager runs the workspaces of one [Config]. It is safe for concurrent use.
//
// A live sandbox needs keeping: its token renewed, its caches fetched, its loss
// noticed. An open Manager does that for those that it starts, and for any in
// its state folder that nobody keeps.
type Manager struct {
	config  Config
	secrets plan.Secrets
	// private are the paths that no confined sandbox sees.
	private  []string
	executor executor.Executor
	// cluster is the executor again, or nil if that is on this machine.
	cluster executor.Cluster
}

// UpReport is what [Manager.Up] found.
type UpReport struct {
	Report
	// Repositories are the bound ones. A failed probe sets one's Error.
	Repositories []gitshelf.CachedRepository `json:"repositories"`
}

// Status is all that an executor holds.
type Status struct {
	Repositories []gitshelf.CachedRepository `json:"repositories"`
	Sandboxes    []gitshelf.Sandbox          `json:"sandboxes"`
}

// NewManager checks config, which must not change afterwards. ctx bounds only
// the opening. An empty Config will do for sandboxes that exist.
func NewManager(ctx context.Context, config Config, options Options) (*Manager, error) {
	if _, err := config.validate(); err != nil {
		return nil, err
	}
	options, err := options.withDefaults()
	if err == nil {
		err = makeAbsolute(&config.SecretsDir)
	}
	if err != nil {
		return nil, err
	}
	m := &Manager{config: config, secrets: config.secrets(options.StateDir, options.Getenv), private: config.privatePaths(options)}
	if config.Executor == "kubernetes" {
		err = m.connect(options.Cluster)
	} else {
		m.executor, err = openHost(ctx, config, options)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Config returns the one that the Manager runs. The caller must not change its maps or slices.
func (m *Manager) Config() Config { return m.config }

// Close stops the keeping. Sandboxes run on, and the next Manager adopts them.
func (m *Manager) Close() error { return m.executor.Close() }

// Up checks every definition before it changes anything. It then registers each
// bound repository and probes it, but clones none. Create needs it only on
// Kubernetes, where it stores the Secrets.
func (m *Manager) Up(ctx context.Context) (UpReport, error) {
	secrets := m.reachableSecrets(ctx)
	report, bound, err := m.config.check(secrets)
	if err == nil && m.cluster != nil {
		err = m.storeSecrets(ctx, secrets, &report)
	}
	if err != nil {
		return UpReport{}, err
	}
	report.Warnings = append(report.Warnings, m.confinementWarnings(ctx)...)
	repositories, err := m.executor.Up(ctx, bound)
	return UpReport{report, markBound(repositories, bound)}, err
}

// MakeSSHKey makes the key of a Secret in [Report.MissingKeys], and returns its public half.
func (m *Manager) MakeSSHKey(secret string) (public string, err error) {
	return m.secrets.MakeSSHKey(secret)
}

// Status contacts no repository.
func (m *Manager) Status(ctx context.Context) (status Status, err error) {
	bound, err := m.config.bound()
	if err != nil {
		return status, err
	}
	if status.Sandboxes, err = m.executor.List(ctx); err != nil {
		return status, err
	}
	repositories, err := m.executor.Repositories(ctx)
	status.Repositories = markBound(repositories, bound)
	return status, err
}

func markBound(repositories []gitshelf.CachedRepository, bound []plan.Slot) []gitshelf.CachedRepository {
	for i, repository := range repositories {
		repositories[i].Bound = repository.Bound || slices.ContainsFunc(bound, func(slot plan.Slot) bool {
			u, err := repourl.Parse(slot.URL)
			return err == nil && u.Identity() == repository.Identity
		})
	}
	return repositories
}

// GCOptions vary [Manager.GC].
type GCOptions struct {
	// DryRun only says what would go.
	DryRun bool
}

// GC evicts each cache that no definition binds, no sandbox borrows from, and no
// attach has touched within the TTL. It returns them.
func (m *Manager) GC(ctx context.Context, options GCOptions) ([]gitshelf.CachedRepository, error) {
	bound, err := m.config.bound()
	if err != nil {
		return nil, err
	}
	return m.executor.GC(ctx, bound, options.DryRun)
}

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

// Push publishes a slot's branch, if the workspace's pushes name that slot. If
// the Config still has the workspace, its AllowSecrets and its entries for LFS
// stores count as they are now, and so does the new URL of a renamed repository.
func (m *Manager) Push(ctx context.Context, name string, request gitshelf.PushRequest) (gitshelf.Publication, error) {
	request.Progress = orDiscard(request.Progress)
	return m.executor.Push(ctx, name, request, m.revise)
}

// StopOptions vary [Manager.Suspend] and [Manager.Delete].
type StopOptions struct {
	// Force goes on although work is unpublished, or cannot be saved. The result's
	// Unsaved says what was lost, and its Saved what is kept.
	Force bool
}

// Suspend saves the sandbox's work, revokes its token, and discards its processes
// and folders. If any work would be lost, it refuses with gitshelf.ErrConflict and
// the sandbox stays. If a pod fails to save as it stops, the error comes with the
// suspended sandbox.
func (m *Manager) Suspend(ctx context.Context, name string, options StopOptions) (gitshelf.Sandbox, error) {
	return m.executor.Suspend(ctx, name, options.Force)
}

// ResumeOptions vary [Manager.Resume].
type ResumeOptions struct {
	// Progress gets git's. It may be nil.
	Progress io.Writer
}

// Resume starts a suspended or lost sandbox again, with a new token. It restores
// the saved work, unless a lost sandbox on this machine still has its folders. If
// some of that does not come back, the error comes with the ready sandbox.
//
// A ready sandbox is kept with this Manager's credentials from then on, and gets a
// new token if its own was revoked. A lost one on this machine whose demand is closed
// starts with no token and no command, so that its branches can be pushed.
func (m *Manager) Resume(ctx context.Context, name string, options ResumeOptions) (gitshelf.Sandbox, error) {
	return m.executor.Resume(ctx, name, orDiscard(options.Progress), m.revise)
}

// Delete is like [Manager.Suspend], and frees the name. It refuses while a slot holds
// unpublished work, or the shelf's cannot be parked. Parked work stays on the server,
// under the result's Parked, and a save with work under its Saved; see [Saves].
func (m *Manager) Delete(ctx context.Context, name string, options StopOptions) (gitshelf.Sandbox, error) {
	return m.executor.Delete(ctx, name, options.Force)
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}
