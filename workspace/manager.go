package workspace

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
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
	config   Config
	secrets  plan.Secrets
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
	m := &Manager{config: config, secrets: config.secrets(options.StateDir, options.Getenv)}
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
