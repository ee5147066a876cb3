package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// AddNamespace lets a namespace of the cluster that the server trusts act for an organisation.
func (c *Client) AddNamespace(ctx context.Context, org, namespace string) (gitshelf.Namespace, error) {
	return call[gitshelf.Namespace](ctx, c, to(routes.AddNamespace, org, namespace))
}

// ListNamespaces returns those that may act for an organisation, by name.
func (c *Client) ListNamespaces(ctx context.Context, org string) ([]gitshelf.Namespace, error) {
	return list(ctx, c, to(routes.ListNamespaces, org),
		func(page wire.NamespaceList) ([]gitshelf.Namespace, string) { return page.Namespaces, "" })
}

// RemoveNamespace also ends the grants that the namespace made, and those of its pods.
func (c *Client) RemoveNamespace(ctx context.Context, org, namespace string) error {
	return c.remove(ctx, to(routes.RemoveNamespace, org, namespace))
}
