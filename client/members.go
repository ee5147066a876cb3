package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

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
