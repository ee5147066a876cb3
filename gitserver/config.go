package gitserver

import (
	"cmp"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/saves"
	"github.com/gitshelf/gitshelf/mirror"
)

// What the zero value of each such field of [Config] means.
const (
	DefaultConflictGrace = 10 * time.Minute
	DefaultKeepSaves     = saves.DefaultKeep
	DefaultRetryDelay    = time.Second
	DefaultOutageGrace   = 15 * time.Minute
	DefaultSweepEvery    = time.Hour
	DefaultCopyBytes     = 10 << 30
)

// Config sets a server up. A zero field means its default.
type Config struct {
	// DataDir holds everything that the server stores. The default is
	// $GITSHELF_DATA, else $XDG_DATA_HOME/gitshelf, else ~/.local/share/gitshelf.
	DataDir string
	// PublicURL is where clients reach [Server.Handler]. Clone URLs start with it.
	PublicURL string
	// SSHURL is where clients reach [Server.ServeSSH], such as
	// ssh://git@git.example.com:2222. Projects show no SSH URL without it.
	SSHURL string
	// Database is the postgres:// URL of a journal that replicas share. The
	// default is SQLite in DataDir. With it, Blobs and MasterKey must be set, and
	// DataDir is only a cache. file:PATH names a file that holds the URL, whose
	// user and password are read again for each new connection.
	Database string
	// Blobs is where large packs and LFS objects go: s3://BUCKET/PREFIX, reached
	// through the usual AWS_* variables. The default is DataDir/blobs. Open
	// refuses a store that lacks the blobs that the journal has had so far.
	Blobs string
	// PresignDownloads sends LFS clients straight to S3, which they must be
	// able to reach.
	PresignDownloads bool
	// CopyBytes is the disk that bare copies may take before idle ones go.
	CopyBytes int64
	// Quota is the bytes that a project may store, unless it has a quota of its
	// own. The default is no limit.
	Quota int64
	// SweepEvery is the time between sweeps of what nothing refers to.
	SweepEvery time.Duration
	// OIDC lets people use the platform's identity. The zero value leaves it off.
	OIDC OIDCConfig
	// Cluster lets pods use their own identity. The zero value leaves it off.
	Cluster ClusterConfig
	// CAFile adds a private certificate authority for outgoing connections.
	CAFile string
	// AllowEgress lets mirrors and webhooks reach these addresses although they
	// are loopback, private or link-local.
	AllowEgress []netip.Prefix
	// EgressProxy is the http or https URL of a proxy that carries the connections
	// of mirrors and webhooks, by CONNECT. It may hold a user name and password.
	EgressProxy string
	// EgressProxyResolves sends the proxy host names, and not the addresses that
	// the server has judged. The proxy must then keep out private ones itself.
	EgressProxyResolves bool
	// MirrorPace is, by host name, the least time between a mirror's pushes. The
	// default is ten seconds for GitHub's hosts and none for others. Zero is none.
	MirrorPace map[string]time.Duration
	// Vault keeps the secrets of mirrors and webhooks. The default is the
	// journal, sealed with MasterKey.
	Vault mirror.Vault
	// AdminToken opens everything. The default is the content of
	// DataDir/admin.token, which the first start makes. Replicas share one.
	AdminToken string
	// MasterKey seals the signing keys and the vault: 32 bytes, in base64. The
	// default is the content of DataDir/master.key, which the first start makes.
	MasterKey string
	// OldMasterKey is the key before MasterKey. Open seals anew all that it
	// sealed; with Database, only when RotateMasterKey is set.
	OldMasterKey string
	// RotateMasterKey makes Open replace DataDir/master.key by a new key. With
	// Database, it says that every replica has both MasterKey and OldMasterKey.
	RotateMasterKey bool
	Limits          Limits
	// ConflictGrace is how long an agent has to mend a conflict before its
	// attention item opens.
	ConflictGrace time.Duration
	// KeepSaves is how long the work that a sandbox saved is kept after it has stopped.
	KeepSaves time.Duration
	// RetryDelay is how long a mirror or webhook waits after its first failure.
	// Each further one doubles it.
	RetryDelay time.Duration
	// OutageGrace is how long a mirror or webhook may be down before an
	// attention item opens.
	OutageGrace time.Duration
	// Logger is [slog.Default] when nil.
	Logger *slog.Logger
}

