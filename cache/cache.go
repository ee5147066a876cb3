// Package cache keeps one bare copy of each repository on a node.
package cache

import (
	"context"
	"errors"
)

// Cache is a folder of repositories.
type Cache struct{}

func Open(dir string, options Options) (*Cache, error)         { return nil, errors.ErrUnsupported }
func Key(namespace, url string) (string, error)                { return "", errors.ErrUnsupported }
func Dir(dir, key string) string                               { return "" }
func (c *Cache) Register(ctx context.Context, repo Repo) error { return errors.ErrUnsupported }
func (c *Cache) Probe(ctx context.Context, repo Repo) error    { return errors.ErrUnsupported }
func (c *Cache) Attach(ctx context.Context, repo Repo, use Use) (Mount, error) {
	return Mount{}, errors.ErrUnsupported
}
func (c *Cache) Keep(ctx context.Context, repo Repo) error { return errors.ErrUnsupported }
func (c *Cache) Release(user string) error                 { return errors.ErrUnsupported }
func (c *Cache) Status(key string) (Status, error)         { return Status{}, errors.ErrUnsupported }
func (c *Cache) List() ([]Status, error)                   { return nil, errors.ErrUnsupported }
func (c *Cache) Evict(ctx context.Context, policy Policy) ([]Status, error) {
	return nil, errors.ErrUnsupported
}
