package push

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// Undo is the way back from what a demand landed.
type Undo struct {
	gitshelf.Revert
	tip, from, to odb.ID
}

// trail is what a demand did to one file.
type trail struct {
	// path is where the file is, after any renames by others.
	path        string
	first, last odb.Entry
	// shared says that another changed the file between two of its landings.
	shared bool
	// added and removed are read when a file is skipped, to see what must stay with it.
	added, removed passages
}

// trails are those of one demand.
type trails struct {
	byPath map[string]*trail
	// displaced are deletions whose path another has since renamed a file to.
	displaced []*trail
}

// PlanRevert works out how to undo a demand's landings, oldest first, on a tip
// of main. Its earlier reverts are among them.
func (p *Push) PlanRevert(ctx context.Context, demand string, landings []gitshelf.Event, tip odb.ID) (Undo, error) {
	undo := Undo{Revert: gitshelf.Revert{Demand: demand}, tip: tip}
	all, err := p.trails(ctx, landings, tip)
	if err == nil {
		undo.from, _, err = p.store.Links(tip)
	}
	if err != nil {
		return undo, err
	}
	var undoing []*trail
	skipped := all.displaced
	for _, path := range slices.Sorted(maps.Keys(all.byPath)) {
		now, err := p.fileAt(undo.from, path)
		switch t := all.byPath[path]; {
		case err != nil:
			return undo, err
		case t.first == t.last && (!t.shared || now == t.last):
		case t.shared || now != t.last:
			skipped = append(skipped, t)
		default:
			undoing = append(undoing, t)
		}
	}
	for {
		if undoing, skipped, err = p.skipWholeMoves(undoing, skipped); err != nil {
			return undo, err
		}
		var blocked []*trail
		if undoing, blocked, err = undo.apply(p.store, undoing); err != nil {
			return undo, err
		}
		if len(blocked) == 0 {
			break
		}
		skipped = append(skipped, blocked...)
	}
	for _, t := range undoing {
		undo.Paths = append(undo.Paths, gitshelf.PathChange{Path: t.path, Change: t.undoing()})
	}
	undo.Skipped, err = p.skippedPaths(undo.from, skipped)
	return undo, err
}

