package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// quietLapse is how long after its expiry a grant is renewed without an event.
// Later, the journal says who brought it back.
const quietLapse = time.Hour

// RenewToken extends a grant and returns a new secret for it. Earlier secrets
// keep their own expiry, and revoking the grant stops them all. The caller
// becomes the grant's issuer, which is how a service token is rotated.
func (s *Service) RenewToken(ctx context.Context, call Call, name, id string, ttl time.Duration) (gitshelf.IssuedToken, error) {
	project, err := s.open(ctx, call, name, auth.ManageDemands)
	if err == nil {
		err = checkTokenTTL(cmp.Or(ttl, gitshelf.DefaultTokenTTL))
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	stored, err := s.findToken(ctx, project, id)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if err := s.checkMayIssue(ctx, call, project); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	stored.IssuedBy = call.Actor
	token := stored
	lapsed := s.now().Sub(token.ExpiresAt) > quietLapse
	if token.ExpiresAt, err = expiry(call, s.now(), ttl.Truncate(time.Millisecond), gitshelf.DefaultTokenTTL); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if token.KeyID, err = s.config.Authority.CurrentKeyID(ctx); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if err := s.checkStanding(ctx, token); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	switch {
	case lapsed:
		err = s.revive(ctx, call, project, token)
	case stored.ExpiresAt.After(token.ExpiresAt):
		// An earlier secret outlasts this one, so only the issuer changes.
		err = s.journal.ExtendToken(ctx, stored)
	default:
		err = s.journal.ExtendToken(ctx, token)
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	secret, err := s.config.Authority.Sign(ctx, token)
	return gitshelf.IssuedToken{ID: token.ID, Token: secret, ExpiresAt: token.ExpiresAt}, err
}

// checkStanding refuses a grant that was withdrawn. That is a conflict, as a
// 401 would be taken to be about the caller's own token.
func (s *Service) checkStanding(ctx context.Context, token journal.Token) error {
	err := s.config.Authority.CheckGrant(ctx, token)
	if withdrawn, ok := errors.AsType[*gitshelf.Error](err); ok {
		return refusal.New(gitshelf.ErrConflict, "token %s cannot be renewed: %s", token.ID, withdrawn.Message).Fix("%s", withdrawn.Fix)
	}
	return err
}

func (s *Service) revive(ctx context.Context, call Call, project journal.Project, token journal.Token) error {
	_, err := s.commit(ctx, write{call: call, action: auth.ManageDemands, project: project, decide: func(a *attempt) error {
		a.Tokens = append(a.Tokens, token)
		a.Emit(gitshelf.Event{Type: gitshelf.EventTokenRevived, Grant: &token.Token})
		return s.checkStanding(ctx, token)
	}})
	return err
}
