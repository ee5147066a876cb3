// Package oidctest runs an OpenID provider on loopback for tests. The protocol
// is zitadel/oidc's; this package gives it users, keys and one public client,
// with the code flow (PKCE required), the device flow and refresh tokens that
// work once. [StartModel] runs one with the habits of Entra ID, Okta, Google or Dex.
//
//	idp := oidctest.Start(t)
//	user := oidctest.User{Subject: "u1", Email: "u1@example.com", Verified: true}
//	// gitshelf serve, with idp.Flags()
//	jwt := idp.Mint(user)                    // without a login
//	err := idp.Approve(authorizationURL, user) // what a browser would do
//	err = idp.ApproveDevice(userCode, user)
//
// When the browser is another process, call [Provider.SignIn] first: a GET of
// the authorization URL that follows redirects, or of the device flow's
// complete verification URL, then approves the login.
package oidctest

import (
	"crypto/rand"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

const (
	// ClientID is the one client. It may redirect to / or /callback on any loopback port.
	ClientID = "gitshelf-cli"
	// Audience is that of access tokens.
	Audience = "gitshelf-server"
)

// Paths whose requests a test may count.
const (
	DiscoveryPath = oidc.DiscoveryEndpoint
	KeysPath      = "/keys"
	TokenPath     = "/oauth/token"
	UserinfoPath  = "/userinfo"
)

// User is someone who can sign in.
type User struct {
	Subject, Name, Email string
	Verified             bool
	Groups               []string
}

// Provider is a running issuer that stops with the test.
type Provider struct {
	// URL is the issuer.
	URL string
	// CAFile holds the certificate of a provider from StartTLS.
	CAFile string

	t   testing.TB
	web *httptest.Server
	op  *op.Provider
	// model is nil for the plain provider.
	model *Model

	mu   sync.Mutex
	down bool
	// downPaths narrow an outage, unless there are none.
	downPaths []string
	lifetime  time.Duration
	hits      map[string]int
	users     map[string]User
	clients   map[string]Client
	signedIn  string
	keys      []signingKey // the last one signs
	logins    map[string]*login
	codes     map[string]string
	refresh   map[string]login
	devices   map[string]*device
}

// Start runs a provider over plain HTTP.
func Start(t testing.TB) *Provider { return start(t, httptest.NewServer, nil) }

// StartTLS runs a provider under a private certificate authority.
func StartTLS(t testing.TB) *Provider { return startTLS(t, nil) }

func startTLS(t testing.TB, model *Model) *Provider {
	p := start(t, httptest.NewTLSServer, model)
	p.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	p.check(os.WriteFile(p.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.web.Certificate().Raw}), 0o600))
	return p
}

func start(t testing.TB, serve func(http.Handler) *httptest.Server, model *Model) *Provider {
	t.Helper()
	p := &Provider{
		t: t, lifetime: time.Hour, hits: map[string]int{}, users: map[string]User{}, model: model, clients: map[string]Client{},
		logins: map[string]*login{}, codes: map[string]string{}, refresh: map[string]login{}, devices: map[string]*device{},
	}
	p.RotateKeys()
	p.web = serve(http.HandlerFunc(p.serve))
	t.Cleanup(p.web.Close)
	p.URL = p.web.URL
	config := &op.Config{
		CodeMethodS256: true, GrantTypeRefreshToken: true,
		DeviceAuthorization: op.DeviceAuthorizationConfig{
			Lifetime: 5 * time.Minute, PollInterval: time.Second, UserFormPath: devicePath, UserCode: op.UserCodeBase20,
		},
	}
	if model != nil {
		config.SupportedScopes = model.scopes
	}
	rand.Read(config.CryptoKey[:])
	var err error
	p.op, err = op.NewProvider(config, storage{p}, op.StaticIssuer(p.URL), op.WithAllowInsecure(), op.WithLogger(slog.New(slog.DiscardHandler)))
	p.check(err)
	return p
}

func (p *Provider) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// lock is for `defer p.lock()()`.
func (p *Provider) lock() (unlock func()) {
	p.mu.Lock()
	return p.mu.Unlock
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	unlock := p.lock()
	p.hits[r.URL.Path]++
	down := p.down && (len(p.downPaths) == 0 || slices.Contains(p.downPaths, r.URL.Path))
	unlock()
	switch {
	case down:
		http.Error(w, "the provider is down", http.StatusServiceUnavailable)
	case r.URL.Path == loginPath:
		p.serveLogin(w, r)
	case r.URL.Path == devicePath:
		p.serveDevice(w, r)
	case p.model != nil:
		p.serveModel(w, r)
	default:
		p.op.ServeHTTP(w, r)
	}
}

// Flags make gitshelf serve trust the provider.
func (p *Provider) Flags() []string {
	return []string{"--oidc-issuer", p.URL, "--oidc-client-id", ClientID, "--oidc-audience", Audience}
}

// Define adds or changes a user. Later tokens, refreshed ones too, have the new claims.
func (p *Provider) Define(user User) {
	defer p.lock()()
	p.users[user.Subject] = user
}

// SetLifetime sets how long later tokens last. It starts as an hour.
func (p *Provider) SetLifetime(lifetime time.Duration) {
	defer p.lock()()
	p.lifetime = lifetime
}

// RevokeRefreshTokens ends every session.
func (p *Provider) RevokeRefreshTokens() {
	defer p.lock()()
	clear(p.refresh)
}

// Down makes every request fail with 503, or only those for the given paths.
func (p *Provider) Down(paths ...string) {
	defer p.lock()()
	p.down, p.downPaths = true, paths
}

// Up undoes Down.
func (p *Provider) Up() {
	defer p.lock()()
	p.down = false
}

// Hits counts the requests for a path, also while the provider is down.
func (p *Provider) Hits(path string) int {
	defer p.lock()()
	return p.hits[path]
}
