package auth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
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
	Issuer, Audience, ClientID string
	Scopes                     []string
	GroupsClaim                string
	Admins                     []string
}

// Check says what is wrong with the settings, without contacting the provider.
func (o OIDC) Check() error {
	if o.Issuer == "" {
		if o.Audience != "" || o.ClientID != "" || o.GroupsClaim != "" || len(o.Scopes)+len(o.Admins) > 0 {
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
	return nil
}

func (o OIDC) newIssuer(roots *x509.CertPool, now func() time.Time) *oidc.Issuer {
	return oidc.New(oidc.Config{
		URL: o.Issuer, GroupsClaim: cmp.Or(o.GroupsClaim, "groups"), Now: now,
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
	info := gitshelf.LoginInfo{Issuer: a.oidc.Issuer, ClientID: a.oidc.ClientID, Audience: cmp.Or(a.oidc.Audience, a.oidc.ClientID), Scopes: a.oidc.Scopes}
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
