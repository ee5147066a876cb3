package workspace

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/saving"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

// Saves reaches the work that sandboxes have saved, also after they are gone: that
// of one project, and that of this machine's sandboxes of no project.
type Saves struct {
	// Project may be empty. Otherwise Server must be its admin's, or its organisation's service's.
	Project string
	Server  *client.Client
	// StateDir is as in [Options].
	StateDir string
}

func (s Saves) state() (host.StateSaves, error) {
	options, err := Options{StateDir: s.StateDir}.withDefaults()
	return host.StateSaves(options.StateDir), err
}

// List returns the saves that have content, oldest first.
func (s Saves) List(ctx context.Context) ([]gitshelf.Save, error) {
	state, err := s.state()
	if err != nil {
		return nil, err
	}
	saves, err := state.List()
	if err == nil && s.Project != "" {
		var ofProject []gitshelf.Save
		ofProject, err = s.Server.ListSaves(ctx, s.Project, gitshelf.SaveFilter{})
		saves = append(saves, ofProject...)
	}
	slices.SortStableFunc(saves, func(a, b gitshelf.Save) int { return a.SavedAt.Compare(b.SavedAt) })
	return slices.DeleteFunc(saves, func(save gitshelf.Save) bool { return save.SavedAt.IsZero() }), err
}

// Find returns the save with this id, or else the latest with work of a sandbox of this name.
func (s Saves) Find(ctx context.Context, name string) (gitshelf.Save, error) {
	saves, err := s.List(ctx)
	if err != nil {
		return gitshelf.Save{}, err
	}
	for _, fits := range []func(gitshelf.Save) bool{
		func(save gitshelf.Save) bool { return save.ID == name },
		func(save gitshelf.Save) bool { return save.Sandbox == name && save.HoldsWork },
		func(save gitshelf.Save) bool { return save.Sandbox == name },
	} {
		for _, save := range slices.Backward(saves) {
			if fits(save) {
				return save, nil
			}
		}
	}
	return gitshelf.Save{}, refusal.New(gitshelf.ErrNotFound, "%s has no save of %.80q", cmp.Or(s.Project, "the state folder"), name).
		Fix("see what there is with: gitshelf workspace saves --project %s", cmp.Or(s.Project, "ORG/NAME"))
}

// RecoverOptions vary [Saves.Recover].
type RecoverOptions struct {
	// Dir is in a clone of one of the sandbox's repositories. Empty means the current folder.
	Dir string
	// Slot or Shelf picks the repository, if the clone's remotes do not.
	Slot  string
	Shelf bool
	// Branch is recovered/ and the sandbox's name, unless it is given.
	Branch string
}

// Recover gives a clone a save's work as new branches, and checks nothing out. Branch gets the
// commits of the sandbox's branch, and its uncommitted files as one more. Each stash, and other
// branch or worktree with work, gets a branch whose name starts the same. The save stays.
func (s Saves) Recover(ctx context.Context, save gitshelf.Save, options RecoverOptions) (gitshelf.Recovered, error) {
	recovery := saving.Recovery{
		Dir: options.Dir, Slot: options.Slot, Shelf: options.Shelf, Branch: cmp.Or(options.Branch, "recovered/"+save.Sandbox), IsSame: isSameRepository,
	}
	return saving.Recover(ctx, recovery, func() (io.ReadCloser, error) {
		if save.Project != "" {
			return s.Server.ReadSave(ctx, save.Project, save.ID)
		}
		state, err := s.state()
		if err != nil {
			return nil, err
		}
		return state.Open(save.ID)
	})
}

func isSameRepository(a, b string) bool {
	first, errA := repourl.Parse(a)
	second, errB := repourl.Parse(b)
	return errA == nil && errB == nil && first.Identity() == second.Identity()
}

// Forget deletes a save. A sandbox that still runs saves again.
func (s Saves) Forget(ctx context.Context, save gitshelf.Save) error {
	if save.Project != "" {
		return s.Server.DeleteSave(ctx, save.Project, save.ID)
	}
	state, err := s.state()
	if err != nil {
		return err
	}
	return state.Forget(save)
}
