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
	// EmailDenied means that email_verified is there, and is not true.
	EmailDenied bool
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

func claimsOf(token *oidc.IDToken, groupsClaim string) (Claims, error) {
	var d document
	if err := token.Claims(&d); err != nil {
		return Claims{}, err
	}
	claims := Claims{
		Subject: token.Subject, Nonce: token.Nonce, IssuedAt: token.IssuedAt.UTC(), ExpiresAt: token.Expiry.UTC(), Groups: d.groups(groupsClaim),
		Name: cmp.Or(CleanName(member[string](d, "name")), CleanName(member[string](d, "preferred_username"))),
	}
	if email := member[string](d, "email"); isEmail(email) {
		claims.Email = email
		claims.EmailVerified = member[bool](d, "email_verified") || member[string](d, "email_verified") == "true"
		claims.EmailDenied = !claims.EmailVerified && d["email_verified"] != nil && string(d["email_verified"]) != "null"
	}
	switch {
	case strings.ContainsFunc(claims.Subject, unicode.IsControl):
		return Claims{}, refuse("the JWT's subject holds control characters").Fix("have the identity provider send a printable sub")
	case len(claims.Groups) > maxGroups:
		return Claims{}, refuse("the JWT names more than %d groups", maxGroups).Fix("have the identity provider send only the groups that this server uses")
	}
	return claims, nil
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
