package workspace

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// Config is what gitshelf.yaml says. [Load] reads one, and a program can write
// one as a value.
type Config struct {
	// Executor is "local", "docker" or "kubernetes". Empty means local.
	Executor string
	// Project is the shelf that a sandbox gets unless its request names another.
	Project string
	// SecretsDir holds a folder of files for each Secret. Empty means secrets
	// in the state folder.
	SecretsDir string
	Cache      CacheSettings
	// Credentials is git.credentials. It is also the fence: a URL from a run's
	// inputs must match an entry.
	Credentials []Credential
	Workspaces  map[string]Definition

	at yamlfile.Positions
}

// CacheSettings tune the cache of repositories.
type CacheSettings struct {
	// Interval is the time between fetches. Zero means 5 minutes.
	Interval time.Duration
	// TTL is how long an unused repository stays. Zero means 7 days.
	TTL time.Duration
}

// Credential says how to reach the repositories that it matches. It names
// secrets and holds none.
type Credential struct {
	// Match is a prefix of a repository's host and path, such as
	// github.com/acme/, or "*". The longest match wins.
	Match string
	// Clone may name one secret for HTTPS and one for SSH.
	Clone Auth
	// Push names one secret. When it is zero, a push spends Clone.
	Push Auth
	// Sign is for the pushes that ask to be signed.
	Sign Signing
	// Committer commits an unsigned squash. When it is zero, Sign's does.
	Committer gitshelf.Person
}

// Auth names the secrets that open a repository.
type Auth struct {
	// Token is the name of a variable that holds a token, for HTTPS.
	Token string
	// BasicAuth is the name of a Secret with username and password, in Token's place.
	BasicAuth string
	// SSHKey is the name of a Secret with identity and known_hosts.
	SSHKey string
}

// Signing names a Secret with a signing key, and whose key it is.
type Signing struct {
	// One of SSHKey and GPGKey is set.
	SSHKey, GPGKey string
	Committer      gitshelf.Person
}

func (c Config) secrets(stateDir string, getenv func(string) string) plan.Secrets {
	return plan.Secrets{Dir: cmp.Or(c.SecretsDir, filepath.Join(stateDir, "secrets")), Getenv: getenv}
}
