// Package githubapp turns a GitHub App's key into tokens that each open one repository.
package githubapp

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// The keys of a Secret, as Flux names them.
const (
	IDKey           = "githubAppID"
	ClientIDKey     = "githubAppClientID"
	InstallationKey = "githubAppInstallationID"
	OwnerKey        = "githubAppInstallationOwner"
	PrivateKeyKey   = "githubAppPrivateKey"
	BaseURLKey      = "githubAppBaseURL"
)

const publicAPI = "https://api.github.com"

// App is one installation of a GitHub App.
type App struct {
	// ID is the app's number, or its client id.
	ID string
	// InstallationID names the installation. Without it, Owner names the account that has it.
	InstallationID int64
	Owner          string
	// PrivateKey is in PEM form.
	PrivateKey []byte
	// BaseURL is that of GitHub Enterprise's API, or "" for github.com.
	BaseURL string
}

// String keeps the key out of whatever prints a.
func (a App) String() string { return "GitHub App " + a.ID }

// GoString does so for %#v.
func (a App) GoString() string { return a.String() }

// API returns the URL of the API that knows the app.
func (a App) API() string { return strings.TrimRight(cmp.Or(a.BaseURL, publicAPI), "/") }

// Serves reports whether u is on the GitHub that knows the app.
func (a App) Serves(u repourl.URL) bool {
	api, err := url.Parse(a.API())
	if err != nil || u.Scheme != repourl.HTTPS {
		return false
	}
	host := strings.TrimSuffix(strings.ToLower(api.Host), ":443")
	return host == u.HostPort() || host == "api."+u.HostPort()
}

// APIOf returns where a GitHub at this host has its API.
func APIOf(host string) string {
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host
	}
	return "https://" + host + "/api/v3"
}

// IsKey reports whether a private key is one that an app can sign with.
func IsKey(private []byte) bool {
	_, err := jwt.ParseRSAPrivateKeyFromPEM(private)
	return err == nil
}

// InSecret reports whether a Secret is meant to hold an app.
func InSecret(data map[string][]byte) bool {
	return len(data[IDKey])+len(data[ClientIDKey])+len(data[PrivateKeyKey]) > 0
}

var plainName = regexp.MustCompile(`^[\w.-]{1,100}$`)

// FromSecret reads Flux's keys. A refusal repeats no value, since a wrong one may be the key.
func FromSecret(name string, data map[string][]byte) (*App, error) {
	text := func(key string) string { return strings.TrimSpace(string(textfile.UTF8(data[key]))) }
	app := &App{ID: cmp.Or(text(IDKey), text(ClientIDKey)), Owner: text(OwnerKey), PrivateKey: []byte(text(PrivateKeyKey)), BaseURL: text(BaseURLKey)}
	installation, err := strconv.ParseInt(text(InstallationKey), 10, 64)
	lacks := func(key, fix string) (*App, error) {
		return nil, refusal.Invalid("the Secret %s has no valid %s", name, key).Fix("give it that key, with %s", fix)
	}
	switch {
	case !plainName.MatchString(app.ID):
		return lacks(IDKey, "the App ID from the app's page on GitHub")
	case !IsKey(app.PrivateKey):
		return lacks(PrivateKeyKey, "the .pem file that GitHub made for the app")
	case app.BaseURL != "" && !forgeapi.IsBase(app.BaseURL):
		return lacks(BaseURLKey, "a URL such as https://github.example/api/v3, or leave it out for github.com")
	case text(InstallationKey) == "" && plainName.MatchString(app.Owner):
		return app, nil
	case err != nil || installation <= 0:
		return lacks(InstallationKey, "the number at the end of the installation's URL; or give "+OwnerKey+" the name of the account")
	}
	app.InstallationID = installation
	return app, nil
}

// Secret returns what FromSecret reads back.
func (a App) Secret() map[string][]byte {
	data := map[string][]byte{IDKey: []byte(a.ID), PrivateKeyKey: a.PrivateKey, BaseURLKey: []byte(a.API())}
	if a.InstallationID != 0 {
		data[InstallationKey] = strconv.AppendInt(nil, a.InstallationID, 10)
	} else {
		data[OwnerKey] = []byte(a.Owner)
	}
	return data
}
