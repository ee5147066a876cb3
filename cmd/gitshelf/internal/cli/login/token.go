package login

import (
	"context"
	"errors"
	"io"
	"net/url"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// refreshPause is the time between attempts at an issuer that fails.
const refreshPause = time.Minute

// Token returns a token for server, refreshed if that is due. Many issuers end a
// login whose refresh token is spent twice, so one process refreshes while the
// others wait, and then take its result.
func (s Store) Token(ctx context.Context, server *url.URL) (string, error) {
	logins, err := s.Read()
	if err != nil {
		return "", err
	}
	seen, ok := logins.Find(server)
	if !ok {
		return "", NotLoggedIn(server)
	}
	if !seen.Doubted && !reached(seen.RefreshAt) {
		return seen.Token, nil
	}
	var token string
	var failure error
	err = s.changeOne(ctx, server, func(logins Logins, i int) Logins {
		login := &logins[i]
		if login.Token == seen.Token || login.Doubted {
			// Saved even after a failure, which may have rotated the refresh token.
			failure = login.renew(ctx)
		}
		token = login.Token
		return logins
	})
	if err = errors.Join(err, failure); err != nil {
		return "", err
	}
	return token, nil
}

func reached(moment time.Time) bool { return !moment.IsZero() && !time.Now().Before(moment) }

func (l *Login) renew(ctx context.Context) error {
	if l.Doubted {
		return l.settleDoubt(ctx)
	}
	if !reached(l.RefreshAt) {
		return nil
	}
	switch err := l.refresh(ctx); {
	case err != nil && reached(l.ExpiresAt):
		return l.expired(err)
	case err != nil:
		// The old token serves on, and the next command need not wait for the issuer too.
		l.RefreshAt = time.Now().Add(min(refreshPause, time.Until(l.ExpiresAt)))
	}
	return nil
}

// settleDoubt hands out only a token that the server takes: given one that it
// refuses, git-lfs would ask again without end.
func (l *Login) settleDoubt(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lockPatience/2)
	defer cancel()
	_, err := l.Identify(ctx)
	if errors.Is(err, gitshelf.ErrUnauthenticated) && l.Grant.RefreshToken != "" {
		if err := l.refresh(ctx); err != nil {
			return l.expired(err)
		}
		_, err = l.Identify(ctx)
	}
	l.Doubted = err != nil
	return Explain(err, l.Address())
}

func (l *Login) expired(cause error) error {
	draft := refusal.New(gitshelf.ErrUnauthenticated, "your login to %s could not be refreshed: %v", l.Server, cause)
	if _, unreachable := errors.AsType[*url.Error](cause); unreachable {
		return draft.Fix("try again once the issuer answers, or run %s", Command(l.Address()))
	}
	return draft.Fix("run %s", Command(l.Address()))
}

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
