// Package reads serves what a repository holds: refs, files, history, fetches and searches.
package reads

import (
	"context"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/keylock"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
	"github.com/gitshelf/gitshelf/internal/store/tally"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Origins
		journal.Demands
		journal.Lessons
	}
	Access   *access.Checker
	Copies   *repo.Manager
	LFS      lfs.Store
	Git      *git.Runner
	Reserve  *reserve.Reserve
	Catalogs *catalog.Cache
	Uses     *tally.Counter
	// Lifetime ends when the server closes.
	Lifetime context.Context

	indexLocks keylock.Set
}

const defaultHistoryLimit = 50

func read[Result any](ctx context.Context, s *Service, call access.Call, name string, do func(browse.Browser) (Result, error)) (result Result, err error) {
	project, snapshot, err := s.Access.OpenRepository(ctx, call, name, auth.ReadProject)
	if err != nil {
		return result, err
	}
	return readIn(ctx, s, call, project, snapshot, do)
}

// readIn releases the snapshot.
func readIn[Result any](
	ctx context.Context, s *Service, call access.Call, project journal.Project, snapshot *repo.Snapshot,
	do func(browse.Browser) (Result, error),
) (result Result, err error) {
	defer snapshot.Release()
	store := snapshot.Store()
	defer store.LimitLargeReads(ctx)()
	result, err = do(browse.Browser{
		Project: project.Project, Snapshot: snapshot, Store: store,
		Git: s.Git.For(git.Owner{Project: project.UID, Caller: call.Owner()}),
		LFS: lfs.NewInventory(s.LFS, project.UID), Origins: s.Journal,
	})
	return result, snapshot.Diagnose(err)
}

// Refs lists by name the refs that a clone sees, and returns the next page's cursor.
// A caller who asks for no page gets them all.
func (s *Service) Refs(ctx context.Context, call access.Call, name string, page input.Page) (_ []gitshelf.Ref, next string, _ error) {
	refs, err := read(ctx, s, call, name, func(b browse.Browser) ([]gitshelf.Ref, error) {
		limit, err := input.Limit(page.Limit, input.MaxLimit)
		if err != nil {
			return nil, err
		}
		refs := []gitshelf.Ref{}
		for _, ref := range b.Snapshot.Refs().After(refAt(page.After)) {
			if strings.HasPrefix(ref.Name, git.ServerRefs) {
				continue
			}
			if len(refs) == limit && page != (input.Page{}) {
				next = refCursor(refs[limit-1].Name)
				break
			}
			refs = append(refs, gitshelf.Ref{Name: ref.Name, ID: ref.ID.String()})
		}
		return refs, nil
	})
	return refs, next, err
}

// refCursor quotes a name that is not UTF-8, since JSON would change it.
func refCursor(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}

// refAt is the reverse of refCursor.
func refAt(cursor string) string {
	if name, err := strconv.Unquote(cursor); err == nil {
		return name
	}
	return cursor
}

// ReadFile opens a file, which the caller closes.
func (s *Service) ReadFile(ctx context.Context, call access.Call, name, ref, path string) (gitshelf.File, error) {
	return read(ctx, s, call, name, func(b browse.Browser) (gitshelf.File, error) {
		return b.File(ctx, ref, path, func(ctx context.Context) (context.Context, func(), error) {
			held, err := b.Snapshot.Hold()
			if err != nil {
				return nil, nil, err
			}
			ctx, cancel := timing.CancelWith(ctx, s.Lifetime)
			return ctx, func() { cancel(); held.Release() }, nil
		})
	})
}

// ListFiles lists a folder.
func (s *Service) ListFiles(ctx context.Context, call access.Call, name, ref, folder string) (gitshelf.Tree, error) {
	return read(ctx, s, call, name, func(b browse.Browser) (gitshelf.Tree, error) { return b.Folder(ref, folder) })
}

// History returns one page of commits.
func (s *Service) History(ctx context.Context, call access.Call, name string, query gitshelf.HistoryQuery) (gitshelf.History, error) {
	return read(ctx, s, call, name, func(b browse.Browser) (_ gitshelf.History, err error) {
		if query.Limit, err = input.Limit(query.Limit, defaultHistoryLimit); err != nil {
			return gitshelf.History{}, err
		}
		return b.History(ctx, query)
	})
}

// Diff compares two commits.
func (s *Service) Diff(ctx context.Context, call access.Call, name string, query gitshelf.DiffQuery) (gitshelf.Diff, error) {
	return read(ctx, s, call, name, func(b browse.Browser) (gitshelf.Diff, error) { return b.Diff(ctx, query) })
}

// Serve lends a git transport the repository of a project that the caller may read.
func (s *Service) Serve(ctx context.Context, call access.Call, name string, serve func(browse.Browser) error) error {
	_, err := read(ctx, s, call, name, func(b browse.Browser) (struct{}, error) { return struct{}{}, serve(b) })
	return err
}

// ServeObjects is Serve for a fetch, whose objects git sends on without looking for damage.
func (s *Service) ServeObjects(ctx context.Context, call access.Call, name string, isCached func(*repo.Snapshot) bool, serve func(browse.Browser) error) error {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return err
	}
	snapshot, err := s.Copies.AcquireChecked(ctx, project, isCached)
	if err != nil {
		return repo.Explain(err)
	}
	_, err = readIn(ctx, s, call, project, snapshot, func(b browse.Browser) (struct{}, error) { return struct{}{}, serve(b) })
	return err
}
