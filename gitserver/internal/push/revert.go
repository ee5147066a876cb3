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
	"github.com/gitshelf/gitshelf/gitserver/internal/copies"
	"github.com/gitshelf/gitshelf/gitserver/internal/manifest"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/gitserver/internal/policy"
)

// Undo is the way back from what a demand landed.
type Undo struct {
	gitshelf.Revert
	tip, from, to odb.ID
}

// trail is what a demand did to one file.
type trail struct {
	first, last odb.Entry
	// shared says that another changed the file between two of its landings.
	shared bool
}

// PlanRevert works out how to undo a demand's landings, oldest first, on a tip
// of main. Its earlier reverts are among them.
func (p *Push) PlanRevert(ctx context.Context, demand string, landings []gitshelf.Event, tip odb.ID) (Undo, error) {
	undo := Undo{Revert: gitshelf.Revert{Demand: demand}, tip: tip}
	trails, err := p.trails(ctx, landings)
	if err == nil {
		undo.from, _, err = p.store.Links(tip)
	}
	if err != nil {
		return undo, err
	}
	var edits []odb.Edit
	for _, path := range slices.Sorted(maps.Keys(trails)) {
		now, err := p.fileAt(undo.from, path)
		switch t := trails[path]; {
		case err != nil:
			return undo, err
		case t.first == t.last && (!t.shared || now == t.last):
		case t.shared || now != t.last:
			undo.Skipped = append(undo.Skipped, path)
		default:
			edits = append(edits, odb.Edit{Path: path, Mode: t.first.Mode, ID: t.first.Hash})
		}
	}
	if edits, err = undo.apply(p.store, edits); err != nil {
		return undo, err
	}
	for _, edit := range edits {
		undo.Paths = append(undo.Paths, gitshelf.PathChange{Path: edit.Path, Change: trails[edit.Path].undoing()})
	}
	return undo, nil
}

// trails reads the trees, since an event may list only some of its paths.
func (p *Push) trails(ctx context.Context, landings []gitshelf.Event) (map[string]trail, error) {
	trails := map[string]trail{}
	for _, landing := range landings {
		before, _, err := p.store.Links(plumbing.NewHash(landing.Before))
		after, _, afterErr := p.store.Links(plumbing.NewHash(landing.After))
		if err = errors.Join(err, afterErr, ctx.Err()); err != nil {
			return nil, err
		}
		err = p.store.Diff(before, after, func(change odb.Change) error {
			switch t, known := trails[change.Path]; {
			case change.IsFolder() || manifest.IsManifest(change.Path):
			case landing.Reverts != "":
				delete(trails, change.Path)
			case known:
				trails[change.Path] = trail{first: t.first, last: unnamed(change.New), shared: t.shared || t.last != unnamed(change.Old)}
			default:
				trails[change.Path] = trail{first: unnamed(change.Old), last: unnamed(change.New)}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return trails, nil
}

func unnamed(entry odb.Entry) odb.Entry { return odb.Entry{Mode: entry.Mode, Hash: entry.Hash} }

func (p *Push) fileAt(tree odb.ID, path string) (odb.Entry, error) {
	entry, err := p.store.Find(tree, path)
	if entry.Mode == filemode.Dir {
		return odb.Entry{}, err
	}
	return unnamed(entry), err
}

func (t trail) undoing() gitshelf.Change {
	switch filemode.Empty {
	case t.first.Mode:
		return gitshelf.ChangeDeleted
	case t.last.Mode:
		return gitshelf.ChangeAdded
	}
	return gitshelf.ChangeModified
}

// apply makes the edits that it can, and returns them. A file cannot come back
// where another has since put a folder, or the reverse.
func (u *Undo) apply(store *odb.Store, edits []odb.Edit) (_ []odb.Edit, err error) {
	for {
		u.to, err = store.EditTree(u.from, edits)
		clash, ok := errors.AsType[*odb.ClashError](err)
		if !ok {
			slices.Sort(u.Skipped)
			return edits, err
		}
		edits = slices.DeleteFunc(edits, func(edit odb.Edit) bool {
			blocked := strings.HasPrefix(edit.Path+"/", clash.Path+"/") && edit.Mode != filemode.Empty
			if blocked {
				u.Skipped = append(u.Skipped, edit.Path)
			}
			return blocked
		})
	}
}

// Revert prepares the push of the commit that undoes, unless nothing would change.
func (p *Push) Revert(ctx context.Context, snapshot *copies.Snapshot, undo Undo, now time.Time) error {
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
		message += fmt.Sprintf("\nOthers changed these since, so they stay: %s\n", policy.ListPaths(undo.Skipped))
	}
	commit, err := p.putOwnCommit(message, now, tree, undo.tip)
	if err != nil {
		return err
	}
	return p.prepareMade(ctx, snapshot, Command{Ref: policy.MainRef, New: commit})
}
