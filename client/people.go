package client

import (
	"context"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Me names the caller wherever a method takes a person. Otherwise a person is
// an account id or an email address.
const Me = "me"

// LoginInfo says how to sign in to the server. It needs no token.
func (c *Client) LoginInfo(ctx context.Context) (gitshelf.LoginInfo, error) {
	return call[gitshelf.LoginInfo](ctx, c, to(routes.LoginInfo))
}

// ConfirmEmail has the server ask the identity provider whether the caller's address
// is verified. accessToken is the one that came with the client's JWT.
func (c *Client) ConfirmEmail(ctx context.Context, accessToken string) (gitshelf.Identity, error) {
	return call[gitshelf.Identity](ctx, c, to(routes.ConfirmEmail).with(wire.EmailProof{AccessToken: accessToken}))
}

// AddPerson adds a person, or restores the removed one with that email.
func (c *Client) AddPerson(ctx context.Context, request gitshelf.AccountRequest) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, to(routes.AddPerson).with(request))
}

// Person returns one person.
func (c *Client) Person(ctx context.Context, person string) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, to(routes.GetPerson, person))
}

// ListPeople returns the people who are not removed, oldest first.
func (c *Client) ListPeople(ctx context.Context) ([]gitshelf.Account, error) {
	return c.listPeople(ctx, nil)
}

// ListRemovedPeople returns the people who can be restored.
func (c *Client) ListRemovedPeople(ctx context.Context) ([]gitshelf.Account, error) {
	return c.listPeople(ctx, query{"removed": "true"})
}

func (c *Client) listPeople(ctx context.Context, filter query) ([]gitshelf.Account, error) {
	return list(ctx, c, to(routes.ListPeople).where(filter),
		func(page wire.AccountList) ([]gitshelf.Account, string) { return page.People, page.Next })
}

// SetAdmin sets whether a person administers the whole server.
func (c *Client) SetAdmin(ctx context.Context, person string, admin bool) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, to(routes.UpdatePerson, person).with(wire.AccountSettings{Admin: admin}))
}

// RemovePerson ends a person's access, and that of the demand tokens that they
// issued or that are in their name. [Client.ListServiceTokensMadeBy] lists what stays.
func (c *Client) RemovePerson(ctx context.Context, person string) error {
	return c.remove(ctx, to(routes.RemovePerson, person))
}

// RestorePerson lets a removed person back in.
func (c *Client) RestorePerson(ctx context.Context, person string) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, to(routes.RestorePerson, person))
}

// AddKey registers key, one line as in authorized_keys, for SSH. An empty name
// takes the key's comment.
func (c *Client) AddKey(ctx context.Context, person, name, key string) (gitshelf.PublicKey, error) {
	return call[gitshelf.PublicKey](ctx, c, to(routes.AddKey, person).with(wire.KeyRequest{Name: name, Key: key}))
}

// ListKeys returns a person's SSH keys, oldest first.
func (c *Client) ListKeys(ctx context.Context, person string) ([]gitshelf.PublicKey, error) {
	return list(ctx, c, to(routes.ListKeys, person),
		func(page wire.KeyList) ([]gitshelf.PublicKey, string) { return page.Keys, "" })
}

// RemoveKey stops the SSH key with this id.
func (c *Client) RemoveKey(ctx context.Context, person, id string) error {
	return c.remove(ctx, to(routes.RemoveKey, person, id))
}

// ListAuditEvents returns the writes that belong to no project, from the one
// after the sequence number after.
func (c *Client) ListAuditEvents(ctx context.Context, after int64) ([]gitshelf.AuditEvent, error) {
	return list(ctx, c, to(routes.ListAuditEvents).where(query{"after": number(after)}),
		func(page wire.AuditList) ([]gitshelf.AuditEvent, string) { return page.Events, page.Next })
}

// Grantee is who a membership is for. Set exactly one field.
type Grantee struct {
	// Person is an account id, an email address or [Me].
	Person string
	// Group is a value of the issuer's groups claim.
	Group string
}

// SetMember gives who this access to scope, which is "org" or "org/name", in
// place of any that they had there.
func (c *Client) SetMember(ctx context.Context, scope string, who Grantee, access gitshelf.Access) (gitshelf.Member, error) {
	return call[gitshelf.Member](ctx, c, toScope(routes.SetMember, scope).with(wire.MemberRequest{Person: who.Person, Group: who.Group, Access: access}))
}

// ListMembers returns the members of scope itself: groups, then people.
func (c *Client) ListMembers(ctx context.Context, scope string) ([]gitshelf.Member, error) {
	return list(ctx, c, toScope(routes.ListMembers, scope), func(page wire.MemberList) ([]gitshelf.Member, string) { return page.Members, "" })
}

// RemoveMember takes back what [Client.SetMember] gave.
func (c *Client) RemoveMember(ctx context.Context, scope string, who Grantee) error {
	return c.remove(ctx, toScope(routes.RemoveMember, scope).where(query{"person": who.Person, "group": who.Group}))
}

// CreateCockpitLink returns a link that signs a browser in as the caller, who
// must be a person or the admin.
func (c *Client) CreateCockpitLink(ctx context.Context) (gitshelf.CockpitLink, error) {
	link, err := call[gitshelf.CockpitLink](ctx, c, to(routes.CreateCockpitLink))
	if strings.HasPrefix(link.URL, "/") {
		link.URL = c.url + link.URL
	}
	return link, err
}
