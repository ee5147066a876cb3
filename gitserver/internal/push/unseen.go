package push

import (
	"maps"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/manifest"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/gitserver/internal/policy"
	"github.com/gitshelf/gitshelf/internal/refusal"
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
		if conflicts && !conflicted || now.main != then.main && chosen[path] != now.main {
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
