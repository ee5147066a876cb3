package mirror

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// githubAPI follows two pages of GitHub's docs: "Generating a JSON Web Token
// (JWT) for a GitHub App" and "Generating an installation access token for a
// GitHub App". It knows app 7, whose installation 42 has the repository app.
type githubAPI struct {
	key *rsa.PrivateKey
	// renamed means that the repository has another name now.
	renamed atomic.Bool

	mu sync.Mutex
	// left is what a new token has left of its hour.
	left   time.Duration
	valid  []string
	minted int
}

func (g *githubAPI) signedByApp(r *http.Request) bool {
	var claims jwt.RegisteredClaims
	signed, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	_, err := jwt.ParseWithClaims(signed, &claims, func(*jwt.Token) (any, error) { return &g.key.PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer("7"), jwt.WithExpirationRequired(), jwt.WithIssuedAt())
	return isBearer && err == nil && claims.IssuedAt != nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

func (g *githubAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var body struct{ Repositories []string }
	_ = json.NewDecoder(r.Body).Decode(&body)
	switch {
	case !g.signedByApp(r):
		http.Error(w, `{"message": "A JSON web token could not be decoded"}`, http.StatusUnauthorized)
	case r.Method != http.MethodPost || r.URL.Path != "/api/v3/app/installations/42/access_tokens" || r.Header.Get("Accept") != "application/vnd.github+json":
		http.Error(w, `{"message": "Not Found"}`, http.StatusNotFound)
	case !slices.Equal(body.Repositories, []string{"app"}) || g.renamed.Load():
		http.Error(w, `{"message": "Not accessible to the installation"}`, http.StatusUnprocessableEntity)
	default:
		token := rand.Text()
		g.valid, g.minted = append(g.valid, token), g.minted+1
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": %q, "expires_at": %q, "permissions": {"contents": "write"}}`, token, time.Now().Add(g.left).UTC().Format(time.RFC3339))
	}
}

func (g *githubAPI) accepts(token string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.valid, token)
}

// revokeAll also sets the life of the next tokens, and returns how many were minted since the last call.
func (g *githubAPI) revokeAll(left time.Duration) (minted int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	minted, g.minted, g.valid, g.left = g.minted, 0, nil, left
	return minted
}

func pemOf(key *rsa.PrivateKey) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

func TestMirror_githubApp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f, github := w.newForge(), &githubAPI{key: expect.Must(rsa.GenerateKey(rand.Reader, 2048)), left: time.Hour}
	api := httptest.NewTLSServer(github)
	defer api.Close()
	f.acceptIf(github.accepts)
	add := func(installation string, key *rsa.PrivateKey) string {
		_, stderr, _ := w.cli(pemOf(key), "mirror", "add", app, "backup", f.url,
			"--github-app", "7", "--github-installation", installation, "--github-key-file", "-", "--github-api", api.URL+"/api/v3")
		return stderr
	}

	add("42", github.key)
	w.push("one")
	w.synced()
	expect.Equal(w.t, "tokens for two pushes within the hour", github.revokeAll(time.Hour), 1)
	w.push("two")
	w.recovered()
	expect.Equal(w.t, "items for a revoked token", len(w.Events(app, gitshelf.EventAttentionOpened)), 0)

	expect.Contains(w.t, add("42", expect.Must(rsa.GenerateKey(rand.Reader, 2048))), "no token for installation 42", "could not be decoded")
	expect.Contains(w.t, add("43", github.key), "no token for installation 43", "404")

	github.revokeAll(time.Minute)
	add("42", github.key)
	w.recovered()
	f.acceptIf(func(token string) bool {
		expect.Equal(w.t, "a token that was about to run out is renewed first", github.accepts(token), true)
		return true
	})
	github.revokeAll(time.Hour)
	w.push("three")
	w.synced()
	f.matches()

	github.renamed.Store(true)
	f.fail("", func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(rw, r, "/acme/renamed.git/info/refs", http.StatusMovedPermanently)
	})
	expect.Equal(w.t, "the cause after a rename", w.sync().Cause, "moved")
	w.Restart()
	expect.Contains(w.t, w.sync().LastError, "renamed or moved")
}
