package forge

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// tokenUser goes with a token that came alone. Forges take any name with a
// personal token, and GitHub wants this one with an app's.
const tokenUser = "x-access-token"

func (r Remote) login() (user, password string) {
	c := r.Credential
	return cmp.Or(c.Username, r.URL.User, tokenUser), cmp.Or(c.BearerToken, c.Password, r.URL.Password())
}

// offerPassword plays the daemon of git's own credential-cache helper.
func (a *access) offerPassword(r Remote) error {
	user, password := r.login()
	lfsAccess := "lfs." + r.lfsEndpoint() + ".access"
	if password == "" {
		a.config = append(a.config, git.Setting{Key: lfsAccess, Value: "none"})
		return nil
	}
	if strings.ContainsAny(user+password, "\r\n\x00") {
		return &Error{Message: "the credential holds a line break", Fix: "give the token alone, on one line", Denied: true}
	}
	socket, err := a.serve("password", func(conn net.Conn) {
		request, err := io.ReadAll(io.LimitReader(conn, 64<<10))
		if err != nil || !r.isOwnHost(string(request)) {
			return
		}
		// Only a git that says so can send another scheme than Basic.
		if r.Credential.BearerToken != "" && strings.Contains(string(request), "\ncapability[]=authtype\n") {
			fmt.Fprintf(conn, "capability[]=authtype\nauthtype=Bearer\ncredential=%s\n", password)
			return
		}
		fmt.Fprintf(conn, "username=%s\npassword=%s\n", user, password)
	})
	// "store" would start a real daemon, were this process gone.
	helper := `!f() { if [ "$1" = get ]; then git credential-cache --socket ` + socket + ` get; fi; }; f`
	a.config = append(a.config, git.Setting{Key: "credential.helper", Value: helper}, git.Setting{Key: lfsAccess, Value: "basic"})
	return err
}

// isOwnHost reports whether git asks for the remote's own scheme, host and port.
func (r Remote) isOwnHost(request string) bool {
	var scheme, host string
	for line := range strings.Lines(request) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "protocol":
			scheme = value
		case "host":
			host = value
		}
	}
	asked, err := repourl.Parse(scheme + "://" + host + "/repository")
	return err == nil && asked.Scheme == r.URL.Scheme && asked.HostPort() == r.URL.HostPort()
}
