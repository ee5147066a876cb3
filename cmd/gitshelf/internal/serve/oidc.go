package serve

import "github.com/spf13/pflag"

func (s *settings) oidcFlags(flags *pflag.FlagSet) {
	oidc := &s.server.OIDC
	flags.StringVar(&oidc.Issuer, "oidc-issuer", "", "`URL` of the identity provider whose JWTs stand for people")
	flags.StringVar(&oidc.ClientID, "oidc-client-id", "", "`id` of the public client that gitshelf login uses; its ID tokens are accepted")
	flags.StringVar(&oidc.Audience, "oidc-audience", "", "also accept JWTs for this `audience`")
	flags.StringSliceVar(&oidc.Scopes, "oidc-scope", nil, "`scope` that a login asks for; repeatable (default openid,profile,email,offline_access)")
	flags.StringVar(&oidc.GroupsClaim, "oidc-groups-claim", "", "`claim` that lists a person's groups (default groups)")
	flags.StringSliceVar(&oidc.Admins, "oidc-admin", nil, "make `who` an admin: a verified email, sub:SUBJECT or group:NAME; repeatable")
}
