package host

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/plan"
)

type caches struct{}

var errNoCache = errors.New("the cache is not wired in yet")

func openCaches(Config) (*caches, error)              { return &caches{}, nil }
func (*caches) close() error                          { return nil }
func (*caches) release(context.Context, record) error { return nil }
func (*caches) staleness(string) string               { return "" }
func bareRepository(dir string) string                { return dir }
func (e *Executor) borrow(ctx context.Context, f folder, progress io.Writer) error {
	r, err := f.read()
	if err == nil && len(r.Plan.Slots) > 0 {
		return errNoCache
	}
	return err
}
func (e *Executor) refresh(context.Context, record, int)                      {}
func (e *Executor) keepCaches(context.Context, record, *sync.WaitGroup) error { return nil }
func (e *Executor) Up(context.Context, []plan.Slot) ([]gitshelf.CachedRepository, error) {
	return nil, errNoCache
}
func (e *Executor) Repositories(context.Context) ([]gitshelf.CachedRepository, error) {
	return nil, errNoCache
}
func (e *Executor) GC(context.Context, []plan.Slot, bool) ([]gitshelf.CachedRepository, error) {
	return nil, errNoCache
}
