package auth

import (
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestOIDC_Check_refusals(t *testing.T) {
	const issuer, secret = "https://id.example.com", "s3cr3t"
	for fix, settings := range map[string]OIDC{
		"add --oidc-issuer":            {CockpitSecret: secret},
		"what follows the @":           {Issuer: issuer, ClientID: "cli", TrustedEmailDomains: []string{"*.example.com"}},
		"add --oidc-client-id":         {Issuer: issuer, Audience: "api", PublishedSecret: secret},
		"add --oidc-cockpit-client-id": {Issuer: issuer, ClientID: "cli", CockpitSecret: secret},
		"register a second client":     {Issuer: issuer, ClientID: "cli", CockpitClientID: "web", CockpitSecret: secret, PublishedSecret: secret + "\n"},
	} {
		refused := fmt.Sprint(settings.Check())
		expect.Contains(t, refused, fix)
		expect.Lacks(t, refused, secret)
	}
}
