package browse

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Combined is one page of what some pushes to a branch did together. The
// changes that stand come before those that were reverted.
type Combined struct {
	Changes
	// Paths counts the files of all pages. Standing and Reverted count those that have such a change.
	Paths, Standing, Reverted int
	// Partial says that the later pushes were left out, for the time that they would take.
	Partial bool
}

// Combine sums up push events, given oldest first. A file that another changed
// between two of them has a diff for each stretch, so that the other's lines are
// in none. A push that reverts marks what it undid, and adds nothing.
func (b Browser) Combine(ctx context.Context, pushes []gitshelf.Event, page PageQuery) (combined Combined, err error) {
	w, all := b.walker(ctx, math.MaxInt), stretches{}
	for _, push := range pushes {
		err := all.add(w, push)
		if combined.Partial = errors.Is(err, errTired); combined.Partial {
			break
		} else if err != nil {
			return combined, err
		}
	}
	var listed []fileChange
	for _, reverted := range []bool{false, true} {
		changes, err := w.pairRenames(all.list(reverted), func(odb.Change) bool { return true })
		if err != nil {
			return combined, err
		}
		listed = append(listed, changes...)
	}
	combined.count(listed)
	combined.Changes, err = b.pageOf(listed, page)
	return combined, err
}

func (c *Combined) count(changes []fileChange) {
	all, standing, reverted := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, change := range changes {
		all[change.Path] = true
		if change.reverted {
			reverted[change.Path] = true
		} else {
			standing[change.Path] = true
		}
	}
	c.Paths, c.Standing, c.Reverted = len(all), len(standing), len(reverted)
}

// stretches holds, by path, each run of changes that nobody else's interrupted.
type stretches map[string][]fileChange

func (s stretches) add(w *walker, push gitshelf.Event) (err error) {
	var trees [2]odb.ID
	for i, commit := range []string{push.Before, push.After} {
		if id := plumbing.NewHash(commit); !id.IsZero() {
			if trees[i], _, err = w.Links(id); err != nil {
				return err
			}
		}
	}
	return w.Diff(trees[0], trees[1], func(change odb.Change) error {
		switch last := s.open(change.Path); {
		case !w.browser.shows(change, ""):
		case push.Reverts != "":
			s.revert(change)
		case last != nil && isSameEntry(last.New, change.Old):
			last.New = change.New
		case len(s) == maxFilesTotal:
			return errTired
		default:
			s[change.Path] = append(s[change.Path], fileChange{Change: change, resumed: last != nil})
		}
		return w.check()
	})
}

// open returns the path's last stretch, unless that was reverted.
func (s stretches) open(path string) *fileChange {
	if all := s[path]; len(all) > 0 && !all[len(all)-1].reverted {
		return &all[len(all)-1]
	}
	return nil
}

// revert marks the stretches that a change undid. There are several, or one under
// another path, if another has renamed the file between or after them.
func (s stretches) revert(undoing odb.Change) {
	at := undoing.Old
	last := s.open(undoing.Path)
	if last != nil {
		last.reverted, at = true, last.Old
	}
	var chain []*fileChange
	for !isSameEntry(at, undoing.New) {
		earlier := s.endingIn(at, undoing.New, chain)
		if earlier == nil {
			return
		}
		chain, at = append(chain, earlier), earlier.Old
	}
	for _, stretch := range chain {
		stretch.reverted = true
	}
}

// endingIn returns an open stretch that left a file as end, best one that found it as start.
func (s stretches) endingIn(end, start odb.Entry, except []*fileChange) (found *fileChange) {
	for path := range s {
		switch last := s.open(path); {
		case last == nil || !isSameEntry(last.New, end) || slices.Contains(except, last):
		case isSameEntry(last.Old, start):
			return last
		case !last.Deleted() && (found == nil || last.Path < found.Path):
			found = last
		}
	}
	return found
}

func (s stretches) list(reverted bool) (changes []fileChange) {
	for _, all := range s {
		for _, change := range all {
			if change.reverted == reverted && !isSameEntry(change.Old, change.New) {
				changes = append(changes, change)
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b fileChange) int { return strings.Compare(a.Path, b.Path) })
	return changes
}
