package push

import (
	"maps"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// checkUnseen refuses to decide a conflict that is new to the person, or to
// overwrite what main has gained since they looked.
func (r resolver) checkUnseen(chosen map[string]odb.Entry) error {
	var unseen []string
	for _, path := range slices.Sorted(maps.Keys(chosen)) {
		now, conflicts := r.find(path)
		then, conflicted := r.seen.find(path)
		var err error
		if !conflicts {
			if now.main, err = r.sideOf(r.main, path, odb.Entry{}); err == nil {
				then.main, err = r.sideOf(r.seen.main, path, odb.Entry{})
			}
		}
		if err != nil {
			return err
		}
		// A change that landed and was undone leaves main's file as it was.
		changed := now.main != then.main || now.undone.whole != then.undone.whole || !maps.Equal(now.undone.lines, then.undone.lines)
		if conflicts && !conflicted || changed && chosen[path] != now.main {
			unseen = append(unseen, readable(path))
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	return r.lookAgain(refusal.New(gitshelf.ErrConflict, "main has changed %s in the meantime", policy.ListPaths(unseen)).Paths(unseen...))
}

// checkUnshown refuses to land a change at a path that the merge did not touch
// when the person looked. A rename or a new merge base can bring one, even
// outside the paths that the pusher's token was held to.
func (r resolver) checkUnshown(chosen map[string]odb.Entry) error {
	shown := map[string]bool{}
	for _, sides := range r.seen.paths {
		shown[sides.path] = true
	}
	err := r.store.Diff(r.seen.main.Tree, r.seen.tree, func(change odb.Change) error {
		shown[change.Path] = shown[change.Path] || !change.IsFolder()
		return nil
	})
	if err != nil {
		return err
	}
	var unshown []string
	err = r.store.Diff(r.main.Tree, r.tree, func(change odb.Change) error {
		if _, decided := chosen[change.Path]; !decided && !shown[change.Path] && !change.IsFolder() && !manifest.IsManifest(change.Path) {
			unshown = append(unshown, readable(change.Path))
		}
		return nil
	})
	if err != nil || len(unshown) == 0 {
		return err
	}
	return r.lookAgain(refusal.New(gitshelf.ErrConflict, "the kept commit would now also change %s", policy.ListPaths(unshown)).Paths(unshown...))
}

// checkMovedText refuses to land half of a move: the removal of a text, without
// the conflicting hunk that the kept commit moves it to.
func (r resolver) checkMovedText(resolved odb.ID, chosen map[string]odb.Entry) error {
	// targets holds the path that the kept commit has each left-out passage in.
	targets := map[string]string{}
	for _, sides := range r.paths {
		if side, _ := r.sideFor(sides.path); side != gitshelf.SideMain {
			continue
		}
		leftOut, _, err := passagesChanged(r.store, chosen[sides.path], sides.kept)
		if err != nil {
			return err
		}
		for passage := range leftOut {
			targets[passage] = sides.path
		}
	}
	if len(targets) == 0 {
		return nil
	}
	// sources holds the path that each passage is removed from.
	sources, arrived := map[string]string{}, passages{}
	err := r.store.Diff(r.main.Tree, resolved, func(change odb.Change) error {
		if change.IsFolder() || manifest.IsManifest(change.Path) {
			return nil
		}
		added, removed, err := passagesChanged(r.store, change.Old, change.New)
		maps.Copy(arrived, added)
		if !r.supplies(change.Path) {
			for passage := range removed {
				sources[passage] = change.Path
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, passage := range slices.Sorted(maps.Keys(sources)) {
		if target, leftOut := targets[passage]; leftOut && !arrived[passage] {
			from, to := readable(sources[passage]), readable(target)
			return refusal.New(gitshelf.ErrInvalid,
				"the kept commit moves text from %.300q into a conflict in %.300q, so keeping main there would leave that text nowhere", from, to).
				Paths(to).
				Fix("keep both or kept there, or dismiss the item to leave the text where it is; "+
					"to let it go, name %.300q in --delete or --file", from)
		}
	}
	return nil
}
