// Package executor is the port between workspace definitions and the place
// where sandboxes run. A plan has passed the fence before it gets here. Who keeps
// a live sandbox's token and caches fresh is each executor's own affair.
package executor

import (
	"context"
	"io"
	"iter"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Executor runs sandboxes. The methods of workspace.Manager say what each of
// these promises, and internal/testkit/sandboxtest holds every executor to that. No writer is nil.
type Executor interface {
	// Up makes these the bound repositories, and probes each.
	Up(ctx context.Context, bound []plan.Slot) ([]gitshelf.CachedRepository, error)
	Repositories(ctx context.Context) ([]gitshelf.CachedRepository, error)
	// GC evicts what is neither bound, nor in use, nor recently attached.
	GC(ctx context.Context, bound []plan.Slot, dryRun bool) ([]gitshelf.CachedRepository, error)

	Create(ctx context.Context, p plan.Plan, progress io.Writer) (gitshelf.Sandbox, error)
	Get(ctx context.Context, name string) (gitshelf.Sandbox, error)
	List(ctx context.Context) ([]gitshelf.Sandbox, error)
	Watch(ctx context.Context, name string) iter.Seq2[gitshelf.Sandbox, error]
	Exec(ctx context.Context, name string, process gitshelf.Process) (status int, err error)
	Logs(ctx context.Context, name string, w io.Writer) error
	Push(ctx context.Context, name string, request gitshelf.PushRequest) (gitshelf.Publication, error)
	Suspend(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error)
	Resume(ctx context.Context, name string, progress io.Writer) (gitshelf.Sandbox, error)
	Delete(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error)

	// Close leaves the sandboxes running.
	Close() error
}
