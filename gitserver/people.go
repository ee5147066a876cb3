package gitserver

import (
	"context"

	"github.com/gitshelf/gitshelf/auth"
)

// OIDCConfig names the platform's identity provider.
type OIDCConfig auth.OIDC

// check finds what is wrong before anything is written.
func (c OIDCConfig) check() error { return auth.OIDC(c).Check() }

func (s *Server) newAuthority(ctx context.Context, config Config, data *dataFolder) (*auth.Authority, error) {
	sealer, err := data.sealer(ctx, config.MasterKey, s.journal)
	if err != nil {
		return nil, err
	}
	roots, err := config.rootCAs()
	if err != nil {
		return nil, err
	}
	return auth.NewAuthority(ctx, auth.Config{
		Journal: s.journal, Sealer: sealer, AdminToken: config.AdminToken, OIDC: auth.OIDC(config.OIDC), RootCAs: roots,
	})
}
