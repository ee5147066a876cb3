// Package credential is the git credential helper that hands a token file to
// one server, and the rules for tokens and server URLs that its callers share.
// It is linked into the sandbox's helper, so it stays clear of net/http.
package credential

import (
	"cmp"
	"errors"
	"flag"
	"io"
	"os"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// The variables that name the server and the token file.
const (
	URLVariable       = "GITSHELF_URL"
	TokenFileVariable = "GITSHELF_TOKEN_FILE"
)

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
