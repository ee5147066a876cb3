package githubapp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

const (
	keptTokens = 4096
	// renewBefore leaves a request that has just begun time to be let in.
	renewBefore = 5 * time.Minute
	// GitHub takes a JWT that lasts ten minutes at most, and advises dating it back.
	clockDrift, jwtLife = time.Minute, 9 * time.Minute
)

// ErrNotInstalled is the failure for a repository that the installation does not have.
var ErrNotInstalled = errors.New("it was renamed or moved, or the app is not installed on it")

// Grant is an app's access to one repository.
type Grant struct {
	App        App
	Repository repourl.URL
	// ReadOnly asks for the contents alone, to read. Otherwise a token has all
	// that the installation may do in the repository.
	ReadOnly bool
}

// key covers the private key, so that knowing an app's ids gets nobody its token.
func (g Grant) key() [sha256.Size]byte {
	a := g.App
	return sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q %q %q %t", a.ID, a.InstallationID, a.Owner, a.PrivateKey, a.API(), g.Repository.Identity(), g.ReadOnly))
}

// Tokens keeps the hourly tokens of installations, in memory only.
type Tokens struct {
	kept *lru.Cache[[sha256.Size]byte, token]
}

// NewTokens returns an empty store that is safe for concurrent use.
func NewTokens() *Tokens {
	kept, _ := lru.New[[sha256.Size]byte, token](keptTokens) // the size is positive
	return &Tokens{kept}
}

type token struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Forget drops a token that was turned down. It may have been revoked, or predate a permission.
func (t *Tokens) Forget(g Grant) (wasKept bool) { return t.kept.Remove(g.key()) }

// Get returns a token that opens the one repository. A refusal by GitHub wraps a *forgeapi.Error.
func (t *Tokens) Get(ctx context.Context, client *http.Client, g Grant) (string, error) {
	kept, ok := t.kept.Get(g.key())
	if ok && time.Until(kept.ExpiresAt) > renewBefore {
		return kept.Token, nil
	}
	minted, err := g.mint(ctx, client)
	if err != nil {
		return "", err
	}
	t.kept.Add(g.key(), minted)
	return minted.Token, nil
}

type permissions struct {
	Contents string `json:"contents"`
}

func (g Grant) mint(ctx context.Context, client *http.Client) (minted token, _ error) {
	signed, err := g.App.sign()
	if err != nil {
		return minted, err
	}
	api := forgeapi.Client{HTTP: client, Base: g.App.API(), Header: forgeapi.GitHubHeader(signed)}
	installation, err := g.installation(ctx, api)
	if err != nil {
		return minted, err
	}
	ask := struct {
		Repositories []string    `json:"repositories"`
		Permissions  permissions `json:"permissions,omitzero"`
	}{Repositories: []string{g.name()}}
	if g.ReadOnly {
		ask.Permissions.Contents = "read"
	}
	minted, err = forgeapi.Send[token](ctx, api, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation), ask)
	switch {
	case forgeapi.Status(err) == http.StatusUnprocessableEntity:
		return minted, fmt.Errorf("installation %d has no repository named %s: %w (%w)", installation, g.name(), ErrNotInstalled, err)
	case err == nil && minted.Token == "":
		err = forgeapi.ErrNotAPI
	case err == nil:
		return minted, nil
	}
	return minted, fmt.Errorf("%s gave app %s no token for installation %d: %w", api.Base, g.App.ID, installation, err)
}

func (g Grant) name() string { return strings.TrimSuffix(path.Base(g.Repository.Path), ".git") }

// installation looks up the id if the app has only its owner's name.
func (g Grant) installation(ctx context.Context, api forgeapi.Client) (int64, error) {
	if g.App.InstallationID != 0 {
		return g.App.InstallationID, nil
	}
	// Others may have installed the same app.
	if !strings.EqualFold(path.Base(path.Dir(g.Repository.Path)), g.App.Owner) {
		return 0, fmt.Errorf("%s is not a repository of %s: %w", g.Repository, g.App.Owner, ErrNotInstalled)
	}
	found, err := forgeapi.Get[struct{ ID int64 }](ctx, api, "/repos/"+url.PathEscape(g.App.Owner)+"/"+url.PathEscape(g.name())+"/installation")
	switch status := forgeapi.Status(err); {
	case status == http.StatusNotFound || status == http.StatusMovedPermanently:
		return 0, fmt.Errorf("app %s finds no repository named %s: %w (%w)", g.App.ID, g.name(), ErrNotInstalled, err)
	case err != nil:
		return 0, fmt.Errorf("%s did not name the installation of app %s: %w", api.Base, g.App.ID, err)
	}
	return found.ID, nil
}

func (a App) sign() (string, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM(a.PrivateKey)
	if err != nil {
		return "", errors.New("the GitHub App's key is no RSA private key")
	}
	now := time.Now()
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: a.ID, IssuedAt: jwt.NewNumericDate(now.Add(-clockDrift)), ExpiresAt: jwt.NewNumericDate(now.Add(jwtLife)),
	}).SignedString(key)
}
