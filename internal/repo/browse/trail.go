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
// hide both a change and the merge that dropped it. It lists a merge only for
// changes of its own, and a shelf's landing only if none of its commits is listed.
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
	t := tracer{walker: w, path: strings.Trim(path, "/"), wanted: skip + limit}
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
	path   string
	wanted int
	found  []odb.ID
	paths  []string
}

func (t *tracer) isDone() bool { return len(t.found) >= t.wanted }

func (t *tracer) add(commit *odb.Node, path string) {
	t.found, t.paths = append(t.found, commit.ID), append(t.paths, path)
}

func (t *tracer) trace(commit *odb.Node) (err error) {
	for ; commit != nil && !t.isDone(); commit = commit.FirstParent() {
		if commit, err = t.skip(commit, t.path); err != nil {
			return err
		}
		switch differs, err := t.differs(commit, commit.FirstParent(), t.path); {
		case err != nil:
			return err
		case !differs:
			continue
		}
		merged := t.path
		if len(commit.Parents) < 2 {
			t.add(commit, t.path)
		} else if merged, err = t.traceMerge(commit); err != nil {
			return err
		}
		if err := t.followRename(commit, merged); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracer) differs(commit, other *odb.Node, path string) (bool, error) {
	ours, errOurs := t.entry(commit, path)
	theirs, errTheirs := t.entry(other, path)
	return ours != theirs, errors.Join(errOurs, errTheirs)
}

// followRename moves on to the file's name in the first parent. Merged is its name
// before the commits that were merged, which may have renamed and then rewritten it.
func (t *tracer) followRename(commit *odb.Node, merged string) error {
	if t.isDone() {
		return nil
	}
	former, file, err := t.formerFile(commit.FirstParent(), commit, t.path)
	t.path = former
	if file.Mode == filemode.Empty {
		t.path = merged
	}
	return err
}

// traceMerge lists a merge that changed the path, or the merged commits that did,
// or both. It returns what the file was called before those commits.
func (t *tracer) traceMerge(merge *odb.Node) (former string, _ error) {
	before := len(t.found)
	landing, err := t.browser.isLanding(t.ctx, merge)
	if err == nil && !landing {
		err = t.addIfChanged(merge, t.path)
	}
	former = t.path
	// Pushed commits have a manifest only as they pulled it.
	if err == nil && (!landing || !t.browser.IsGenerated(t.path)) {
		former, err = t.traceMerged(merge)
	}
	if err != nil || len(t.found) > before {
		return former, err
	}
	regenerated, err := t.onlyRegenerated(merge)
	if err == nil && !regenerated {
		t.add(merge, t.path)
	}
	return former, err
}

func (t *tracer) traceMerged(merge *odb.Node) (former string, _ error) {
	// Each line of history may know the file by another name.
	names := map[odb.ID]string{}
	former = t.path
	if err := t.nameIn(merge.Parents[1:], merge, t.path, names); err != nil {
		return former, err
	}
	for _, commit := range slices.Backward(odb.Exclusive(merge.Parents[1:], merge.Parents[:1])) {
		former = names[commit.ID]
		may, err := t.mayTouch(commit, former)
		if err == nil && (may || len(commit.Parents) > 1) {
			err = t.addIfChanged(commit, former)
		}
		if err != nil || t.isDone() {
			return former, err
		}
		if !may && len(commit.Parents) == 1 {
			names[commit.Parents[0].ID] = former
		} else if err := t.nameIn(commit.Parents, commit, former, names); err != nil {
			return former, err
		}
		if parent := commit.FirstParent(); parent != nil {
			former = names[parent.ID]
		}
	}
	return former, nil
}

// nameIn notes what the parents call the file that commit has at path.
func (t *tracer) nameIn(parents []*odb.Node, commit *odb.Node, path string, names map[odb.ID]string) (err error) {
	for _, parent := range parents {
		if _, named := names[parent.ID]; !named {
			if names[parent.ID], _, err = t.formerFile(parent, commit, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// addIfChanged lists a commit if its maker changed the path.
func (t *tracer) addIfChanged(commit *odb.Node, path string) error {
	changed, err := t.differs(commit, commit.FirstParent(), path)
	if err == nil && !changed && len(commit.Parents) > 1 {
		changed, err = t.differs(commit, commit.Parents[1], path)
	}
	if err == nil && changed && len(commit.Parents) > 1 {
		var own []odb.Change
		t.effort--
		own, err = t.ownChanges(commit, path)
		changed = len(own) > 0
	}
	if err == nil && changed {
		t.add(commit, path)
	}
	return err
}

// onlyRegenerated reports whether a merge changed nothing in a folder but its
// manifests, which a push to another folder can do.
func (t *tracer) onlyRegenerated(merge *odb.Node) (bool, error) {
	before, errBefore := t.entry(merge.Parents[0], t.path)
	result, errResult := t.entry(merge, t.path)
	err := errors.Join(errBefore, errResult)
	if err != nil || before.Mode != filemode.Dir || result.Mode != filemode.Dir {
		return false, err
	}
	err = t.Diff(before.Hash, result.Hash, func(change odb.Change) error {
		if change.IsFolder() || t.browser.IsGenerated(change.Path) {
			return nil
		}
		return odb.ErrStop
	})
	if errors.Is(err, odb.ErrStop) {
		return false, nil
	}
	return true, err
}

// walkPatience bounds a walk through history. What it learns is kept, so the
// next one gets further.
const walkPatience = 10 * time.Second

var errTired = errors.New("the walk has taken too long")

// walker follows a path through history within bounds.
type walker struct {
	*odb.Store
	browser Browser
	ctx     context.Context
	until   time.Time
	effort  int
}

func (b Browser) walker(ctx context.Context, effort int) *walker {
	return &walker{Store: b.Store, browser: b, ctx: ctx, until: time.Now().Add(walkPatience), effort: effort}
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
