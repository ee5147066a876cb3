package service

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/paths"
)

// CockpitLink returns a link that signs a browser in as the caller.
func (s *Service) CockpitLink(ctx context.Context, call Call) (gitshelf.CockpitLink, error) {
	secret, expiresAt, err := s.config.Authority.IssueLink(ctx, call.Caller, call.IdempotencyKey)
	if err != nil {
		return gitshelf.CockpitLink{}, err
	}
	return gitshelf.CockpitLink{URL: paths.URLs{Prefix: s.config.PublicURL}.SignInLink() + "#" + secret, ExpiresAt: expiresAt}, nil
}

// LoginInfo says how to sign in. Anyone may ask.
func (s *Service) LoginInfo() gitshelf.LoginInfo { return s.config.Authority.LoginInfo() }
