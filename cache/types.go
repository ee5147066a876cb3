package cache

import (
	"context"
	"io"
	"time"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
)

// The defaults of a node.
const (
	DefaultInterval = 5 * time.Minute
	DefaultTTL      = 7 * 24 * time.Hour
)

// Credential opens a remote. Its fields are the keys of a Flux Secret: Username,
// Password, BearerToken, GitHubApp, CA, Identity and KnownHosts. The zero value is anonymous.
type Credential = forge.Credential

// GitHubApp is one installation of a GitHub App: ID, InstallationID or Owner,
// PrivateKey, and for GitHub Enterprise BaseURL.
type GitHubApp = githubapp.App

// Options apply to every repository of a Cache.
type Options struct {
	// CAFile adds authorities to the system's. It defaults to GITSHELF_CA_FILE.
	CAFile string
	// Stall is how long a remote may be silent. It defaults to two minutes.
	Stall time.Duration
	// Changed is called with a repository's key when this process has ended a
	// probe or a fetch of it. It may be nil, and must not block.
	Changed func(key string)
}

// Repo is a repository, and the means to fetch it.
type Repo struct {
	// Namespace separates tenants, who share nothing. It may be "".
	Namespace string
	URL       string
	// Entry names the credential, and is "" for none. It is no secret.
	Entry string
	// Credential is called at each probe and fetch. Nil is anonymous.
	Credential func(context.Context) (Credential, error)
	// Fence covers the LFS stores that the repository's .lfsconfig may name.
	Fence lfsstore.Fence
	// Interval is the time between the fetches of Keep. Zero means DefaultInterval.
	Interval time.Duration
}

// Use is a sandbox's claim on a repository.
type Use struct {
	// User names the sandbox, uniquely on this node.
	User string
	// Ref, Branch and Review are what the sandbox checks out, so that their LFS
	// objects are cached: the ref to cut from, the run's branch and a commit to
	// review. Each may be "", or absent from the repository.
	Ref, Branch, Review string
	Checkout            mount.Checkout
	// Progress gets that of a clone or a download. It may be nil.
	Progress io.Writer
}

// Mount is a cached repository that is ready to borrow from.
type Mount struct {
	// Dir is a bare repository, to mount read-only. Its last element is Key.
	Key, Dir string
	// Stale is git's error when the fetch failed, and otherwise "".
	Stale string
	// FetchedAt is when a fetch last succeeded.
	FetchedAt time.Time
	// StoreEntries are the matches of the fence that cover the LFS stores which it names.
	StoreEntries []string
	// HasSubmodules is set if the ref or the default branch names any.
	HasSubmodules bool
}

// Status is what is known of a repository. One whose folder somebody else made
// has only Key and Dir.
type Status struct {
	Key, Dir                 string
	Namespace, Identity, URL string
	// Entry names the credential that fills it.
	Entry string
	// Present is set once it is cloned.
	Present bool
	// Generation counts the fetches that succeeded.
	Generation int64
	// FetchedAt is that of the last success.
	ProbedAt, FetchedAt, AttachedAt time.Time
	// ReadAt is when a sandbox last read it without mounting it.
	ReadAt time.Time
	// ProbeError and FetchError are those of the last try. A good fetch clears both.
	ProbeError, FetchError string
	// Size is in bytes. Only List and Evict measure it.
	Size int64
	// Users hold it.
	Users []string
}

// Policy says what Evict keeps.
type Policy struct {
	// TTL is how long an attach keeps a repository. Zero is no time at all.
	TTL time.Duration
	// Bound reports whether to keep a repository regardless. Nil keeps none.
	Bound func(Status) bool
	// Live reports whether a user still exists. Nil means that all do.
	Live func(user string) bool
	// DryRun changes nothing.
	DryRun bool
}
