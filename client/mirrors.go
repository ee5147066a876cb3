package client

import (
	"context"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const firstMirrorPoll, slowestMirrorPoll = 20 * time.Millisecond, time.Second

// mirrorRoute keeps a misplaced URL, which may hold a token, out of servers' logs.
func mirrorRoute(project, name string) route {
	if strings.ContainsAny(name, ":/@") {
		return route{err: refusal.Invalid("a URL stands where the mirror's name should").
			Fix("give a short name first, such as github, and then the URL")}
	}
	return projectRoute(project).at("mirrors").at(name)
}

// SetMirror adds a mirror or changes it. A remote that is down, or refuses the
// credential, is no error: the mirror is stored, and its status says so.
func (c *Client) SetMirror(ctx context.Context, project, name string, mirror gitshelf.MirrorRequest) (gitshelf.MirrorStatus, error) {
	return call[gitshelf.MirrorStatus](ctx, c, put(mirrorRoute(project, name)).with(mirror))
}

// Mirror returns how one mirror stands.
func (c *Client) Mirror(ctx context.Context, project, name string) (gitshelf.MirrorStatus, error) {
	return call[gitshelf.MirrorStatus](ctx, c, get(mirrorRoute(project, name), nil))
}

// ListMirrors returns a project's mirrors by name.
func (c *Client) ListMirrors(ctx context.Context, project string) ([]gitshelf.MirrorStatus, error) {
	return list(ctx, c, projectRoute(project).at("mirrors"), nil, func(page wire.MirrorList) ([]gitshelf.MirrorStatus, string) { return page.Mirrors, "" })
}

// SyncMirror has a mirror try now, and waits for that try to end. How it went
// is in the status.
func (c *Client) SyncMirror(ctx context.Context, project, name string, sync gitshelf.MirrorSync) (gitshelf.MirrorStatus, error) {
	receipt, err := call[wire.MirrorSyncReceipt](ctx, c, post(mirrorRoute(project, name).at("sync"), "").with(sync))
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	for pause := firstMirrorPoll; ; pause = min(pause*3/2, slowestMirrorPoll) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return gitshelf.MirrorStatus{}, ctx.Err()
		}
		if status, err := c.Mirror(ctx, project, name); err != nil || status.TriedSeq >= receipt.Seq {
			return status, err
		}
	}
}

// RemoveMirror stops a mirror and forgets its secret. The remote keeps what it has.
func (c *Client) RemoveMirror(ctx context.Context, project, name string) error {
	return c.remove(ctx, mirrorRoute(project, name), nil)
}

// SetCredential adds a credential that the organisation's mirrors can share, or rotates it.
func (c *Client) SetCredential(ctx context.Context, org, name string, credential gitshelf.CredentialRequest) (gitshelf.Credential, error) {
	return call[gitshelf.Credential](ctx, c, put(orgRoute(org).at("credentials").at(name)).with(credential))
}

// ListCredentials returns an organisation's shared credentials by name.
func (c *Client) ListCredentials(ctx context.Context, org string) ([]gitshelf.Credential, error) {
	return list(ctx, c, orgRoute(org).at("credentials"), nil, func(page wire.CredentialList) ([]gitshelf.Credential, string) { return page.Credentials, "" })
}

// RemoveCredential fails with [gitshelf.ErrConflict] while a mirror uses it.
func (c *Client) RemoveCredential(ctx context.Context, org, name string) error {
	return c.remove(ctx, orgRoute(org).at("credentials").at(name), nil)
}
