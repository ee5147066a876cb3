package push

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// While a commit waits, one of its changes may land some other way, and be undone.
// A merge looks only at the two tips and their base, so it would make that change
// again. This file finds such changes in main's landings, and has them conflict.

// undone is the part of a kept change to one path that main had, and gave up.
type undone struct {
	// whole says that main once had the very file that the kept commit would give it.
	whole bool
	// lines are those that the kept commit adds and main removed, and those that
	// it removes and main put back.
	lines passages
}

func (u undone) any() bool { return u.whole || len(u.lines) > 0 }

// watched is a path that the kept commit changes, while main's landings are searched.
type watched struct {
	disputed
	// names are its path, and those that the file has in the base and on main.
	names []string
	// file is its versions under those names.
	file versions
	// changed are the passages that the kept commit adds or removes, and main does not.
	changed passages
	// known holds, for each version of the file, those of changed that it has.
	known map[odb.Entry]passages
}

// findUndone sets undone on the paths that conflict, and adds those that have it and merge.
func (p *Push) findUndone(ctx context.Context, d *dispute) error {
	all, err := p.watchChanges(ctx, d)
	if err != nil {
		return err
	}
	byName := map[string][]*watched{}
	for _, w := range all {
		for _, name := range w.names {
			byName[name] = append(byName[name], w)
		}
	}
	for _, landing := range landingsUnknownTo(d.kept, d.main) {
		touched := map[*watched]bool{}
		err := p.store.Diff(landing.Parents[0].Tree, landing.Tree, func(change odb.Change) error {
			for _, w := range byName[change.Path] {
				touched[w] = true
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		for w := range touched {
			if err := p.inspectLanding(w, landing); err != nil {
				return err
			}
		}
	}
	conflicts := len(d.paths)
	d.paths = nil
	for i, w := range all {
		if i >= conflicts && !w.undone.any() {
			continue
		}
		// Main's side of a file that the kept commit renames is the file under its old name.
		if i >= conflicts && !w.undone.whole {
			w.base, w.main = w.file.main, w.file.main
		}
		d.paths = append(d.paths, w.disputed)
	}
	slices.SortFunc(d.paths, func(a, b disputed) int { return strings.Compare(a.path, b.path) })
	return nil
}

// watchChanges returns the paths that conflict, and then the others that the merge changes.
func (p *Push) watchChanges(ctx context.Context, d *dispute) ([]*watched, error) {
	changes := slices.Clone(d.paths)
	err := p.store.Diff(d.main.Tree, d.tree, func(change odb.Change) error {
		if _, conflicts := d.find(change.Path); !conflicts && !change.IsFolder() && !manifest.IsManifest(change.Path) {
			main := unnamed(change.Old)
			changes = append(changes, disputed{path: change.Path, versions: versions{main, main, unnamed(change.New)}})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	byMain, err := p.renamesOf(ctx, d, d.main)
	if err != nil {
		return nil, err
	}
	byKept, err := p.renamesOf(ctx, d, d.kept)
	if err != nil {
		return nil, err
	}
	all := make([]*watched, len(changes))
	for i, change := range changes {
		from := byKept.before(change.path)
		names := []string{change.path, byMain.before(change.path), from, byMain.after(from)}
		slices.Sort(names)
		w := &watched{disputed: change, names: slices.Compact(names), file: change.versions}
		// A rename by the kept commit neither adds nor removes the lines that it carries.
		if from != change.path {
			moved, err := p.movedTo(ctx, d, d.kept, change.path)
			if err != nil {
				return nil, err
			}
			w.file = *moved
		} else if byKept.after(change.path) != change.path {
			w.file = versions{}
		}
		all[i] = w
	}
	return all, nil
}

// landingsUnknownTo returns those of main's landings whose change the kept commit does not build on.
func landingsUnknownTo(kept, main *odb.Node) (landings []*odb.Node) {
	unknown := map[odb.ID]bool{}
	for _, commit := range odb.Exclusive([]*odb.Node{main}, []*odb.Node{kept}) {
		unknown[commit.ID] = true
	}
	for landing := main; unknown[landing.ID] && len(landing.Parents) > 1; landing = landing.Parents[0] {
		if unknown[landing.Parents[1].ID] {
			landings = append(landings, landing)
		}
	}
	return landings
}

// inspectLanding notes whether a landing gave main the kept file, and which of its changed lines it removed.
func (p *Push) inspectLanding(w *watched, landing *odb.Node) error {
	entry, err := p.fileAt(landing.Tree, w.path)
	if err != nil {
		return err
	}
	earlier, err := p.fileAt(landing.Parents[0].Tree, w.path)
	if err != nil {
		return err
	}
	if entry == w.kept && entry != earlier && w.kept != w.main && w.kept != w.base {
		w.undone.whole = true
	}
	if w.known == nil {
		if err := p.findChanged(w); err != nil {
			return err
		}
	}
	before, err := p.changedIn(w, landing.Parents[0].Tree)
	if err != nil {
		return err
	}
	after, err := p.changedIn(w, landing.Tree)
	maps.Copy(w.undone.lines, before.without(after))
	return err
}

func (p *Push) findChanged(w *watched) error {
	added, removed, err := passagesChanged(p.store, w.file.base, w.file.kept)
	if err != nil {
		return err
	}
	onMain, err := passagesAt(p.store, w.file.main)
	if err != nil {
		return err
	}
	w.changed, w.known, w.undone.lines = added.without(onMain), map[odb.Entry]passages{}, passages{}
	// A replaced line is known by what replaces it: main may have replaced it
	// with something else and put it back, which undoes nothing of the kept commit's.
	edits, err := versions{base: w.file.base, main: w.file.base, kept: w.file.kept}.hunks(p.store)
	if err != nil || edits == nil {
		return err
	}
	for _, region := range edits.regions {
		if slices.ContainsFunc(region.Theirs, linediff.HasWords) {
			continue
		}
		for _, line := range region.Ours {
			if removed.hasLine(line) && onMain.hasLine(line) {
				w.changed[strings.TrimSpace(line)] = true
			}
		}
	}
	return nil
}

// changedIn returns those of the changed passages that a tree has under any of the file's names.
func (p *Push) changedIn(w *watched, tree odb.ID) (passages, error) {
	found := passages{}
	for _, name := range w.names {
		entry, err := p.fileAt(tree, name)
		if err != nil {
			return nil, err
		}
		if _, read := w.known[entry]; !read {
			all, err := passagesAt(p.store, entry)
			if err != nil {
				return nil, err
			}
			w.known[entry] = w.changed.within(all)
		}
		maps.Copy(found, w.known[entry])
	}
	return found, nil
}
