package client

import (
	"context"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
)

// CreateCockpitLink returns a link that signs a browser in as the caller, who
// must be a person or the admin.
func (c *Client) CreateCockpitLink(ctx context.Context) (gitshelf.CockpitLink, error) {
	link, err := call[gitshelf.CockpitLink](ctx, c, to(routes.CreateCockpitLink))
	if strings.HasPrefix(link.URL, "/") {
		link.URL = c.url + link.URL
	}
	return link, err
}
