package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/manifest"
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

func (j Judge) refusedAsPurged(paths []string) refusal.Draft {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return j.isShelf() && manifest.IsManifest(path) })
	where := ""
	if len(paths) > 0 {
		where = ": " + listPaths(paths)
	}
	return refusal.New(gitshelf.ErrRefused, "this would bring back what an admin purged from %s%s", j.Project.Name, where).Paths(paths...)
}

// refuseParked says what to do in the reason, as a sandbox shows no more than that.
func (j Judge) refuseParked(detail string) refusal.Draft {
	return refusal.New(gitshelf.ErrRefused, "this would bring back what an admin purged from %s, which the checkout has%s", j.Project.Name, detail)
}

// RefusePurgedFile explains that the server was asked to store purged content at a path.
func (j Judge) RefusePurgedFile(path string) error {
	return j.fix(j.refusedAsPurged([]string{path}), "leave that content out")
}

func (j Judge) refuseStaleWork(ctx context.Context, work stale, current odb.ID) error {
	paths, err := j.toRestore(work)
	if err != nil {
		return err
	}
	refused := j.refusedAsPurged(slices.Compact(slices.Sorted(slices.Values(slices.Concat(paths, work.touched)))))
	if work.parked {
		refused = j.refuseParked(" in its commits; git push origin HEAD names the commands that recover it")
	}
	name := plumbing.ReferenceName(work.ref.Name)
	j.Pushed = plumbing.ZeroHash
	switch {
	case j.Importing:
		return j.fix(refused, "take that content out of every commit")
	case j.NoCheckout:
		return j.fix(refused, "leave that content out")
	case name.IsNote():
		return j.fix(refused, "take the server's notes, then add your unpushed ones again from the ref that is set aside",
			fmt.Sprint("git update-ref refs/set-aside/", short(work.tip), " ", work.tip),
			"git fetch origin "+shell.Quote("+"+work.ref.Name+":"+work.ref.Name))
	case name.IsTag() && !current.IsZero() && current == j.Past.Current(work.ref.ID):
		return j.fix(refused, "take the server's rewritten tags", fetchTags)
	case name.IsTag() && len(work.own) == 0:
		return j.fix(refused, "move the tag to the rewritten commit", append(work.fetch(), work.retag(work.base.ID.String(), current)...)...)
	}
	advice, moves := work.move(paths)
	last, err := j.publish(ctx, work, current)
	if err != nil {
		return err
	}
	return j.fix(refused, advice, slices.Concat([]string{switchTo(work.tip)}, work.fetch(), moves, last)...)
}

// toRestore lists the paths at stake that the tip has otherwise than its new base.
func (j Judge) toRestore(work stale) (paths offenders, _ error) {
	var base odb.ID
	if work.base != nil {
		base = work.base.Tree
	}
	tip, _, err := j.Store.Links(work.tip)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(work.touched, slices.Sorted(maps.Keys(work.affected))) {
		path = j.widest(path, work)
		var entries [2]odb.Entry
		for i, tree := range []odb.ID{base, tip} {
			if entries[i], err = j.Store.Find(tree, path); err != nil {
				return nil, err
			}
		}
		if entries[0] != entries[1] {
			paths.add(path)
		}
	}
	return paths, nil
}

// switchTo prefers a branch, which would otherwise stay stale.
func switchTo(commit odb.ID) string {
	return fmt.Sprintf(`test "$(git rev-parse HEAD)" = %s || git switch $(git for-each-ref --count=1 --points-at %[1]s `+
		`--format='%%(refname:lstrip=2)' refs/heads | grep . || echo --detach %[1]s)`, commit)
}

const fetchTags = "git fetch --force --tags origin"

func (w stale) fetch() []string {
	if len(w.old) == 0 {
		return nil
	}
	// No branch need reach the base any more.
	return []string{fetchTags, "git fetch origin " + w.base.ID.String()}
}

// move takes HEAD's work onto the new history. It keeps the commits apart when it can.
func (w stale) move(paths []string) (advice string, commands []string) {
	if len(w.touched) == 0 && !w.merges {
		return "history was rewritten, so move your unpushed commits onto the new one",
			[]string{fmt.Sprint("git rebase --autostash --onto ", w.base.ID, " ", w.old[0])}
	}
	unwind, restore := "git checkout -q --orphan redo-"+short(w.tip), "git rm -q -r -f -- "
	if w.base != nil {
		unwind, restore = "git reset --soft "+w.base.ID.String(), "git restore --source=HEAD --staged --worktree -- "
	}
	commands = []string{unwind}
	if len(paths) > 0 {
		commands = append(commands, restore+pathspecs(paths))
	}
	advice = fmt.Sprintf("redo your unpushed commits as one, without your versions of those files (commit %s still has them)", short(w.tip))
	return advice, append(commands, "git commit --allow-empty -C "+w.tip.String())
}

// publish is what follows once HEAD is on the new history.
func (j Judge) publish(ctx context.Context, work stale, current odb.ID) ([]string, error) {
	ref := work.ref.Name
	pull := "git pull --rebase --autostash origin " + shell.Quote(ref)
	switch name := plumbing.ReferenceName(ref); {
	case work.parked:
		return nil, nil
	case name.IsTag():
		return work.retag("HEAD", current), nil
	case current.IsZero():
		return []string{pushTo(ref)}, nil
	case !name.IsBranch():
		return []string{"git push origin " + shell.Quote("+HEAD:"+ref)}, nil
	case len(work.own) == 0:
		return []string{pull}, nil
	case j.isShelf() && ref == MainRef || work.base == nil:
		return []string{pushTo(ref)}, nil
	}
	tip, err := j.Store.Node(ctx, current)
	if err != nil || work.base.Reaches(tip) {
		return []string{pushTo(ref)}, err
	}
	return []string{pull, pushTo(ref)}, nil
}

func (w stale) retag(target string, current odb.ID) []string {
	name := shell.Quote(strings.TrimPrefix(w.ref.Name, "refs/tags/"))
	tag := "git tag --force -- " + name + " " + target
	if w.ref.ID != w.tip {
		tag = fmt.Sprintf("git cat-file tag %s | sed '1,/^$/d' | git tag --force --file - -- %s %s", w.ref.ID, name, target)
	}
	refspec := w.ref.Name
	if !current.IsZero() {
		refspec = "+" + refspec // as the refused push was
	}
	return []string{tag, "git push origin " + shell.Quote(refspec)}
}
