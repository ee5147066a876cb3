package demands

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A demand token is backed by the credential that last minted or renewed it,
// and by the person in whose name it is. Every request checks both, so a token
// is refused on every replica as soon as it loses either. This file then revokes
// it, so that there is an event, and so that restoring the right does not bring
// the token back.

// backingInterval is how soon a token is revoked if no request to this server
// took its backing, as when a JWT lacks a group, or if a crash came between.
const backingInterval = time.Minute

// checkMayIssue refuses to make a token that would be without backing at once.
func (s *Service) checkMayIssue(ctx context.Context, call access.Call, project journal.Project) error {
	may, err := s.Authority.MayIssue(ctx, call.Actor, project)
	if err != nil || may {
		return err
	}
	return refusal.New(gitshelf.ErrForbidden, "your latest sign-in does not let you mint tokens for %s", project.Name).
		Fix("sign in again with gitshelf login URL; if that does not help, ask one of its admins for access")
}

// RevokeUnbacked follows a change that may have taken away a right to mint. The
// change has taken effect whether or not this succeeds, so a failure is only logged.
func (s *Service) RevokeUnbacked(ctx context.Context) {
	tokens, err := s.Journal.LiveTokens(ctx, s.Now())
	byProject := map[string][]journal.Token{}
	for _, token := range tokens {
		byProject[token.ProjectUID] = append(byProject[token.ProjectUID], token)
	}
	for uid, live := range byProject {
		err = errors.Join(err, s.revokeUnbackedIn(ctx, uid, live))
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("could not record that some demand tokens have ended; will retry", "cause", err)
	}
}

func (s *Service) revokeUnbackedIn(ctx context.Context, uid string, live []journal.Token) error {
	project, err := s.Journal.Project(ctx, uid)
	if err != nil {
		return err
	}
	// Most often there are none, and then no push has to wait.
	if found, err := s.unbacked(ctx, project, live); err != nil || len(found) == 0 {
		return err
	}
	_, err = s.Writes.Commit(ctx, write.Request{Project: project, Urgent: true, OnDeleted: true, Decide: func(a *write.Attempt) error {
		live, err := s.Journal.Tokens(ctx, uid, journal.TokenQuery{LiveAt: a.Now})
		if err != nil {
			return err
		}
		ended, err := s.unbacked(ctx, a.Project, live)
		for _, token := range ended {
			revokeGrant(a, token)
		}
		return err
	}})
	return err
}

func (s *Service) unbacked(ctx context.Context, project journal.Project, tokens []journal.Token) ([]journal.Token, error) {
	type backing struct {
		issuer    gitshelf.Actor
		person    gitshelf.Person
		accounts  string
		namespace string
	}
	sound := map[backing]bool{}
	var found []journal.Token
	for _, token := range tokens {
		// A platform's many tokens have few backings. Tokens come oldest first,
		// and a removal that spared an older one spares a newer one too.
		key := backing{token.IssuedBy, token.Person, strings.Join(token.Accounts, " "), token.Pod.Namespace}
		if sound[key] {
			continue
		}
		err := s.Authority.CheckBacking(ctx, token, project)
		sound[key] = err == nil
		if errors.Is(err, gitshelf.ErrUnauthenticated) {
			found = append(found, token)
		} else if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// WatchBacking revokes the tokens that lose their backing unnoticed, until ctx ends.
func (s *Service) WatchBacking(ctx context.Context) {
	for timing.Sleep(ctx, backingInterval) == nil {
		s.RevokeUnbacked(ctx)
	}
}
