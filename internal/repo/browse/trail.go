package browse

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

const (
	revisionsPerPage = 50
	// glanceEffort is how many commits LastChange may compare for the first time.
	glanceEffort = 100
)

// Revision is a commit that changed a path.
type Revision struct {
	Record
	// Path is what the file was called then.
	Path string
}

// Trail is one page of a path's history, in the order of landing, newest first.
type Trail struct {
	// Commit is what the ref resolved to. It keeps later pages from shifting.
	Commit    string
	Revisions []Revision
	// Next is the skip of the next page, or 0.
	Next int
	// Cut says that the search ended before the history did.
	Cut bool
}

// Trail lists the commits that changed a file or folder.
//
// Unlike git log it never leaves the line of first parents, where git would
// hide both a change and the merge that dropped it.
func (b Browser) Trail(ctx context.Context, ref, path string, skip int) (Trail, error) {
	return b.trail(b.walker(ctx, math.MaxInt), ref, path, skip, revisionsPerPage)
}

// LastChange returns the newest revision, or nil if finding it would take long.
func (b Browser) LastChange(ctx context.Context, ref, path string) (*Revision, error) {
	trail, err := b.trail(b.walker(ctx, glanceEffort), ref, path, 0, 1)
	if err != nil || len(trail.Revisions) == 0 {
		return nil, err
	}
	return &trail.Revisions[0], nil
}

func (b Browser) trail(w *walker, ref, path string, skip, limit int) (Trail, error) {
	start, err := b.node(w.ctx, ref)
	if err != nil {
		return Trail{}, err
	}
	t := tracer{walker: w, generated: b.IsGenerated, path: strings.Trim(path, "/"), wanted: skip + limit}
	if limit > 1 {
		t.wanted++ // to learn whether the page is the last
	}
	err = t.trace(start)
	trail := Trail{Commit: start.ID.String(), Cut: errors.Is(err, errTired)}
	if err != nil && !trail.Cut {
		return trail, err
	}
	if len(t.found) > skip+limit {
		trail.Next = skip + limit
	}
	from, to := min(skip, len(t.found)), min(skip+limit, len(t.found))
	records, err := b.Records(w.ctx, t.found[from:to]...)
	for i, record := range records {
		trail.Revisions = append(trail.Revisions, Revision{Record: record, Path: t.paths[from+i]})
	}
	return trail, err
}

func (b Browser) node(ctx context.Context, ref string) (*odb.Node, error) {
	id, err := b.Resolve(ref)
	if err != nil {
		return nil, err
	}
	return b.Store.Node(ctx, id)
}

// Contains reports whether a commit is in the history of a ref.
func (b Browser) Contains(ctx context.Context, ref, commit string) (bool, error) {
	tip, err := b.node(ctx, ref)
	if err != nil {
		return false, err
	}
	earlier, err := b.node(ctx, commit)
	if errors.Is(err, gitshelf.ErrNotFound) {
		return false, nil
	}
	return err == nil && tip.Reaches(earlier), err
}

// tracer collects revisions. Its path follows renames.
type tracer struct {
	*walker
	generated func(path string) bool
	path      string
	wanted    int
	found     []odb.ID
	paths     []string
}

