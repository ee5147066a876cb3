package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
)

// SetOrgShelf names the shelf whose rules every other shelf of the organisation
// gets, and says who will be able to read them. They land after it returns.
func (c *Client) SetOrgShelf(ctx context.Context, org string, request gitshelf.OrgShelfRequest) (gitshelf.OrgShelfStatus, error) {
	return call[gitshelf.OrgShelfStatus](ctx, c, to(routes.SetOrgShelf, org).with(request))
}

// OrgShelf says which shelf an organisation has named, and how far its rules have got.
func (c *Client) OrgShelf(ctx context.Context, org string) (gitshelf.OrgShelfStatus, error) {
	return call[gitshelf.OrgShelfStatus](ctx, c, to(routes.GetOrgShelf, org))
}

// RemoveOrgShelf has an organisation's rules taken out of its other shelves.
func (c *Client) RemoveOrgShelf(ctx context.Context, org string) error {
	return c.remove(ctx, to(routes.RemoveOrgShelf, org))
}
