package auth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/oidc"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// OIDC is gitserver.OIDCConfig, which documents the fields.
type OIDC struct {
	Issuer, Audience, ClientID     string
	Scopes                         []string
	GroupsClaim                    string
	Admins                         []string
	TrustedEmailDomains            []string
	CallbackPort                   uint16
	PublishedSecret                string
	CockpitClientID, CockpitSecret string
}

// Check says what is wrong with the settings, without contacting the provider.
func (o OIDC) Check() error {
	if o.Issuer == "" {
		if cmp.Or(o.Audience, o.ClientID, o.GroupsClaim, o.PublishedSecret, o.CockpitClientID, o.CockpitSecret) != "" ||
			len(o.Scopes)+len(o.Admins)+len(o.TrustedEmailDomains) > 0 || o.CallbackPort != 0 {
			return refusal.Failure("OIDC is set up without an issuer").
				Fix("add --oidc-issuer, or leave the other --oidc settings out")
		}
		return nil
	}
	if !isIssuerURL(o.Issuer) {
		// It is not quoted, since it may hold a password.
		return refusal.Failure("the OIDC issuer is not a plain https URL").
			Fix("give --oidc-issuer as the iss of its tokens, such as https://id.example.com; http is for loopback only")
	}
	if o.Audience == "" && o.ClientID == "" {
		return refusal.Failure("OIDC has no audience, so a JWT for any other service would open this one").
			Fix("add --oidc-client-id, --oidc-audience or both")
	}
	for _, admin := range o.Admins {
		kind, value, tagged := strings.Cut(admin, ":")
		if tagged && (value == "" || kind != "sub" && kind != "group") || !tagged && !strings.Contains(admin, "@") {
			return refusal.Failure("the OIDC admin %q names nobody", admin).
				Fix("give --oidc-admin as an email address, sub:SUBJECT or group:NAME")
		}
	}
	for _, domain := range o.TrustedEmailDomains {
		if !domainName.MatchString(domain) {
			return refusal.Failure("the trusted email domain %q is not a domain's name", domain).
				Fix("give --oidc-trust-email-domain as what follows the @, such as example.com, once for each domain and subdomain")
		}
	}
	return o.checkSecrets()
}

var domainName = regexp.MustCompile(`^[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*$`)

func (o OIDC) checkSecrets() error {
	switch {
	case o.PublishedSecret != "" && o.ClientID == "":
		return refusal.Failure("GITSHELF_OIDC_PUBLISHED_SECRET belongs to no client").Fix("add --oidc-client-id, or unset it")
	case o.CockpitSecret != "" && o.CockpitClientID == "":
		return refusal.Failure("GITSHELF_OIDC_COCKPIT_SECRET belongs to no client").Fix("add --oidc-cockpit-client-id, or unset it")
	case o.CockpitSecret != "" && strings.TrimSpace(o.CockpitSecret) == strings.TrimSpace(o.PublishedSecret):
		return refusal.Failure("the cockpit's client secret is also GITSHELF_OIDC_PUBLISHED_SECRET, which the server tells to anyone").
			Fix("register a second client for gitshelf login, and publish only that one's secret, if it has any")
	}
	return nil
}

func (o OIDC) cockpitClient() oidc.Client {
	if o.CockpitClientID != "" {
		return oidc.Client{ID: o.CockpitClientID, Secret: strings.TrimSpace(o.CockpitSecret)}
	}
	return oidc.Client{ID: o.ClientID, Secret: strings.TrimSpace(o.PublishedSecret)}
}

// OffersBrowserLogin reports whether [Authority.BeginLogin] has a client to sign in with.
func (a *Authority) OffersBrowserLogin() bool { return a.oidc.cockpitClient().ID != "" }

func (o OIDC) newIssuer(roots *x509.CertPool, now func() time.Time) *oidc.Issuer {
	return oidc.New(oidc.Config{
		URL: o.Issuer, GroupsClaim: cmp.Or(o.GroupsClaim, "groups"), Now: now,
		Client: o.cockpitClient(), TrustedEmailDomains: o.TrustedEmailDomains,
		Audiences: slices.DeleteFunc([]string{o.Audience, o.ClientID}, func(audience string) bool { return audience == "" }),
		Transport: providerTransport(roots),
	})
}

func isIssuerURL(issuer string) bool {
	u, err := url.Parse(issuer)
	return err == nil && oidc.IsSafe(u) && u.User == nil && !strings.ContainsAny(issuer, "?#")
}

// providerTransport keeps no connection, since fetches are rare.
func providerTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
}

// LoginInfo says how to sign in.
func (a *Authority) LoginInfo() gitshelf.LoginInfo {
	info := gitshelf.LoginInfo{
		Issuer: a.oidc.Issuer, ClientID: a.oidc.ClientID, Audience: cmp.Or(a.oidc.Audience, a.oidc.ClientID),
		Scopes: a.oidc.Scopes, ExactScopes: len(a.oidc.Scopes) > 0,
		ClientSecret: strings.TrimSpace(a.oidc.PublishedSecret), CallbackPort: a.oidc.CallbackPort,
	}
	if info.Issuer != "" && len(info.Scopes) == 0 {
		info.Scopes = []string{"openid", "profile", "email", "offline_access"}
	}
	return info
}

// IsAdmin reports whether an admin, or [OIDC.Admins], made the person one.
func (a *Authority) IsAdmin(account gitshelf.Account) bool {
	named := func(admin string) bool {
		switch kind, value, tagged := strings.Cut(admin, ":"); {
		case !tagged:
			return account.EmailVerified && journal.EmailKey(admin) == journal.EmailKey(account.Email)
		case kind == "sub":
			return value == account.Subject
		default:
			return slices.Contains(account.Groups, value)
		}
	}
	return account.RemovedAt.IsZero() && (account.Admin || account.Issuer == a.oidc.Issuer && slices.ContainsFunc(a.oidc.Admins, named))
}
