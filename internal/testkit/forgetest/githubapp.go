package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// App is GitHub App 7, whose installation 42 belongs to acme. It follows the operations
// apps/create-installation-access-token and apps/get-repo-installation of GitHub's OpenAPI description.
type App struct {
	// Secret has Flux's keys for it.
	Secret map[string][]byte

	mu     sync.Mutex
	tokens map[string]appToken
	minted []string
}

type appToken struct {
	repository string
	write      bool
}

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// InstallApp installs the app on those of acme's repositories.
func (f *Forge) InstallApp(names ...string) *App {
	key, err := appKey()
	must(f.t, err)
	app := &App{tokens: map[string]appToken{}, Secret: map[string][]byte{
		"githubAppID": []byte("7\n"), "githubAppInstallationID": []byte("42\n"), "githubAppBaseURL": []byte(f.URL + "/api/v3"),
		"githubAppPrivateKey": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}}
	asApp := func(pattern string, serve http.HandlerFunc) {
		f.api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			_, err := jwt.Parse(bearer(r), func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
				jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer("7"), jwt.WithExpirationRequired())
			if err != nil {
				http.Error(w, `{"message": "A JSON web token could not be decoded"}`, http.StatusUnauthorized)
				return
			}
			serve(w, r)
		})
	}
	asApp("GET /api/v3/repos/acme/{repo}/installation", func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(names, r.PathValue("repo")) {
			http.Error(w, `{"message": "Not Found"}`, http.StatusNotFound)
			return
		}
		fmt.Fprint(w, `{"id": 42}`)
	})
	asApp("POST /api/v3/app/installations/42/access_tokens", func(w http.ResponseWriter, r *http.Request) { app.mint(w, r, names) })
	f.mu.Lock()
	defer f.mu.Unlock()
	f.app = app
	return app
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// mint is stricter than GitHub, in that it wants exactly one repository.
func (a *App) mint(w http.ResponseWriter, r *http.Request, installed []string) {
	var ask struct {
		Repositories []string
		Permissions  struct{ Contents string }
	}
	if json.NewDecoder(r.Body).Decode(&ask) != nil || len(ask.Repositories) != 1 || !slices.Contains(installed, ask.Repositories[0]) {
		http.Error(w, `{"message": "There is at least one repository that is not accessible to the installation."}`, http.StatusUnprocessableEntity)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	secret, token := "app-"+rand.Text(), appToken{repository: "acme/" + ask.Repositories[0], write: ask.Permissions.Contents != "read"}
	a.tokens[secret] = token
	a.minted = append(a.minted, fmt.Sprintf("%s write=%t", token.repository, token.write))
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, secret, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}

// Minted lists the tokens so far, like "acme/app write=false".
func (a *App) Minted() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.minted)
}

// Revoke ends every token.
func (a *App) Revoke() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.tokens)
}

// standIn returns the forge's own token that may do in a repository what this one may.
func (f *Forge) standIn(secret string, repo *Repo) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.app == nil {
		return secret
	}
	f.app.mu.Lock()
	defer f.app.mu.Unlock()
	switch token, ok := f.app.tokens[secret]; {
	case !ok || f.repos[token.repository] != repo:
		return secret
	case token.write:
		return f.WriteToken
	}
	return f.ReadToken
}
