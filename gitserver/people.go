package gitserver

import (
	"github.com/gitshelf/gitshelf/auth"
)

// OIDCConfig names the platform's identity provider.
type OIDCConfig auth.OIDC

// check finds what is wrong before anything is written.
func (c OIDCConfig) check() error { return auth.OIDC(c).Check() }
