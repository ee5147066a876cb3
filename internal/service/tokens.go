package service

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// CreateToken grants a demand access to a project, and opens the demand if it is new.
func (s *Service) CreateToken(ctx context.Context, call Call, name string, request gitshelf.TokenRequest) (gitshelf.IssuedToken, error) {
	project, err := s.open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	asked := request.TTL.Truncate(time.Millisecond)
	if request, err = cleanTokenRequest(request, project.Kind); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	accounts, err := s.config.Authority.CheckPerson(ctx, request.Person)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if err := s.checkMayIssue(ctx, call, project); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	keyID, err := s.config.Authority.CurrentKeyID(ctx)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	events, err := s.commit(ctx, write{
		call: call, action: auth.ManageDemands, project: project, idempotency: idempotent(call, "token "+project.UID, request),
		decide: func(a *attempt) error {
			expiresAt, err := expiry(call, a.Now, asked, gitshelf.DefaultTokenTTL)
			if err != nil {
				return err
			}
			grant := gitshelf.Token{
				ID: newID(), Demand: request.Demand, Person: request.Person, Agent: request.Agent,
				Access: request.Access, Paths: request.Paths, CreatedAt: a.Now, ExpiresAt: expiresAt, IssuedBy: call.Actor,
			}
			a.Tokens = append(a.Tokens, journal.Token{Token: grant, ProjectUID: project.UID, KeyID: keyID, Accounts: accounts})
			a.Emit(gitshelf.Event{Type: gitshelf.EventTokenCreated, Grant: &grant})
			return s.joinDemand(ctx, a, request)
		},
	})
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	// Signing the stored row gives a repeated request the same secret.
	token, err := s.journal.Token(ctx, events[0].Grant.ID)
	if err == nil {
		err = checkOutlives(call, token.ExpiresAt)
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	secret, err := s.config.Authority.Sign(ctx, token)
	return gitshelf.IssuedToken{ID: token.ID, Token: secret, ExpiresAt: token.ExpiresAt}, err
}

func cleanTokenRequest(request gitshelf.TokenRequest, kind gitshelf.Kind) (_ gitshelf.TokenRequest, err error) {
	request.IdempotencyKey, request.Agent = "", strings.TrimSpace(request.Agent)
	request.TTL = cmp.Or(request.TTL, gitshelf.DefaultTokenTTL).Truncate(time.Millisecond)
	if request.Access != gitshelf.AccessRead && request.Access != gitshelf.AccessWrite {
		return request, refusal.Invalid("%.50q is no access that a token can have", request.Access).Fix("give access as read or write")
	}
	if err := checkTokenTTL(request.TTL); err != nil {
		return request, err
	}
	request.Person, err = cleanPerson(request.Person)
	return request, cmp.Or(checkDemandID(request.Demand), err, checkLabel("agent", request.Agent), checkTokenPaths(request.Paths, kind))
}

// Tokens lists a project's live tokens, or all of them.
func (s *Service) Tokens(ctx context.Context, call Call, name, demand string, all bool, page Page) ([]gitshelf.Token, string, error) {
	project, err := s.open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return nil, "", err
	}
	query := journal.TokenQuery{Demand: demand, After: page.After}
	if !all {
		query.LiveAt = s.now()
	}
	return listPage(page, func(limit int) ([]journal.Token, error) {
		query.Limit = limit
		return s.journal.Tokens(ctx, project.UID, query)
	}, func(row journal.Token) (gitshelf.Token, string) { return row.Token, row.ID })
}

// RevokeToken stops a token. Revoking it again changes nothing.
func (s *Service) RevokeToken(ctx context.Context, call Call, name, id string) error {
	project, err := s.open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return err
	}
	_, err = s.commit(ctx, write{call: call, action: auth.ManageDemands, project: project, urgent: true, decide: func(a *attempt) error {
		token, err := s.findToken(ctx, project, id)
		if err == nil && token.RevokedAt.IsZero() {
			revokeGrant(a, token)
		}
		return err
	}})
	return err
}

func revokeGrant(a *attempt, token journal.Token) {
	token.RevokedAt = a.Now
	a.Tokens = append(a.Tokens, token)
	a.Emit(gitshelf.Event{Type: gitshelf.EventTokenRevoked, Grant: &token.Token})
}

func (s *Service) findToken(ctx context.Context, project journal.Project, id string) (journal.Token, error) {
	token, err := s.journal.Token(ctx, id)
	if errors.Is(err, journal.ErrNotFound) || err == nil && token.ProjectUID != project.UID {
		// The id is not repeated, as someone may have given the secret.
		return journal.Token{}, refusal.New(gitshelf.ErrNotFound, "%s has no token with that id", project.Name).
			Fix("give the token's id, not its secret; find it with: gitshelf token list %s", project.Name)
	}
	return token, err
}
