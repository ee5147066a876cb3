package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf"
)

const (
	keptTokens = 4096
	// renewBefore leaves a request that has just begun time to be let in.
	renewBefore = 5 * time.Minute
	// GitHub takes a JWT that lasts ten minutes at most, and advises dating it back.
	clockDrift, jwtLife = time.Minute, 9 * time.Minute
)

// AppTokens keeps the hourly tokens of GitHub App installations, in memory only.
type AppTokens struct {
	kept *lru.Cache[[sha256.Size]byte, appToken]
}

// NewAppTokens returns an empty store that is safe for concurrent use.
func NewAppTokens() *AppTokens {
	kept, _ := lru.New[[sha256.Size]byte, appToken](keptTokens) // the size is positive
	return &AppTokens{kept}
}

type appToken struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// installation is an app's access to one repository.
type installation struct {
	gitshelf.GitHubApp
	repository string
}

func (h *overHTTPS) installation() installation {
	app, api := *h.Secret.GitHubApp, "https://"+h.URL.HostPort()+"/api/v3"
	if h.URL.HostPort() == "github.com" {
		api = "https://api.github.com"
	}
	app.APIURL = strings.TrimRight(cmp.Or(app.APIURL, api), "/")
	return installation{app, strings.TrimSuffix(path.Base(h.URL.Path), ".git")}
}

// key covers the private key, so that knowing an app's ids gets nobody its token.
func (i installation) key() [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "%#v", i)) }

func (t *AppTokens) forget(i installation) (wasKept bool) { return t.kept.Remove(i.key()) }

func (t *AppTokens) get(ctx context.Context, w *web, i installation) (string, error) {
	token, ok := t.kept.Get(i.key())
	if ok && time.Until(token.ExpiresAt) > renewBefore {
		return token.Token, nil
	}
	token, err := i.mint(ctx, w)
	if err != nil {
		return "", err
	}
	t.kept.Add(i.key(), token)
	return token.Token, nil
}

// mint asks for a token that opens the one repository.
func (i installation) mint(ctx context.Context, w *web) (token appToken, _ error) {
	signed, err := i.sign()
	if err != nil {
		return token, err
	}
	header := http.Header{"Authorization": {"Bearer " + signed}, "X-Github-Api-Version": {"2022-11-28"}}
	ask := post(fmt.Sprintf("%s/app/installations/%d/access_tokens", i.APIURL, i.InstallationID), header, "application/vnd.github+json", struct {
		Repositories []string `json:"repositories"`
	}{[]string{i.repository}})
	ask.header.Set("Content-Type", "application/json")
	noToken := fail(Credential, "%s does not answer as GitHub's API does", i.APIURL)
	if err = w.do(ctx, ask, decodeInto(&token, noToken)); err == nil && token.Token == "" {
		err = noToken
	}
	return token, explained(err, func(answer *statusError) *Failure {
		if answer.status == http.StatusUnprocessableEntity {
			return fail(NotFound, "installation %d has no repository named %s: it was renamed or moved, or the app is not installed on it%s",
				i.InstallationID, i.repository, answer.said)
		}
		return fail(Credential, "GitHub gave app %d no token for installation %d (HTTP %d)%s", i.AppID, i.InstallationID, answer.status, answer.said)
	})
}

func (i installation) sign() (string, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(i.PrivateKey))
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:   strconv.FormatInt(i.AppID, 10),
		IssuedAt: jwt.NewNumericDate(now.Add(-clockDrift)), ExpiresAt: jwt.NewNumericDate(now.Add(jwtLife)),
	}).SignedString(key)
}
