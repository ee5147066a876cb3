package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// These need a server that was started with --workspaces. A change that the server
// has taken goes on when ctx ends. With the same idempotency key, a later call
// returns its outcome; an empty key stands for a new one.

// CreateSandbox starts a sandbox of the project, and returns once it is ready. Its name is the
// request's with the project's suffix, and the other methods take either.
func (c *Client) CreateSandbox(ctx context.Context, project string, request gitshelf.SandboxRequest, idempotencyKey string) (gitshelf.Sandbox, error) {
	return c.awaitStart(ctx, to(routes.CreateSandbox, project).with(request).keyed(idempotencyKey))
}

// ResumeSandbox starts a suspended or lost sandbox again, and returns once it is ready.
func (c *Client) ResumeSandbox(ctx context.Context, project, name, idempotencyKey string) (gitshelf.Sandbox, error) {
	return c.awaitStart(ctx, to(routes.ResumeSandbox, project, name).keyed(idempotencyKey))
}

// awaitStart needs no pause, since the server waits at each repeat.
func (c *Client) awaitStart(ctx context.Context, r request) (gitshelf.Sandbox, error) {
	for {
		if sandbox, err := call[gitshelf.Sandbox](ctx, c, r); err != nil || sandbox.State != gitshelf.SandboxStarting {
			return sandbox, err
		}
	}
}

// ListSandboxes returns those that the caller may see, by name. An empty demand means all.
func (c *Client) ListSandboxes(ctx context.Context, project, demand string) ([]gitshelf.Sandbox, error) {
	return list(ctx, c, to(routes.ListSandboxes, project).where(query{"demand": demand}),
		func(page wire.SandboxList) ([]gitshelf.Sandbox, string) { return page.Sandboxes, page.Next })
}

// Sandbox returns one as it is now.
func (c *Client) Sandbox(ctx context.Context, project, name string) (gitshelf.Sandbox, error) {
	return call[gitshelf.Sandbox](ctx, c, to(routes.GetSandbox, project, name))
}

// StopOptions vary [Client.SuspendSandbox] and [Client.DeleteSandbox].
type StopOptions struct {
	// Force goes on although work is unpublished, or cannot be saved. The result's
	// Unsaved says what was lost, and its Saved what is kept.
	Force          bool
	IdempotencyKey string
}

// SuspendSandbox saves a sandbox's work and stops it. If work would be lost, it
// refuses with [gitshelf.ErrConflict].
func (c *Client) SuspendSandbox(ctx context.Context, project, name string, options StopOptions) (gitshelf.Sandbox, error) {
	return c.stopSandbox(ctx, to(routes.SuspendSandbox, project, name), options)
}

// DeleteSandbox removes a sandbox. While it holds unpublished work, it refuses with [gitshelf.ErrConflict].
func (c *Client) DeleteSandbox(ctx context.Context, project, name string, options StopOptions) (gitshelf.Sandbox, error) {
	return c.stopSandbox(ctx, to(routes.DeleteSandbox, project, name), options)
}

func (c *Client) stopSandbox(ctx context.Context, r request, options StopOptions) (gitshelf.Sandbox, error) {
	return call[gitshelf.Sandbox](ctx, c, r.where(query{"force": boolean(options.Force)}).keyed(cmp.Or(options.IdempotencyKey, rand.Text())))
}

// PublishSandbox publishes the branch of one of a sandbox's slots.
func (c *Client) PublishSandbox(ctx context.Context, project, name string, request gitshelf.PublishRequest, idempotencyKey string) (gitshelf.Publication, error) {
	return call[gitshelf.Publication](ctx, c, to(routes.PublishSandbox, project, name).with(request).keyed(idempotencyKey))
}

// SandboxLogs streams what a sandbox's command has printed so far. The caller closes it.
func (c *Client) SandboxLogs(ctx context.Context, project, name string) (io.ReadCloser, error) {
	return c.download(ctx, to(routes.SandboxLogs, project, name), "text/plain")
}

// FollowSandbox writes all that a sandbox's command prints, as text, and returns the sandbox
// once the command has ended or the sandbox has stopped. It outlasts outages as [Client.WatchEvents] does.
func (c *Client) FollowSandbox(ctx context.Context, project, name string, to io.Writer) (sandbox gitshelf.Sandbox, _ error) {
	var output gitshelf.SandboxOutput
	w := watch{client: c, request: func() request { return logsRequest(project, name, output.Next) }, place: func() int64 { return output.Next }}
	w.take = func(m message) (more bool, err error) {
		switch {
		case m.kind == wire.LogEnd && json.Unmarshal(m.data, &sandbox) == nil:
			return false, nil
		case m.kind == wire.LogEnd, m.isPlain() && json.Unmarshal(m.data, &output) != nil:
			return false, w.garbled()
		case m.isPlain():
			w.failures = 0
			_, err = io.WriteString(to, output.Text)
		}
		return err == nil, err
	}
	err := w.run(ctx)
	return sandbox, err
}

func logsRequest(project, name string, offset int64) request {
	return to(routes.SandboxLogs, project, name).where(query{"offset": number(offset)})
}
