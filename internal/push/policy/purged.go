package policy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// isPurged is false for what the server has made again since, such as a manifest.
func (j Judge) isPurged(id odb.ID) bool { return j.Past.Took(id) && !j.Store.IsStored(id) }

// CheckPurged refuses a pack that holds anything that a purge took. It judges
// the pack as a whole, since the journal stores all of it when any ref is
// accepted or a conflict is kept. The pack may be incomplete.
func (j Judge) CheckPurged(ctx context.Context, pack *odb.Pack, pushed []journal.Ref, current func(ref string) odb.ID) error {
	if j.Past.IsEmpty() || !slices.ContainsFunc(slices.Collect(pack.IDs()), j.isPurged) {
		return nil
	}
	for _, ref := range pushed {
		work, err := j.staleWork(ctx, ref)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && (len(work.old) > 0 || len(work.touched) > 0):
			return j.refuseStaleWork(ctx, work, current(ref.Name))
		}
	}
	if slices.ContainsFunc(pushed, func(ref journal.Ref) bool { return strings.HasPrefix(ref.Name, wire.ParkedRefs) }) {
		return j.refuseParked(" in a file, a stash or another branch").Fix("remove that, and park again")
	}
	return j.refusedAsPurged(nil).Fix("push again without the object or tag that names it; if there is none, copy your changes to a new clone")
}

// stale is what a ref brings from a clone that is older than a purge.
type stale struct {
	ref journal.Ref
	// tip is the commit that the ref leads to, and own are the unpushed ones.
	tip odb.ID
	own []odb.ID
	// old are the rewritten commits that the work builds on.
	old []odb.ID
	// base is the latest commit that it builds on, as the server has it now, or nil.
	base   *odb.Node
	merges bool
	// affected are the files that the purge changed in old. Touched are those
	// that own changes, and any in which it brings purged content.
	affected map[string]bool
	touched  offenders
	// parked says that the ref is a sandbox's whole state, and tip its HEAD.
	parked bool
}

var errTooManyPaths = errors.New("the commits change too many paths")

func (j Judge) staleWork(ctx context.Context, ref journal.Ref) (work stale, err error) {
	work = stale{ref: ref, affected: map[string]bool{}}
	if work.tip, work.parked, err = j.tipOf(ref.ID); err != nil {
		return work, err
	}
	if err := j.findBases(ctx, &work); err != nil {
		return work, err
	}
	// Nothing has checked these trees' shapes yet.
	budget := 4 * j.Limits.TreeEntries
	diff := func(from, to odb.ID, visit func(odb.Change)) error {
		return j.diffCommits(from, to, func(change odb.Change) error {
			budget--
			if budget < 0 {
				return errTooManyPaths
			}
			if !change.IsFolder() {
				visit(change)
			}
			return ctx.Err()
		})
	}
	for _, old := range work.old {
		if err := diff(old, j.Past.Current(old), func(change odb.Change) { work.affected[change.Path] = true }); err != nil {
			return work, err
		}
	}
	for _, commit := range work.own {
		_, parents, err := j.Store.Links(commit)
		if err != nil {
			return work, err
		}
		err = diff(append(parents, odb.ID{})[0], commit, func(change odb.Change) {
			// An edit of the leaked file is a new blob, which may well still hold the leak.
			isVersion := len(work.old) > 0 && (work.affected[change.Path] || j.Past.Covering(change.Path) != "")
			if isVersion || j.isPurged(change.New.Hash) {
				work.touched.add(j.widest(change.Path, work))
			}
		})
		if err != nil {
			return work, err
		}
	}
	return work, nil
}

// widest names a purged folder for each of its files, which may be many.
func (j Judge) widest(path string, work stale) string {
	if len(work.old) == 0 {
		return path
	}
	return cmp.Or(j.Past.Covering(path), path)
}

func (j Judge) diffCommits(from, to odb.ID, visit func(odb.Change) error) (err error) {
	var trees [2]odb.ID
	for i, commit := range []odb.ID{from, to} {
		if !commit.IsZero() && err == nil {
			trees[i], _, err = j.Store.Links(commit)
		}
	}
	if err != nil {
		return err
	}
	return j.Store.Diff(trees[0], trees[1], visit)
}

func (j Judge) tipOf(id odb.ID) (tip odb.ID, parked bool, _ error) {
	tip, kind, err := j.Store.Peel(id)
	if err != nil || kind != plumbing.CommitObject {
		return tip, false, cmp.Or(err, errors.New("the ref leads to no commit"))
	}
	commit, err := j.Store.Commit(tip)
	if err == nil && commit.Committer.Email == parkedCommitter && len(commit.ParentHashes) > 1 {
		return commit.ParentHashes[0], true, nil
	}
	return tip, false, err
}

const parkedCommitter = "parked@gitshelf.invalid"

// findBases walks by links, since a shallow clone brings no whole history.
func (j Judge) findBases(ctx context.Context, work *stale) error {
	seen := map[odb.ID]bool{}
	for queue := []odb.ID{work.tip}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		switch {
		case seen[id]:
			continue
		case j.isPurged(id):
			work.old = append(work.old, id)
		case !j.Store.IsStored(id):
			_, parents, err := j.Store.Links(id)
			if err != nil {
				return err
			}
			seen[id] = true
			work.own, work.merges, queue = append(work.own, id), work.merges || len(parents) > 1, append(queue, parents...)
			continue
		}
		seen[id] = true
		base, err := j.Store.Node(ctx, j.Past.Current(id))
		if err != nil {
			return err
		}
		if work.base == nil || base.IsNewerThan(work.base) {
			work.base = base
		}
	}
	return nil
}
