package oidc

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
)

const (
	maxNameRunes  = 200
	maxEmailBytes = 254
	// maxGroups bounds the query for a person's memberships.
	maxGroups = 2000
)

// Claims are what a JWT says of its person, fit for a commit's header. Name
// and Email are empty when it says nothing usable.
type Claims struct {
	Subject, Name, Email string
	EmailVerified        bool
	// Nonce ties an ID token to the login that asked for it.
	Nonce string
	// EmailDenied means that the provider says that the address is not verified.
	EmailDenied bool
	// EmailAssumed means that the address is verified only because its domain is trusted.
	EmailAssumed bool
	// Groups are sorted.
	Groups              []string
	IssuedAt, ExpiresAt time.Time
}

// document is a JSON object. A member of an unexpected type counts as absent.
type document map[string]json.RawMessage

func member[T any](d document, name string) (value T) {
	if json.Unmarshal(d[name], &value) != nil {
		return *new(T)
	}
	return value
}

func (i *Issuer) claimsOf(token *oidc.IDToken) (Claims, error) {
	groupsClaim := i.config.GroupsClaim
	var d document
	if err := token.Claims(&d); err != nil {
		return Claims{}, err
	}
	claims := Claims{
		Subject: token.Subject, Nonce: token.Nonce, IssuedAt: token.IssuedAt.UTC(), ExpiresAt: token.Expiry.UTC(), Groups: d.groups(groupsClaim),
		Name: cmp.Or(CleanName(member[string](d, "name")), CleanName(member[string](d, "preferred_username"))),
	}
	claims.takeEmail(d, i.config.TrustedEmailDomains)
	switch {
	case strings.ContainsFunc(claims.Subject, unicode.IsControl):
		return Claims{}, refuse("the JWT's subject holds control characters").Fix("have the identity provider send a printable sub")
	case len(claims.Groups) > maxGroups:
		return Claims{}, refuse("the JWT names more than %d groups", maxGroups).Fix("have the identity provider send only the groups that this server uses")
	case len(claims.Groups) == 0 && d.withholds(groupsClaim):
		// To take that for no groups would end the access of the person's tokens and keys too, without a word.
		return Claims{}, refuse("the identity provider left the groups out of the JWT, as it does for a person in too many").
			Fix("have its admin send only the groups that are assigned to this application, and then %s", signInAgain)
	}
	return claims, nil
}

// verdictClaims say whether the address is verified, and the first that is there decides.
// Entra ID has only the second, which means that the owner of its domain vouches for it.
var verdictClaims = []string{"email_verified", "xms_edov"}

// takeEmail reads the address in a JWT or in userinfo, if there is one.
func (c *Claims) takeEmail(d document, trustedDomains []string) {
	email := member[string](d, "email")
	if !isEmail(email) {
		return
	}
	c.Email = email
	for _, name := range verdictClaims {
		if d[name] != nil && string(d[name]) != "null" {
			c.EmailVerified = member[bool](d, name) || member[string](d, name) == "true"
			c.EmailDenied = !c.EmailVerified
			return
		}
	}
	c.EmailAssumed = InDomains(email, trustedDomains)
	c.EmailVerified = c.EmailAssumed
}

// InDomains reports whether an address is in exactly one of the domains, and not below it.
func InDomains(email string, domains []string) bool {
	_, own, _ := strings.Cut(email, "@")
	// EqualFold alone would take the Kelvin sign for a k, which is longer.
	return slices.ContainsFunc(domains, func(domain string) bool { return len(domain) == len(own) && strings.EqualFold(domain, own) })
}

// withholds reports whether the JWT only points to where a claim is. Entra ID does so above 200 groups.
func (d document) withholds(name string) bool {
	return member[document](d, "_claim_names")[name] != nil || name == "groups" && member[bool](d, "hasgroups")
}

// groups reads a list or a lone string. A name that is no claim by itself is a
// path, as in realm_access.roles.
func (d document) groups(name string) []string {
	if outer, inner, nested := strings.Cut(name, "."); nested && d[name] == nil {
		return member[document](d, outer).groups(inner)
	}
	groups := append(member[[]string](d, name), member[string](d, name))
	groups = slices.DeleteFunc(groups, func(group string) bool { return group == "" || strings.ContainsFunc(group, unicode.IsControl) })
	return slices.Compact(slices.Sorted(slices.Values(groups)))
}

// CleanName drops what a commit's header cannot carry.
func CleanName(name string) string {
	runes := []rune(strings.Join(strings.FieldsFunc(name, separates), " "))
	return strings.TrimSpace(string(runes[:min(len(runes), maxNameRunes)]))
}

func isEmail(email string) bool {
	local, domain, _ := strings.Cut(email, "@")
	return local != "" && domain != "" && len(email) <= maxEmailBytes && !strings.ContainsFunc(email, separates)
}

func separates(r rune) bool {
	return r == '<' || r == '>' || unicode.IsControl(r) || unicode.IsSpace(r)
}
