// Package credential is the git credential helper that hands a token file to
// one server, and the rules for tokens and server URLs that its callers share.
// It is linked into the sandbox's helper, so it stays clear of net/http.
package credential

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// The variables that name the server and the token file.
const (
	URLVariable       = "GITSHELF_URL"
	TokenFileVariable = "GITSHELF_TOKEN_FILE"
)

// AgentVariable names the agent thread that a process belongs to.
const AgentVariable = "GITSHELF_AGENT"

// DefaultTokenFile is where a container has its token.
const DefaultTokenFile = "/var/run/gitshelf/token"

// Usage is the helper's command line.
const Usage = "credential [--url URL] [--token-file FILE] get|store|erase"

// RenewFix says how to fill a token file.
const RenewFix = "write a token to it with: gitshelf token create ORG/NAME --demand DEMAND --out FILE"

// Run answers one call from git; see gitcredentials(7). It returns
// flag.ErrHelp when args ask for help.
func Run(args []string, stdin io.Reader, stdout io.Writer) error {
	flags := flag.NewFlagSet("credential", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	rawURL := flags.String("url", os.Getenv(URLVariable), "")
	tokenFile := flags.String("token-file", cmp.Or(os.Getenv(TokenFileVariable), DefaultTokenFile), "")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return err
	case err != nil:
		return refusal.Invalid("%s", err.Error()).Fix("run it as: %s", Usage)
	case flags.NArg() != 1:
		return refusal.Invalid("the credential helper takes one action").Fix("run it as: %s", Usage)
	}
	// Git asks helpers to ignore actions that they do not know.
	if flags.Arg(0) != "get" {
		_, err := io.Copy(io.Discard, stdin)
		return err
	}
	return get(*rawURL, *tokenFile, stdin, stdout)
}

func get(rawURL, tokenFile string, stdin io.Reader, stdout io.Writer) error {
	const urlFix = "pass --url https://HOST[:PORT] or set " + URLVariable
	if rawURL == "" {
		return refusal.Invalid("the credential helper does not know its server").Fix("%s", urlFix)
	}
	server, err := ParseServerURL(rawURL)
	if err != nil {
		return refusal.Invalid("%s", err.Error()).Fix("%s", urlFix)
	}
	request, err := ReadRequest(stdin)
	if err != nil || !SameServer(server, &request.Server) {
		return err
	}
	token, err := ReadToken(tokenFile)
	if err != nil {
		err = &gitshelf.Error{Code: gitshelf.ErrUnauthenticated, Message: err.Error(), Fix: RenewFix}
	}
	return Reply(stdout, token, err)
}

// Request is what git tells a helper.
type Request struct {
	// Server has the scheme and host that the password is for.
	Server url.URL
	// Password comes with store and erase.
	Password string
}

// ReadRequest reads git's side of one call.
func ReadRequest(stdin io.Reader) (Request, error) {
	var request Request
	lines := bufio.NewScanner(stdin)
	for lines.Scan() && lines.Text() != "" {
		switch key, value, _ := strings.Cut(lines.Text(), "="); key {
		case "protocol":
			request.Server.Scheme = lowerASCII(value)
		case "host":
			request.Server.Host = value
		case "password":
			request.Password = value
		}
	}
	if err := lines.Err(); err != nil {
		return Request{}, fmt.Errorf("read git's request: %w", err)
	}
	return request, nil
}

// Reply gives git the token. Given a failure instead, it returns that and stops
// git, which would go on to prompt, and so hang an agent.
func Reply(stdout io.Writer, token string, failure error) error {
	if failure != nil {
		fmt.Fprintln(stdout, "quit=1")
		return failure
	}
	_, err := fmt.Fprintf(stdout, "username=%s\npassword=%s\n", wire.UserName(os.Getenv(AgentVariable)), token)
	return err
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// ParseServerURL checks a server's address and drops its trailing slashes. Its
// errors never repeat the input, which may hold a secret.
func ParseServerURL(raw string) (*url.URL, error) {
	server, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case strings.Contains(raw, "@"):
		return nil, errors.New("the server URL holds a user name or password")
	case err != nil || defaultPorts[server.Scheme] == "" || server.Hostname() == "":
		return nil, errors.New("the server URL is not of the form http[s]://HOST[:PORT]")
	case strings.ContainsAny(raw, "?#"):
		return nil, errors.New("the server URL holds a query or fragment")
	}
	server.Path = strings.TrimRight(server.Path, "/")
	server.RawPath = strings.TrimRight(server.RawPath, "/")
	return server, nil
}

// SameServer reports whether two URLs have one scheme, host and port.
func SameServer(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && lowerASCII(a.Hostname()) == lowerASCII(b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	return cmp.Or(u.Port(), defaultPorts[u.Scheme])
}

// lowerASCII leaves other scripts alone: Unicode folding equates names that
// are different hosts.
func lowerASCII(host string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, host)
}
