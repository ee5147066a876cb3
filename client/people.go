package client

import (
	"context"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// Me names the caller wherever a method takes a person. Otherwise a person is
// an account id or an email address.
const Me = "me"

func personRoute(person string) route {
	if credential.LooksLikeToken(person) && !strings.Contains(person, "@") {
		return route{err: refusal.Invalid("that is a token, not a person").Fix("name the person by their email address or id")}
	}
	return root.at("people").at(person)
}

// LoginInfo says how to sign in to the server. It needs no token.
func (c *Client) LoginInfo(ctx context.Context) (gitshelf.LoginInfo, error) {
	return call[gitshelf.LoginInfo](ctx, c, get(root.at("login"), nil))
}

// AddPerson adds a person, or restores the removed one with that email.
func (c *Client) AddPerson(ctx context.Context, request gitshelf.AccountRequest) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, post(root.at("people"), "").with(request))
}

// Person returns one person.
func (c *Client) Person(ctx context.Context, person string) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, get(personRoute(person), nil))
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
	return list(ctx, c, root.at("people"), filter,
		func(page wire.AccountList) ([]gitshelf.Account, string) { return page.People, page.Next })
}

// SetAdmin sets whether a person administers the whole server.
func (c *Client) SetAdmin(ctx context.Context, person string, admin bool) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, patch(personRoute(person)).with(wire.AccountSettings{Admin: admin}))
}

// RemovePerson ends a person's access, and that of the demand tokens that they
// issued or that are in their name. [Client.ListServiceTokensMadeBy] lists what stays.
func (c *Client) RemovePerson(ctx context.Context, person string) error {
	return c.remove(ctx, personRoute(person), nil)
}

// RestorePerson lets a removed person back in.
func (c *Client) RestorePerson(ctx context.Context, person string) (gitshelf.Account, error) {
	return call[gitshelf.Account](ctx, c, post(personRoute(person).at("restore"), ""))
}

// AddKey registers key, one line as in authorized_keys, for SSH. An empty name
// takes the key's comment.
func (c *Client) AddKey(ctx context.Context, person, name, key string) (gitshelf.PublicKey, error) {
	return call[gitshelf.PublicKey](ctx, c, post(personRoute(person).at("keys"), "").with(wire.KeyRequest{Name: name, Key: key}))
}

// ListKeys returns a person's SSH keys, oldest first.
func (c *Client) ListKeys(ctx context.Context, person string) ([]gitshelf.PublicKey, error) {
	return list(ctx, c, personRoute(person).at("keys"), nil,
		func(page wire.KeyList) ([]gitshelf.PublicKey, string) { return page.Keys, "" })
}

// RemoveKey stops the SSH key with this id.
func (c *Client) RemoveKey(ctx context.Context, person, id string) error {
	return c.remove(ctx, personRoute(person).at("keys").at(id), nil)
}

// ListAuditEvents returns the writes that belong to no project, from the one
// after the sequence number after.
func (c *Client) ListAuditEvents(ctx context.Context, after int64) ([]gitshelf.AuditEvent, error) {
	return list(ctx, c, root.at("audit"), query{"after": number(after)},
		func(page wire.AuditList) ([]gitshelf.AuditEvent, string) { return page.Events, page.Next })
}
