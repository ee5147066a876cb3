package people

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const linkTokenName = "sign-in link"

// MayInvite refuses a caller who may not let another person in. Whoever holds the
// link can act as that person, also in organisations that add them later, so an
// admin of one organisation must not have it.
func MayInvite(call access.Call) error {
	if auth.Authorize(call.Caller, auth.ManageServer, auth.Target{}) != nil {
		return refusal.New(gitshelf.ErrForbidden, "only an admin of the server can make another person's sign-in link").
			Fix("ask one to open this page")
	}
	return nil
}

// InvitationLink returns a link that signs a browser in as another person, once.
// It rests on a new personal token, whose value nobody sees. So the audit log says
// who made it, and revoking that token ends the link and its session.
func (s *Service) InvitationLink(ctx context.Context, call access.Call, who string) (gitshelf.CockpitLink, error) {
	if err := MayInvite(call); err != nil {
		return gitshelf.CockpitLink{}, err
	}
	holder := Holder{Person: who}
	if err := s.revokeUnusedLinks(ctx, call, holder); err != nil {
		return gitshelf.CockpitLink{}, err
	}
	issued, err := s.CreateSecret(ctx, call, holder, linkTokenName, 0)
	if err != nil {
		return gitshelf.CockpitLink{}, err
	}
	secret, expiresAt, err := s.Authority.IssueInvitation(ctx, issued.ID)
	if err != nil {
		return gitshelf.CockpitLink{}, err
	}
	return gitshelf.CockpitLink{URL: s.SignInURL + "?invited=yes#" + secret, ExpiresAt: expiresAt}, nil
}

// revokeUnusedLinks withdraws the links that a new one replaces, which may have gone astray.
func (s *Service) revokeUnusedLinks(ctx context.Context, call access.Call, holder Holder) error {
	tokens, err := s.Secrets(ctx, call, holder, false)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if token.Name != linkTokenName || !token.LastUsedAt.IsZero() {
			continue
		}
		if err := s.RevokeSecret(ctx, call, holder, token.ID); err != nil {
			return err
		}
	}
	return nil
}