// Limits keep one client from exhausting the server. A zero field means its
// value in [DefaultLimits], and docs/limits.md describes each.
type Limits = limits.Limits

// DefaultLimits returns limits well above what a busy agent does.
func DefaultLimits() Limits { return limits.Default() }

func completeLimits(l Limits) (Limits, error) {
	defaults := DefaultLimits()
	err := errors.Join(
		settle("Limits.PushBytes", &l.PushBytes, defaults.PushBytes),
		settle("Limits.InflatedBytes", &l.InflatedBytes, defaults.InflatedBytes),
		settle("Limits.ShelfBlobBytes", &l.ShelfBlobBytes, defaults.ShelfBlobBytes),
		settle("Limits.CommitBodyBytes", &l.CommitBodyBytes, defaults.CommitBodyBytes),
		settle("Limits.LFSObjectBytes", &l.LFSObjectBytes, defaults.LFSObjectBytes),
		settle("Limits.Objects", &l.Objects, defaults.Objects),
		settle("Limits.TreeDepth", &l.TreeDepth, defaults.TreeDepth),
		settle("Limits.TreeEntries", &l.TreeEntries, defaults.TreeEntries),
		settle("Limits.RefsPerPush", &l.RefsPerPush, defaults.RefsPerPush),
		settle("Limits.RequestsPerSecond", &l.RequestsPerSecond, defaults.RequestsPerSecond),
		settle("Limits.RequestBurst", &l.RequestBurst, defaults.RequestBurst),
		settle("Limits.GitProcesses", &l.GitProcesses, defaults.GitProcesses),
		settle("Limits.GitQueue", &l.GitQueue, defaults.GitQueue),
		settle("Limits.Stall", &l.Stall, defaults.Stall),
	)
	return l, err
}

func settle[Number ~int | ~int64](name string, value *Number, fallback Number) error {
	if *value < 0 {
		return refusal.Failure("%s is negative", name).
			Fix("make it positive, or zero for the default of %v", fallback)
	}
	*value = cmp.Or(*value, fallback)
	return nil
}

// withDefaults checks all that can be checked before anything is written.
func (c Config) withDefaults() (Config, error) {
	var dirErr, urlErr, limitsErr, tokenErr error
	c.DataDir, dirErr = absoluteDataDir(c.DataDir)
	c.PublicURL, urlErr = cleanPublicURL(c.PublicURL)
	c.Limits, limitsErr = completeLimits(c.Limits)
	graceErr := errors.Join(
		settle("ConflictGrace", &c.ConflictGrace, DefaultConflictGrace),
		settle("KeepSaves", &c.KeepSaves, DefaultKeepSaves),
		settle("RetryDelay", &c.RetryDelay, DefaultRetryDelay),
		settle("OutageGrace", &c.OutageGrace, DefaultOutageGrace),
		settle("CopyBytes", &c.CopyBytes, DefaultCopyBytes),
		settle("Quota", &c.Quota, 0),
		settle("SweepEvery", &c.SweepEvery, DefaultSweepEvery),
	)
	if c.AdminToken != "" {
		c.AdminToken, tokenErr = cleanAdminToken(c.AdminToken)
	}
	_, caErr := c.rootCAs()
	_, proxyErr := egress.ParseProxy(c.EgressProxy, c.EgressProxyResolves)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c, errors.Join(dirErr, urlErr, limitsErr, graceErr, tokenErr, c.checkDatabase(), c.checkMasterKeys(), caErr, proxyErr, c.checkMirrorPace(), c.OIDC.check(), c.Cluster.check(c.OIDC))
}