// trails reads the trees, since an event may list only some of its paths.
func (p *Push) trails(ctx context.Context, landings []gitshelf.Event, tip odb.ID) (*trails, error) {
	all := &trails{byPath: map[string]*trail{}}
	for i, landing := range landings {
		before, _, err := p.store.Links(plumbing.NewHash(landing.Before))
		after, _, afterErr := p.store.Links(plumbing.NewHash(landing.After))
		if err = errors.Join(err, afterErr, ctx.Err()); err != nil {
			return nil, err
		}
		err = p.store.Diff(before, after, func(change odb.Change) error {
			switch t, known := all.byPath[change.Path]; {
			case change.IsFolder() || manifest.IsManifest(change.Path):
			case landing.Reverts != "":
				delete(all.byPath, change.Path)
			case known:
				t.shared = t.shared || t.last != unnamed(change.Old)
				t.last = unnamed(change.New)
			default:
				all.byPath[change.Path] = &trail{path: change.Path, first: unnamed(change.Old), last: unnamed(change.New)}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		next := tip
		if i+1 < len(landings) {
			next = plumbing.NewHash(landings[i+1].Before)
		}
		if err := p.followRenames(ctx, all, plumbing.NewHash(landing.After), next); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// followRenames moves the trails along with the renames of others' landings between two tips of main.
func (p *Push) followRenames(ctx context.Context, all *trails, from, to odb.ID) error {
	landing, err := p.store.Node(ctx, to)
	if err != nil {
		return err
	}
	var between []*odb.Node
	for ; landing.ID != from && len(landing.Parents) > 0; landing = landing.Parents[0] {
		between = append(between, landing)
	}
	for _, landing := range slices.Backward(between) {
		var gone []string
		err := p.store.Diff(landing.Parents[0].Tree, landing.Tree, func(change odb.Change) error {
			if change.Deleted() && !change.IsFolder() && all.byPath[change.Path] != nil {
				gone = append(gone, change.Path)
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		if len(gone) == 0 {
			continue
		}
		renamed, err := p.renamesBetween(ctx, landing.Parents[0].Tree, landing.Tree)
		if err != nil {
			return err
		}
		for _, path := range gone {
			all.move(path, renamed.after(path))
		}
	}
	return nil
}

func (all *trails) move(from, to string) {
	t := all.byPath[from]
	delete(all.byPath, from)
	if there := all.byPath[to]; there != nil {
		all.displaced = append(all.displaced, there)
	}
	t.path = to
	all.byPath[to] = t
}

// skipWholeMoves also skips each file that the demand moved text to or from, if the
// other end is skipped. Undoing one end would leave the text twice, or nowhere.
func (p *Push) skipWholeMoves(undoing, skipped []*trail) (_, _ []*trail, err error) {
	if len(skipped) == 0 {
		return undoing, nil, nil
	}
	for _, t := range slices.Concat(undoing, skipped) {
		if t.added != nil {
			continue
		}
		if t.added, t.removed, err = passagesChanged(p.store, t.first, t.last); err != nil {
			return nil, nil, err
		}
	}
	// skipped grows on the way.
	for i := 0; i < len(skipped); i++ {
		undoing = slices.DeleteFunc(undoing, func(t *trail) bool {
			linked := t.movedTo(skipped[i]) || skipped[i].movedTo(t)
			if linked {
				skipped = append(skipped, t)
			}
			return linked
		})
	}
	return undoing, skipped, nil
}

// movedTo reports whether text went from t's file to the other's.
func (t *trail) movedTo(other *trail) bool {
	return isMove(t.removed.sharedWith(other.added), min(len(t.removed), len(other.added)))
}

// skippedPaths names the files that stay, and the demand's deletions that do. It
// leaves out a file that another has deleted, and the old name of a renamed one.
func (p *Push) skippedPaths(tree odb.ID, skipped []*trail) (paths []string, _ error) {
	for _, t := range skipped {
		now, err := p.fileAt(tree, t.path)
		if err != nil {
			return nil, err
		}
		isNewName := func(other *trail) bool { return !other.first.Mode.IsFile() && t.movedTo(other) }
		if now.Mode.IsFile() || !t.last.Mode.IsFile() && !slices.ContainsFunc(skipped, isNewName) {
			paths = append(paths, t.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func unnamed(entry odb.Entry) odb.Entry { return odb.Entry{Mode: entry.Mode, Hash: entry.Hash} }

func (p *Push) fileAt(tree odb.ID, path string) (odb.Entry, error) {
	entry, err := p.store.Find(tree, path)
	if entry.Mode == filemode.Dir {
		return odb.Entry{}, err
	}
	return unnamed(entry), err
}

func (t *trail) undoing() gitshelf.Change {
	switch filemode.Empty {
	case t.first.Mode:
		return gitshelf.ChangeDeleted
	case t.last.Mode:
		return gitshelf.ChangeAdded
	}
	return gitshelf.ChangeModified
}

// apply makes the tree that undoes the trails, unless it returns some as blocked.
// A file cannot come back where another has since put a folder, or the reverse.
func (u *Undo) apply(store *odb.Store, undoing []*trail) (free, blocked []*trail, err error) {
	edits := make([]odb.Edit, len(undoing))
	for i, t := range undoing {
		edits[i] = odb.Edit{Path: t.path, Mode: t.first.Mode, ID: t.first.Hash}
	}
	u.to, err = store.EditTree(u.from, edits)
	clash, ok := errors.AsType[*odb.ClashError](err)
	if !ok {
		return undoing, nil, err
	}
	for _, t := range undoing {
		if strings.HasPrefix(t.path+"/", clash.Path+"/") && t.first.Mode != filemode.Empty {
			blocked = append(blocked, t)
		} else {
			free = append(free, t)
		}
	}
	return free, blocked, nil
}

// Revert prepares the push of the commit that undoes, unless nothing would change.
func (p *Push) Revert(ctx context.Context, snapshot *repo.Snapshot, undo Undo, now time.Time) error {
	if len(undo.Paths) == 0 {
		return nil
	}
	p.judge.NoCheckout = true
	tree, err := p.moveRawToLFS(ctx, undo.from, undo.to)
	if err != nil {
		return err
	}
	message := "Revert demand " + undo.Demand + "\n"
	if len(undo.Skipped) > 0 {
		message += fmt.Sprintf("\nThese stay, since others changed them or text that moved with them: %s\n", policy.ListPaths(undo.Skipped))
	}
	commit, err := p.putOwnCommit(message, now, tree, undo.tip)
	if err != nil {
		return err
	}
	return p.prepareMade(ctx, snapshot, Command{Ref: policy.MainRef, New: commit})
}