func (t *tracer) trace(commit *odb.Node) (err error) {
	for ; commit != nil && len(t.found) < t.wanted; commit = commit.FirstParent() {
		if commit, err = t.skip(commit, t.path); err != nil {
			return err
		}
		entry, same, err := t.compare(commit)
		switch {
		case err != nil || same == 0:
		case len(commit.Parents) > 1:
			err = t.traceMerge(commit, entry)
		default:
			err = t.add(commit, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compare returns the commit's entry, and the index of the first parent that
// has the same, or -1.
func (t *tracer) compare(commit *odb.Node) (entry odb.Entry, same int, err error) {
	if entry, err = t.entry(commit, t.path); err != nil || len(commit.Parents) == 0 && entry == (odb.Entry{}) {
		return entry, 0, err
	}
	for i, parent := range commit.Parents {
		if theirs, err := t.entry(parent, t.path); err != nil || theirs == entry {
			return entry, i, err
		}
	}
	return entry, -1, nil
}

// traceMerge lists the merged commits that changed the path, after the merge
// itself unless they account for it: they start from what the first parent has,
// and arrive at the result.
func (t *tracer) traceMerge(merge *odb.Node, result odb.Entry) error {
	at, path := len(t.found), t.path
	var starts, arrives bool
	for _, commit := range slices.Backward(odb.Exclusive(merge.Parents[1:], merge.Parents[:1])) {
		if starts && arrives && len(t.found) >= t.wanted {
			break
		}
		if may, err := t.mayTouch(commit, t.path); err != nil {
			return err
		} else if !may {
			continue
		}
		entry, same, err := t.compare(commit)
		if err != nil {
			return err
		} else if same >= 0 {
			continue
		}
		if result.Mode == filemode.Dir {
			starts, arrives = true, true
		}
		if !starts {
			if starts, err = t.startsFrom(commit, merge.Parents[0]); err != nil {
				return err
			}
		}
		arrives = arrives || entry.Hash == result.Hash
		if err := t.add(commit, entry); err != nil {
			return err
		}
	}
	if starts && arrives {
		return nil
	}
	regenerated, err := t.onlyRegenerated(merge, path, result)
	if err == nil && !regenerated {
		t.found, t.paths = slices.Insert(t.found, at, merge.ID), slices.Insert(t.paths, at, path)
	}
	return err
}

// startsFrom reports whether commit changed the version of the path that other has.
func (t *tracer) startsFrom(commit, other *odb.Node) (bool, error) {
	version, err := t.entry(other, t.path)
	if err != nil || len(commit.Parents) == 0 {
		return version == odb.Entry{}, err
	}
	for _, parent := range commit.Parents {
		if before, err := t.entry(parent, t.path); err != nil || before == version {
			return true, err
		}
	}
	return false, nil
}

// onlyRegenerated reports whether a merge changed nothing in a folder but its
// manifests, which a push to another folder can do.
func (t *tracer) onlyRegenerated(merge *odb.Node, path string, result odb.Entry) (bool, error) {
	before, err := t.entry(merge.Parents[0], path)
	if err != nil || before.Mode != filemode.Dir || result.Mode != filemode.Dir {
		return false, err
	}
	err = t.Diff(before.Hash, result.Hash, func(change odb.Change) error {
		if change.IsFolder() || t.generated(change.Path) {
			return nil
		}
		return odb.ErrStop
	})
	if errors.Is(err, odb.ErrStop) {
		return false, nil
	}
	return true, err
}

func (t *tracer) add(commit *odb.Node, entry odb.Entry) (err error) {
	t.found, t.paths = append(t.found, commit.ID), append(t.paths, t.path)
	t.path, err = t.formerPath(commit.FirstParent(), commit, t.path, entry)
	return err
}

// walkPatience bounds a walk through history. What it learns is kept, so the
// next one gets further.
const walkPatience = 10 * time.Second

var errTired = errors.New("the walk has taken too long")

// walker follows a path through history within bounds.
type walker struct {
	*odb.Store
	ctx    context.Context
	until  time.Time
	effort int
}

func (b Browser) walker(ctx context.Context, effort int) *walker {
	return &walker{Store: b.Store, ctx: ctx, until: time.Now().Add(walkPatience), effort: effort}
}

func (w *walker) check() error {
	if w.effort < 0 || time.Now().After(w.until) {
		return errTired
	}
	return w.ctx.Err()
}

// skip passes over first parents that certainly left path alone.
func (w *walker) skip(commit *odb.Node, path string) (*odb.Node, error) {
	for ; ; commit = commit.Parents[0] {
		may, err := w.mayTouch(commit, path)
		if may || err != nil {
			return commit, err
		}
	}
}

func (w *walker) mayTouch(commit *odb.Node, path string) (bool, error) {
	may, worked, err := w.MayTouch(commit, path)
	if worked {
		w.effort--
	}
	if err == nil && (worked || may) {
		err = w.check()
	}
	return may, err
}

func (w *walker) entry(commit *odb.Node, path string) (odb.Entry, error) {
	if commit == nil {
		return odb.Entry{}, nil
	}
	return w.Find(commit.Tree, path)
}

// formerPath returns where parent had the file that commit has at path, if
// commit moved it there unchanged. Otherwise it returns path.
func (w *walker) formerPath(parent, commit *odb.Node, path string, file odb.Entry) (string, error) {
	if parent == nil || !odb.IsRegular(file) {
		return path, nil
	}
	if before, err := w.entry(parent, path); err != nil || before.Mode != filemode.Empty {
		return path, err
	}
	err := w.Diff(parent.Tree, commit.Tree, func(change odb.Change) error {
		if !change.Deleted() || change.Old.Hash != file.Hash {
			return w.ctx.Err()
		}
		path = change.Path
		return odb.ErrStop
	})
	if errors.Is(err, odb.ErrStop) {
		err = nil
	}
	return path, err
}
