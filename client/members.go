package client

import (
	"context"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Grantee is who a membership is for. Set exactly one field.
type Grantee struct {
	// Person is an account id, an email address or [Me].
	Person string
	// Group is a value of the issuer's groups claim.
	Group string
}

func orgRoute(org string) route {
	if !isSegment(org) || strings.Contains(org, "/") {
		return route{err: refusal.New(gitshelf.ErrNotFound, "there is no organisation %q", org).
			Fix("name it by the part before the slash in its projects' names, such as acme")}
	}
	return root.at("orgs").at(org)
}

func membersRoute(scope string) route {
	if strings.Contains(scope, "/") {
		return projectRoute(scope).at("members")
	}
	return orgRoute(scope).at("members")
}

// SetMember gives who this access to scope, which is "org" or "org/name", in
// place of any that they had there.
func (c *Client) SetMember(ctx context.Context, scope string, who Grantee, access gitshelf.Access) (gitshelf.Member, error) {
	return call[gitshelf.Member](ctx, c, put(membersRoute(scope)).with(wire.MemberRequest{Person: who.Person, Group: who.Group, Access: access}))
}

// ListMembers returns the members of scope itself: groups, then people.
func (c *Client) ListMembers(ctx context.Context, scope string) ([]gitshelf.Member, error) {
	return list(ctx, c, membersRoute(scope), nil, func(page wire.MemberList) ([]gitshelf.Member, string) { return page.Members, "" })
}

// RemoveMember takes back what [Client.SetMember] gave.
func (c *Client) RemoveMember(ctx context.Context, scope string, who Grantee) error {
	return c.remove(ctx, membersRoute(scope), query{"person": who.Person, "group": who.Group})
}
