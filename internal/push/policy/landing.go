package policy

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// Landing is a push to a shelf's main.
type Landing struct {
	// Gained is what main gains, and its Tip is the pushed commit.
	Gained Range
	OldTip *odb.Node
}

// commands wraps steps that mend the merged tree. A merge can carry an edit to
// a path that the pusher does not have yet, so they start from the same merge.
func (l Landing) commands(message string, steps ...string) []string {
	var pull []string
	if !l.Gained.Tip.Reaches(l.OldTip) {
		pull = []string{pullMain}
	}
	return slices.Concat(pull, steps, []string{"git commit -m '" + message + "'", pushTo(MainRef)})
}

// CheckMerged judges what the landing changes: the old tip against the merged tree.
func (j Judge) CheckMerged(ctx context.Context, l Landing, merged odb.ID) error {
	var forbidden offenders
	var found findings
	var misfit *misfit
	// added holds the new names of each folder that has any.
	added := map[string][]string{}
	err := j.Store.Diff(l.OldTip.Tree, merged, func(change odb.Change) error {
		if change.Added() {
			folder, name := path.Split(change.Path)
			added[folder] = append(added[folder], name)
			misfit = misfit.with(change)
		}
		if change.IsFolder() || manifest.IsManifest(change.Path) {
			return nil
		}
		if !j.Caller.MayWrite(change.Path) {
			forbidden.add(change.Path)
		} else if err := j.checkSupersedes(merged, change); err != nil {
			return err
		}
		return j.inspect(change, &found)
	})
	switch {
	case err != nil:
		return err
	case misfit != nil:
		return j.refuseLayout(l, misfit)
	case len(forbidden) > 0:
		return j.refusePaths(forbidden, "undo those changes",
			l.commands("Undo changes outside my paths",
				"git restore --source "+l.OldTip.ID.String()+" --staged --worktree -- "+pathspecs(forbidden)))
	}
	if err := j.refuseContent(found, l.Gained); err != nil {
		return err
	}
	if err := j.checkCollisions(l, merged, added); err != nil {
		return err
	}
	if err := j.checkConversions(ctx, l, merged); err != nil {
		return err
	}
	return j.checkMergedLFS(ctx, l, merged)
}

func (j Judge) refusePaths(paths []string, advice string, commands []string) error {
	allowed := "all but other demands' folders"
	if j.Caller.Paths != nil {
		allowed = "only " + listPaths(j.Caller.Paths)
	}
	return j.fix(refusal.New(gitshelf.ErrForbidden, "this token may write %s, and the push changes %s", allowed, listPaths(paths)).Paths(paths...),
		advice, commands...)
}

// CheckConflicts refuses to keep a push that touches files that the caller may
// not write, since a person who resolved it would land those too. Marked is the
// merged tree with its conflicts.
func (j Judge) CheckConflicts(l Landing, conflicts []string, marked odb.ID) error {
	forbidden := offenders(slices.DeleteFunc(slices.Clone(conflicts), j.Caller.MayWrite))
	err := j.Store.Diff(l.OldTip.Tree, marked, func(change odb.Change) error {
		if !change.IsFolder() && !manifest.IsManifest(change.Path) && !j.Caller.MayWrite(change.Path) {
			forbidden.add(change.Path)
		}
		return nil
	})
	if err != nil || len(forbidden) == 0 {
		return err
	}
	return j.refusePaths(forbidden, "leave those changes out", l.Gained.redo(leaveOut(forbidden)))
}

// RefuseConflict explains a real conflict. keptAt is the ref that keeps the
// pushed commits, or "".
func (j Judge) RefuseConflict(tip odb.ID, conflicts []string, keptAt string) error {
	kept := ""
	if keptAt != "" {
		kept = "; your commits are kept at " + keptAt
	}
	refused := refusal.New(gitshelf.ErrConflict, "conflict: someone else also changed %s%s", listPaths(conflicts), kept).Paths(conflicts...)
	switch {
	case j.Importing:
		return refused.Fix("import into a folder that is not in use, with --into index/FOLDER")
	case j.NoCheckout:
		return refused.Fix("read those files at %s, apply your change to them, and commit again with that commit as base", tip)
	}
	return j.fix(refused, "merge, settle the conflict and push again",
		pullMain,
		"# edit each conflicting file to keep what both sides meant, then:",
		"git commit -a --no-edit",
		pushTo(MainRef))
}

// RefuseUnrelated explains a push that shares no commit with main.
func (j Judge) RefuseUnrelated() error {
	return j.fix(refusal.New(gitshelf.ErrRefused, "the pushed history shares no commit with this shelf"),
		"work in a clone of the shelf, or have an admin bring this history in",
		"gitshelf project import "+j.Project.Name+" . --into index/imported")
}

// RefuseRewind explains a push of a commit that is behind one that the same
// demand landed. It may be a forced push that means to undo that commit.
func (j Judge) RefuseRewind(pushed, landed *odb.Node) error {
	revert := "git revert --no-edit "
	if len(landed.Parents) > 1 {
		// The second parent of a pull's merge is main as it was.
		revert += "-m 2 "
	}
	return j.fix(
		refusal.New(gitshelf.ErrRefused, "main is append-only, and %s is behind %s, which this demand already landed", short(pushed.ID), short(landed.ID)),
		"if you are merely behind, git pull is all you need; to undo that commit, revert it",
		"git pull --ff-only origin main", revert+landed.ID.String(), pushTo(MainRef))
}

// ListPaths names paths in a sentence of a refusal.
func ListPaths(paths []string) string { return listPaths(paths) }

// IsForeign reports whether a shelf commit's author is someone other than the
// person that the credential names.
func (j Judge) IsForeign(authorEmail string) bool {
	person := j.Caller.Actor.Person
	return j.isShelf() && person.Email != "" && !strings.EqualFold(authorEmail, person.Email)
}

// CheckAuthors refuses foreign commits unless the project only flags them. The
// range holds commits that no ref reaches yet: the others were judged under the
// credential that brought them.
func (j Judge) CheckAuthors(r Range) error {
	person := j.Caller.Actor.Person
	if !j.isShelf() || person.Email == "" || j.Project.Authors == gitshelf.AuthorsFlag || j.Importing {
		return nil
	}
	for _, node := range r.Commits {
		commit, err := j.Store.Commit(node.ID)
		if err != nil {
			return err
		}
		if !j.IsForeign(commit.Author.Email) {
			continue
		}
		author := person.Name + " <" + person.Email + ">"
		return j.fix(
			refusal.New(gitshelf.ErrForbidden, "commit %s has the author %.200q, but this token writes for %s", short(node.ID), commit.Author.String(), author),
			"make that person the author of your unpushed commits",
			"git config author.name "+shell.Quote(person.Name),
			"git config author.email "+shell.Quote(person.Email),
			r.reauthor(author), pushTo(r.Ref))
	}
	return nil
}

func (r Range) reauthor(author string) string {
	rebase, onto := "git rebase --autostash", "--root"
	amend := "git commit --amend --allow-empty --no-edit --author " + shell.Quote(author)
	if base := r.base(); base != nil {
		onto = base.ID.String()
	}
	if slices.ContainsFunc(r.Commits, func(commit *odb.Node) bool { return len(commit.Parents) > 1 }) {
		// The merges bring in commits that the server has, which must stay as they are.
		rebase, amend = rebase+" --rebase-merges", "git branch -r --contains HEAD | grep -q . || "+amend
	}
	return rebase + " --exec " + shell.Quote(amend) + " " + onto
}
