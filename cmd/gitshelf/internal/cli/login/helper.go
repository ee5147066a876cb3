package login

import (
	"context"
	"io"
	"net/url"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// HelperCommand is the gitshelf command that git runs for a login.
const HelperCommand = "login-credential"

// Answer answers one call from git, for server alone; see gitcredentials(7).
func (s Store) Answer(ctx context.Context, server *url.URL, action string, stdin io.Reader, stdout io.Writer) error {
	request, err := credential.ReadRequest(stdin)
	if err != nil || !credential.SameServer(server, &request.Server) {
		return err
	}
	switch action {
	case "get":
		token, err := s.Token(ctx, server)
		return credential.Reply(stdout, token, err)
	case "erase":
		return s.doubt(ctx, server, request.Password)
	}
	return nil
}

// doubt looks into a token that the server refused to git, and says what to do.
// The login stays: a refresh may mend it, or a proxy may have been at fault.
func (s Store) doubt(ctx context.Context, server *url.URL, token string) error {
	ours := false
	err := s.changeOne(ctx, server, func(logins Logins, i int) Logins {
		ours = logins[i].Token == token
		if ours {
			logins[i].Doubted = true
		}
		return logins
	})
	if err != nil || !ours {
		return err
	}
	if _, err := s.Token(ctx, server); err != nil {
		return err
	}
	return refusal.New(gitshelf.ErrUnauthenticated, "%s refused your login, but takes it now", server).Fix("run the git command again")
}
