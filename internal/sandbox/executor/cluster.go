package executor

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Connector leads to a cluster. It is a struct with nothing exported, so that
// workspace.Cluster, which is defined from it, shows users none of this package.
type Connector struct {
	connect func(Settings) (Cluster, error)
}

// NewConnector reaches nothing until Connect.
func NewConnector(connect func(Settings) (Cluster, error)) Connector { return Connector{connect} }

// IsZero reports whether it leads nowhere.
func (c Connector) IsZero() bool { return c.connect == nil }

// Connect returns the cluster's executor.
func (c Connector) Connect(settings Settings) (Cluster, error) { return c.connect(settings) }

// Settings are what a config says of caches. Zero is the default.
type Settings struct{ FetchInterval, CacheTTL time.Duration }

// Cluster is an Executor whose sandboxes cannot use this machine's secrets. They
// are stored in it beforehand, so that its Create reads none, and goes by their
// names alone.
type Cluster interface {
	Executor
	// ReadSecret returns nil if there is no such Secret.
	ReadSecret(ctx context.Context, name string) (map[string][]byte, error)
	// StoreSecrets replaces those that it stored before. Its warnings say why an
	// entry got none.
	StoreSecrets(ctx context.Context, needs Needs, from plan.Secrets) (warnings []string, err error)
}

// Needs are the secrets of a whole config.
type Needs struct {
	Entries []Entry
	// Pushes is set when some workspace pushes.
	Pushes bool
	// Files are the Secrets that definitions show to their agents.
	Files []string
}

// Entry is one of git.credentials.
type Entry struct {
	Match string
	// Clone and Push may each name a secret for each scheme.
	Clone, Push       plan.Credential
	Sign              plan.SigningKey
	Signer, Committer gitshelf.Person
	API               string
}