func (c Config) checkMirrorPace() error {
	for host, pace := range c.MirrorPace {
		if _, err := netip.ParseAddr(host); pace < 0 || host == "" || err != nil && strings.ContainsAny(host, ":/@* ") {
			return refusal.Failure("a mirror pace needs a bare host name and a time that is not negative").
				Fix("give one such as github.example.com=10s, with no scheme, port or path")
		}
	}
	return nil
}

// rootCAs adds CAFile to the system's authorities. Without one it is nil, which
// means the system's.
func (c Config) rootCAs() (*x509.CertPool, error) {
	if c.CAFile == "" {
		return nil, nil
	}
	authority, err := privateca.Read(c.CAFile)
	if err != nil {
		return nil, refusal.Failure("%w", err).Fix("point --ca-file at the authority's certificate in PEM form, or leave it out")
	}
	return privateca.Roots(authority), nil
}

// absoluteDataDir keeps the folder right for git, which runs elsewhere.
func absoluteDataDir(dir string) (_ string, err error) {
	if dir == "" {
		if dir, err = datadir.Default(); err != nil {
			return "", err
		}
	}
	return filepath.Abs(dir)
}

func cleanPublicURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		// It is not quoted, since it may hold a password.
		return "", refusal.Failure("the public URL is not a plain http or https URL").
			Fix("give one such as https://git.example.com, with no user, password or query")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// browserURL is "" for a Kubernetes Service's name, which no browser resolves. Links are
// then relative to the way that their reader came in, such as a forwarded port.
func browserURL(publicURL string) string {
	if u, err := url.Parse(publicURL); err == nil && strings.HasSuffix(strings.TrimSuffix(u.Hostname(), ".cluster.local"), ".svc") {
		return ""
	}
	return publicURL
}

// OIDCConfig names the identity provider whose JWTs stand for people. The zero
// value names none.
type OIDCConfig struct {
	// Issuer is the provider's URL, exactly as its JWTs spell it.
	Issuer string
	// Audience and ClientID are the two audiences that a JWT may be for. At
	// least one is set. ClientID is also the public client that logins use.
	Audience, ClientID string
	// Scopes are what a login asks for: openid, profile, email and
	// offline_access when nil.
	Scopes []string
	// GroupsClaim is "groups" when empty. Dots reach into an object.
	GroupsClaim string
	// Admins administer the server. Each is a verified email address,
	// "sub:SUBJECT" or "group:NAME".
	Admins []string
	// TrustedEmailDomains are those whose addresses count as verified when a JWT
	// does not say. List only domains in which nobody can choose their own address.
	TrustedEmailDomains []string
	// CallbackPort is the loopback port to which gitshelf login has the browser
	// return, for a provider that matches redirects exactly. Zero means any.
	CallbackPort uint16
	// PublishedSecret goes with ClientID, for a provider that asks one even of an
	// installed program, as Google does. The server tells it to anyone who asks.
	PublishedSecret string
	// CockpitClientID, unless empty, takes the place of ClientID in the cockpit.
	// CockpitSecret is its secret, if it has one, and goes only to the provider.
	CockpitClientID, CockpitSecret string
}

// check finds what is wrong before anything is written.
func (c OIDCConfig) check() error { return auth.OIDC(c).Check() }

// ClusterConfig names the Kubernetes cluster whose ServiceAccount tokens the server trusts.
type ClusterConfig struct {
	// Issuer is the URL in those tokens' iss, or "own" for the cluster that the server runs in.
	Issuer string
	// Operator is the NAMESPACE/NAME of the ServiceAccount that may act for the
	// namespaces which organisations list. It may be empty.
	Operator string
}

func (c ClusterConfig) check(people OIDCConfig) error {
	return auth.Cluster(c).Check(auth.OIDC(people))
}
