package browse

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// A merge differs from each parent by the other's work, which is not its maker's.
// Its own changes are where it differs from the merge that git would have made
// alone: the conflicts in which it took a side, and whatever it added or dropped.

// isLanding reports whether the server made the merge, to land a push on a shelf.
func (b Browser) isLanding(ctx context.Context, merge *odb.Node) (bool, error) {
	if b.Project.Kind != gitshelf.KindShelf {
		return false, nil
	}
	main, err := b.node(ctx, "")
	return err == nil && main.HasFirstAncestor(merge), err
}

// ownChanges returns a merge's own changes to a file or folder, without manifests.
func (w *walker) ownChanges(merge *odb.Node, path string) (own []odb.Change, err error) {
	if len(merge.Parents) > 2 {
		// git makes such a merge only where nothing conflicts.
		err = w.Introduced(merge, func(change odb.Change) error {
			if w.browser.shows(change, path) {
				own = append(own, change)
			}
			return w.check()
		})
		return own, err
	}
	bases := odb.MergeBases(merge.Parents[0], merge.Parents[1])
	if len(bases) == 0 {
		bases = []*odb.Node{nil}
	}
	if own, err = w.remerge(merge, bases[0], path); err != nil {
		return nil, err
	}
	// A file that follows from any of several bases needed no decision.
	for _, base := range bases[1:] {
		others, err := w.remerge(merge, base, path)
		if err != nil {
			return nil, err
		}
		own = slices.DeleteFunc(own, func(c odb.Change) bool {
			return !slices.ContainsFunc(others, func(other odb.Change) bool { return other.Path == c.Path })
		})
	}
	return own, nil
}

// mergedEntries are what a merge's base, its two parents and it have at one path.
type mergedEntries struct{ base, ours, theirs, result odb.Entry }

// plain is the entry that stands without a look inside, unless both sides changed it.
func (e mergedEntries) plain() (_ odb.Entry, ok bool) {
	if isSameEntry(e.ours, e.base) {
		return e.theirs, true
	}
	return e.ours, isSameEntry(e.theirs, e.base) || isSameEntry(e.theirs, e.ours)
}

func isSameEntry(a, b odb.Entry) bool { return a.Hash == b.Hash && a.Mode == b.Mode }

// remerger merges two parents again, to compare that with their merge.
type remerger struct {
	*walker
	merge, base *odb.Node
	own         []odb.Change
	// renamed holds the former paths of the files that were followed.
	renamed map[string]bool
}

func (w *walker) remerge(merge, base *odb.Node, path string) (_ []odb.Change, err error) {
	var found [4]odb.Entry
	for i, commit := range []*odb.Node{base, merge.Parents[0], merge.Parents[1], merge} {
		if found[i], err = w.entry(commit, path); err != nil {
			return nil, err
		}
	}
	r := remerger{walker: w, merge: merge, base: base, renamed: map[string]bool{}}
	err = r.compare(path, mergedEntries{found[0], found[1], found[2], found[3]})
	return slices.DeleteFunc(r.own, func(c odb.Change) bool { return c.Deleted() && r.renamed[c.Path] }), err
}

func (r *remerger) compare(path string, e mergedEntries) error {
	if plain, ok := e.plain(); ok && isSameEntry(plain, e.result) || r.browser.IsGenerated(path) {
		return nil
	}
	if err := r.check(); err != nil {
		return err
	}
	trees := []odb.ID{odb.Subtree(e.base), odb.Subtree(e.ours), odb.Subtree(e.theirs), odb.Subtree(e.result)}
	if !slices.ContainsFunc([]odb.Entry{e.base, e.ours, e.theirs, e.result}, func(e odb.Entry) bool { return e.Mode == filemode.Dir }) {
		return r.compareFile(path, e)
	}
	if path != "" {
		path += "/"
	}
	return r.Align(trees, func(name string, found []odb.Entry) error {
		return r.compare(path+name, mergedEntries{found[0], found[1], found[2], found[3]})
	})
}

func (r *remerger) compareFile(path string, e mergedEntries) error {
	for side, commit := range map[*odb.Entry]*odb.Node{&e.base: r.base, &e.ours: r.merge.Parents[0], &e.theirs: r.merge.Parents[1]} {
		former, entry, err := r.formerFile(commit, r.merge, path)
		if err != nil {
			return err
		}
		if former != path {
			*side, r.renamed[former] = entry, true
		}
	}
	expected, ok := e.plain()
	if !ok {
		var err error
		if expected, err = r.mergeFile(e); err != nil {
			return err
		}
	}
	if !isSameEntry(expected, e.result) {
		r.own = append(r.own, odb.Change{Path: path, Old: expected, New: e.result})
	}
	return nil
}

// mergeFile merges texts, with marks around their conflicts. Of other files it
// returns a side that the result gave up.
func (r *remerger) mergeFile(e mergedEntries) (odb.Entry, error) {
	givenUp := e.ours
	if isSameEntry(e.ours, e.result) {
		givenUp = e.theirs
	}
	if !odb.IsRegular(e.ours) || !odb.IsRegular(e.theirs) {
		return givenUp, nil
	}
	var texts [3]string
	for i, entry := range []odb.Entry{e.base, e.ours, e.theirs} {
		content, err := r.browser.content(entry, maxDiffBytes)
		if err != nil || content.Form != FormText || content.Recoded {
			return givenUp, err
		}
		texts[i] = content.Text
	}
	merged := e.ours
	if merged.Mode == e.base.Mode {
		merged.Mode = e.theirs.Mode
	}
	// Keeping both sides adds and drops nothing, and a shelf's clones do so unasked.
	regions := linediff.Regions(texts[0], texts[1], texts[2])
	for _, inOrder := range [][]linediff.Region{regions, linediff.Regions(texts[0], texts[2], texts[1])} {
		both := linediff.Settle(inOrder, func(region linediff.Region) []string { return region.Both })
		if merged.Hash = plumbing.ComputeHash(plumbing.BlobObject, []byte(both)); isSameEntry(merged, e.result) {
			return merged, nil
		}
	}
	marked := linediff.Settle(regions, func(region linediff.Region) []string {
		return region.Marked(r.merge.Parents[0].ID.String()[:7], r.merge.Parents[1].ID.String()[:7])
	})
	merged.Hash = r.Put(plumbing.BlobObject, []byte(marked))
	return merged, nil
}
