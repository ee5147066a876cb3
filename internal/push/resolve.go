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
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// resolver turns a person's choices into a tree.
type resolver struct {
	*Push
	dispute
	gitshelf.Resolution
	item gitshelf.AttentionItem
	// seen is the dispute as the person knew it.
	seen dispute
}

// Resolve prepares the push of a merge of main and an item's commit.
func (p *Push) Resolve(ctx context.Context, snapshot *repo.Snapshot, item gitshelf.AttentionItem, choices gitshelf.Resolution, now time.Time) (err error) {
	p.judge.NoCheckout = true
	r := resolver{Push: p, Resolution: choices, item: item}
	if r.dispute, err = p.dispute(ctx, snapshot.Refs().Get(policy.MainRef), plumbing.NewHash(item.Commit)); err != nil {
		return err
	}
	if r.seen, err = r.asSeen(ctx); err != nil {
		return err
	}
	for _, file := range choices.Files {
		p.supplied = append(p.supplied, file.Path)
	}
	verb, tree := "Dismiss", r.main.Tree
	if !choices.Dismiss {
		verb = "Resolve"
		if tree, err = r.resolvedTree(ctx); err != nil {
			return err
		}
	}
	subject := verb + " a conflict"
	if item.Demand != "" {
		subject += " of demand " + item.Demand
	}
	commit, err := p.putOwnCommit(fmt.Sprintf("%s\n\n%s: %s\n", subject, itemTrailer, item.ID), now, tree, r.main.ID, r.kept.ID)
	if err != nil {
		return err
	}
	return p.prepareMade(ctx, snapshot, Command{Ref: policy.MainRef, New: commit})
}

func (r resolver) lookAgain(d refusal.Draft) error {
	return d.Fix("look at the item again, and resolve that version of it:\n  gitshelf attention show %s %s", r.judge.Project.Name, r.item.ID)
}

func (r resolver) asSeen(ctx context.Context) (dispute, error) {
	main, kept, _ := strings.Cut(r.Seen, "..")
	if r.Seen == "" {
		main, kept = r.item.Against, r.item.Commit
	}
	if main == "" && r.Seen == "" || main+".."+kept == r.version() {
		return r.dispute, nil
	}
	earlier, err := r.commitAt(ctx, plumbing.NewHash(main))
	switch {
	case err != nil:
		return dispute{}, err
	case earlier == nil || !plumbing.IsHash(kept) || !r.main.Reaches(earlier):
		return dispute{}, r.lookAgain(refusal.Invalid("%.100q is no version of this item", r.Seen))
	case kept != r.item.Commit:
		return dispute{}, r.lookAgain(refusal.New(gitshelf.ErrConflict, "the item's commit has changed since it was shown"))
	}
	return r.Push.dispute(ctx, earlier.ID, r.kept.ID)
}

func (r resolver) resolvedTree(ctx context.Context) (odb.ID, error) {
	chosen, err := r.choose()
	if err != nil {
		return odb.ID{}, err
	}
	if err := r.checkUnseen(chosen); err != nil {
		return odb.ID{}, err
	}
	if err := r.checkUnshown(chosen); err != nil {
		return odb.ID{}, err
	}
	edits := map[string]odb.Edit{}
	for _, path := range slices.Sorted(maps.Keys(chosen)) {
		if edits[path] = (odb.Edit{Path: path}); !chosen[path].Mode.IsFile() {
			continue
		}
		edits[path] = odb.Edit{Path: path, Mode: chosen[path].Mode, ID: chosen[path].Hash}
		if _, conflicts := r.find(path); conflicts {
			if err := r.clearFolder(path, edits); err != nil {
				return odb.ID{}, err
			}
		}
	}
	tree, err := r.applyEdits(ctx, r.main.Tree, r.tree, slices.Collect(maps.Values(edits)), r.Files)
	if err != nil {
		return odb.ID{}, err
	}
	return tree, r.checkMovedText(tree, chosen)
}

// sideFor is the side that decides a path, or "" if a file or nothing does.
func (r resolver) sideFor(path string) (side gitshelf.Side, named bool) {
	if r.supplies(path) {
		return "", true
	}
	for _, choice := range r.Sides {
		if choice.Path == path || choice.Path == readable(path) {
			return choice.Keep, true
		}
	}
	return r.Keep, false
}

func (r resolver) supplies(path string) bool {
	return slices.ContainsFunc(r.Files, func(file gitshelf.FileEdit) bool { return file.Path == path || file.Path == readable(path) })
}

