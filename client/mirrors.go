package client

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

var mirrorPolls = timing.Backoff{First: 20 * time.Millisecond, Longest: time.Second}

// SetMirror adds a mirror or changes it. A remote that is down, or refuses the
// credential, is no error: the mirror is stored, and its status says so.
func (c *Client) SetMirror(ctx context.Context, project, name string, mirror gitshelf.MirrorRequest) (gitshelf.MirrorStatus, error) {
	return call[gitshelf.MirrorStatus](ctx, c, to(routes.PutMirror, project, name).with(mirror))
}

// Mirror returns how one mirror stands.
func (c *Client) Mirror(ctx context.Context, project, name string) (gitshelf.MirrorStatus, error) {
	return call[gitshelf.MirrorStatus](ctx, c, to(routes.GetMirror, project, name))
}

// ListMirrors returns a project's mirrors by name.
func (c *Client) ListMirrors(ctx context.Context, project string) ([]gitshelf.MirrorStatus, error) {
	return list(ctx, c, to(routes.ListMirrors, project), func(page wire.MirrorList) ([]gitshelf.MirrorStatus, string) { return page.Mirrors, "" })
}

// SyncMirror has a mirror try now, and waits for that try to end. How it went
// is in the status.
func (c *Client) SyncMirror(ctx context.Context, project, name string, sync gitshelf.MirrorSync) (gitshelf.MirrorStatus, error) {
	receipt, err := call[wire.MirrorSyncReceipt](ctx, c, to(routes.SyncMirror, project, name).with(sync))
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	for polls := 0; ; polls++ {
		if err := timing.Sleep(ctx, mirrorPolls.Limit(polls)); err != nil {
			return gitshelf.MirrorStatus{}, err
		}
		if status, err := c.Mirror(ctx, project, name); err != nil || status.TriedSeq >= receipt.Seq {
			return status, err
		}
	}
}

// RemoveMirror stops a mirror and forgets its secret. The remote keeps what it has.
func (c *Client) RemoveMirror(ctx context.Context, project, name string) error {
	return c.remove(ctx, to(routes.RemoveMirror, project, name))
}

// SetCredential adds a credential that the organisation's mirrors can share, or rotates it.
func (c *Client) SetCredential(ctx context.Context, org, name string, credential gitshelf.CredentialRequest) (gitshelf.Credential, error) {
	return call[gitshelf.Credential](ctx, c, to(routes.SetCredential, org, name).with(credential))
}

// ListCredentials returns an organisation's shared credentials by name.
func (c *Client) ListCredentials(ctx context.Context, org string) ([]gitshelf.Credential, error) {
	return list(ctx, c, to(routes.ListCredentials, org), func(page wire.CredentialList) ([]gitshelf.Credential, string) { return page.Credentials, "" })
}

// RemoveCredential fails with [gitshelf.ErrConflict] while a mirror uses it.
func (c *Client) RemoveCredential(ctx context.Context, org, name string) error {
	return c.remove(ctx, to(routes.RemoveCredential, org, name))
}
