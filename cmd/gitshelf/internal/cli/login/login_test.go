package login

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

func TestParseServer(t *testing.T) {
	for typed, want := range map[string]string{
		"git.example":                             "https://git.example",
		" git.example:8443/ ":                     "https://git.example:8443",
		"http://localhost:8080/acme/app.git":      "http://localhost:8080",
		"https://example.com/shelf/acme/app.git/": "https://example.com/shelf",
		"https://example.com/shelf":               "https://example.com/shelf",
		"https://me:secret@git.example":           "",
		"gsp_secret":                              "",
		"ssh://git.example":                       "",
	} {
		got, err := ParseServer(typed)
		if want == "" && (err == nil || strings.Contains(err.Error(), "secret")) || want != "" && (err != nil || got.String() != want) {
			t.Errorf("%q gave %v, %v; want %q", typed, got, err, want)
		}
	}
}

func TestCheckPrivate(t *testing.T) {
	for server, private := range map[string]bool{
		"https://git.example": true, "http://127.0.0.1:1": true, "http://[::1]": true, "http://LocalHost": true,
		"http://git.example": false, "http://192.0.2.1": false, "http://localhost.example": false, "http://127.0.0.1.example": false,
	} {
		address := Login{Server: server}.Address()
		if err := CheckPrivate(address, false); (err == nil) != private || CheckPrivate(address, true) != nil {
			t.Errorf("%s gave %v", server, err)
		}
		if strings.Contains(Command(address), AllowHTTPFlag) == private {
			t.Errorf("the command for %s is %s", server, Command(address))
		}
	}
}

func TestFlow_checkEndpoints(t *testing.T) {
	for endpoint, accepted := range map[string]bool{
		"https://issuer.example/auth": true, "": true, "http://issuer.example/token": false, "file:///page.html": false, "--flag": false,
	} {
		if err := (Flow{}).checkEndpoints(endpoint); (err == nil) != accepted {
			t.Errorf("%q gave %v", endpoint, err)
		}
	}
}

func signed(t *testing.T, issuedAt time.Time, lifetime time.Duration, audience ...string) string {
	claims := jwt.RegisteredClaims{Audience: audience, IssuedAt: jwt.NewNumericDate(issuedAt), ExpiresAt: jwt.NewNumericDate(issuedAt.Add(lifetime))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("key"))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func answer(id, access string) *oauth2.Token {
	return (&oauth2.Token{AccessToken: access}).WithExtra(map[string]any{"id_token": id})
}

func TestLogin_take_choosesByAudience(t *testing.T) {
	now := time.Now()
	forClient, forServer, forBoth := signed(t, now, time.Hour, "cli"), signed(t, now, time.Hour, "server"), signed(t, now, time.Hour, "cli", "server")
	for name, c := range map[string]struct{ id, access, want string }{
		"both fit":               {forBoth, forServer, forBoth},
		"the access token fits":  {forClient, forServer, forServer},
		"an opaque access token": {forClient, "opaque", forClient},
		"no ID token":            {"", forServer, forServer},
		"neither fits":           {"", signed(t, now, time.Hour, "other"), ""},
	} {
		login := Login{Grant: Grant{ClientID: "cli", Audience: "server", RefreshToken: "kept"}}
		err := login.take(answer(c.id, c.access))
		if login.Token != c.want || (err != nil) != (c.want == "") || login.Grant.RefreshToken != "kept" {
			t.Errorf("%s: got %+v, %v", name, login, err)
		}
	}
}

func TestLogin_take_refreshesAheadOfExpiry(t *testing.T) {
	for name, c := range map[string]struct{ skew, lifetime, want time.Duration }{
		"an hour":                {0, time.Hour, 55 * time.Minute},
		"four minutes":           {0, 4 * time.Minute, 2 * time.Minute},
		"a clock that is behind": {3 * time.Hour, time.Hour, 55 * time.Minute},
	} {
		now, login := time.Now(), Login{Grant: Grant{Audience: "server"}}
		err := login.take(answer(signed(t, now.Add(c.skew), c.lifetime, "server"), ""))
		if got := login.RefreshAt.Sub(now).Round(time.Minute); err != nil || got != c.want {
			t.Errorf("%s: refreshes after %s, %v; want %s", name, got, err, c.want)
		}
	}
}

// expiredLogin saves a login whose issuer answers with token.
func expiredLogin(t *testing.T, token http.HandlerFunc) (Store, Login) {
	issuer := httptest.NewServer(token)
	t.Cleanup(issuer.Close)
	past := time.Now().Add(-time.Hour)
	store, login := Store{Dir: t.TempDir()}, Login{
		Server: issuer.URL, Token: "old", ExpiresAt: past, RefreshAt: past,
		Grant: Grant{ClientID: "cli", Audience: "cli", TokenURL: issuer.URL, RefreshToken: "first-secret"},
	}
	if err := store.Save(t.Context(), login); err != nil {
		t.Fatal(err)
	}
	return store, login
}

func TestStore_Token_keepsARotatedRefreshTokenAfterAFailure(t *testing.T) {
	store, login := expiredLogin(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "opaque", "refresh_token": "second"}`)
	})
	_, failure := store.Token(t.Context(), login.Address())
	if saved, err := store.Read(); failure == nil || err != nil || saved[0].Grant.RefreshToken != "second" {
		t.Errorf("got %v, and saved %+v, %v", failure, saved, err)
	}
}

func TestStore_Token_neitherRepeatsNorForwardsTheRefreshToken(t *testing.T) {
	for name, respond := range map[string]http.HandlerFunc{
		"an error that echoes it": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": "invalid_grant", "error_description": "bad token %s"}`, r.FormValue("refresh_token"))
		},
		"a page that echoes it": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.FormValue("refresh_token"), http.StatusBadGateway)
		},
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
	} {
		requests := make(chan struct{}, 20)
		store, login := expiredLogin(t, func(w http.ResponseWriter, r *http.Request) {
			requests <- struct{}{}
			respond(w, r)
		})
		_, err := store.Token(t.Context(), login.Address())
		if err == nil || strings.Contains(err.Error(), "first-secret") || len(requests) != 1 {
			t.Errorf("%s: %d requests, %v", name, len(requests), err)
		}
	}
}

func TestFindBrowser(t *testing.T) {
	t.Setenv("SSH_CONNECTION", "1")
	for variable, want := range map[string]browser{"": nil, "no-such-browser": nil, "no-such-browser:sh -x %s": {"sh", "-x", "%s"}} {
		t.Setenv("BROWSER", variable)
		if got := findBrowser(); !slices.Equal(got, want) {
			t.Errorf("BROWSER=%s gave %q", variable, got)
		}
	}
}