// clearFolder makes room for a file that won against a folder.
func (r resolver) clearFolder(path string, edits map[string]odb.Edit) error {
	folder, err := r.store.Find(r.tree, path)
	if err != nil || folder.Mode != filemode.Dir {
		return err
	}
	return r.store.Diff(folder.Hash, odb.ID{}, func(change odb.Change) error {
		if below := path + "/" + change.Path; !change.IsFolder() {
			edits[below] = odb.Edit{Path: below}
		}
		return nil
	})
}

// choose returns what each decided path is to hold.
func (r resolver) choose() (map[string]odb.Entry, error) {
	for _, choice := range r.Sides {
		if _, conflicts := r.find(choice.Path); !conflicts {
			return nil, r.lookAgain(refusal.New(gitshelf.ErrConflict, "%.300q does not conflict", choice.Path).Paths(choice.Path))
		}
	}
	chosen := map[string]odb.Entry{}
	for _, file := range r.Files {
		if err := r.supply(file, chosen); err != nil {
			return nil, err
		}
	}
	var undecided, revived, wholeOnly []string
	for _, sides := range r.paths {
		if _, supplied := chosen[sides.path]; supplied {
			continue
		}
		side, named := r.sideFor(sides.path)
		if side == "" {
			undecided = append(undecided, readable(sides.path))
			continue
		}
		if sides.undone.any() && side != gitshelf.SideMain && !named {
			revived = append(revived, readable(sides.path))
			continue
		}
		entry, err := sides.keep(r.store, side)
		if errors.Is(err, errNoText) {
			wholeOnly = append(wholeOnly, readable(sides.path))
		} else if err != nil {
			return nil, err
		}
		chosen[sides.path] = entry
	}
	switch {
	case len(undecided) > 0:
		return nil, refusal.Invalid("nothing decides %s", policy.ListPaths(undecided)).Paths(undecided...).
			Fix("keep main, kept or both for the rest, or give a side or a merged file for each")
	case len(revived) > 0:
		return nil, refusal.Invalid("that would bring back a change to %s that main has undone since", policy.ListPaths(revived)).
			Paths(revived...).
			Fix("choose for each of those by name: --keep PATH=main leaves the change undone, and --keep PATH=kept brings it back")
	case len(wholeOnly) > 0:
		return nil, refusal.Invalid("cannot keep both in %s: that needs a text on each side", policy.ListPaths(wholeOnly)).
			Paths(wholeOnly...).
			Fix("give each of those one side, with --keep PATH=main or --keep PATH=kept, or a file of your own")
	}
	return chosen, nil
}

func (r resolver) supply(file gitshelf.FileEdit, chosen map[string]odb.Entry) (err error) {
	sides, conflicts := r.find(file.Path)
	if conflicts {
		file.Path = sides.path
	} else if sides.versions, err = r.mergedAt(file.Path); err != nil {
		return err
	}
	// The merge may have deleted it already.
	if file.Delete && (conflicts || sides.main.Mode.IsFile()) {
		chosen[file.Path] = odb.Entry{}
		return nil
	}
	if file.Content, err = r.mergedByHand(file, sides.versions, conflicts); err != nil {
		return err
	}
	edit, err := r.editFor(r.tree, file)
	chosen[file.Path] = odb.Entry{Mode: edit.Mode, Hash: edit.ID}
	return err
}

// mergedAt returns, for a path that does not conflict, main's file and the merge's.
func (r resolver) mergedAt(path string) (v versions, err error) {
	if v.main, err = r.fileAt(r.main.Tree, path); err != nil {
		return v, err
	}
	v.kept, err = r.fileAt(r.tree, path)
	return v, err
}

// mergedByHand checks a supplied file, and returns the bytes to store.
func (r resolver) mergedByHand(file gitshelf.FileEdit, v versions, conflicts bool) ([]byte, error) {
	main, _, err := linesAt(r.store, v.main)
	if err != nil {
		return nil, err
	}
	kept, _, err := linesAt(r.store, v.kept)
	if err != nil {
		return nil, err
	}
	var h *hunks
	if conflicts {
		if h, err = v.hunks(r.store); err != nil {
			return nil, err
		}
	}
	text, isText := textfile.Decode(file.Content)
	if line := leftMarker(text, h != nil, main.text, kept.text); line > 0 {
		return nil, refusal.Invalid("%.300q still has conflict markers, the first in line %d", file.Path, line).
			Paths(file.Path).
			Fix("edit it to what both sides meant, without the <<<<<<<, ======= and >>>>>>> lines; " +
				"underline a new heading with more or fewer than seven =")
	}
	// The merged text of a UTF-16 file is handed out as UTF-8, and comes back so.
	if h != nil && h.mark.utf16() != nil && isText && markOf(file.Content) == "" {
		return h.mark.save(text)
	}
	return file.Content, nil
}
