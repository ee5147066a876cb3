package policy

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

const (
	maxRefBytes = 900
	// A client stores each part of a ref as a file name, with ".lock" added.
	maxRefPartBytes = maxNameBytes - len(".lock")
)

// With a branch named refs/heads/main nobody could push, and with a tag named
// HEAD, "git push origin HEAD:main" would push the tag's commit.
var (
	shadowsAnywhere = regexp.MustCompile(`^refs/(heads|tags)/(refs/|HEAD$)`)
	shadowsOnShelf  = regexp.MustCompile(`^refs/(heads|tags)/(?i:(refs|heads|tags|remotes|origin)/|((fetch|orig|merge)_)?head$|@$)`)
)

// ValidRefName reports whether git would store a ref of that name.
func ValidRefName(ref string) bool {
	for part := range strings.SplitSeq(ref, "/") {
		if len(part) > maxRefPartBytes {
			return false
		}
	}
	return len(ref) <= maxRefBytes && strings.HasPrefix(ref, "refs/") && strings.Count(ref, "/") >= 2 &&
		plumbing.ReferenceName(ref).Validate() == nil
}

// CheckRefName refuses names that a client may not write.
func (j Judge) CheckRefName(ref string) error {
	name := plumbing.ReferenceName(ref)
	refuse := func(reason string) error {
		return j.RefuseName(refusal.New(gitshelf.ErrRefused, "%s", reason))
	}
	switch {
	case !ValidRefName(ref):
		return refuse(fmt.Sprintf("that is not a valid ref name of up to %d bytes, and %d between slashes", maxRefBytes, maxRefPartBytes))
	case strings.HasPrefix(ref, git.ServerRefs):
		return refuse("refs under " + git.ServerRefs + " belong to the server")
	case strings.HasPrefix(ref, wire.ParkedRefs):
		return j.checkParkedName(ref)
	case shadowsAnywhere.MatchString(ref) || j.isShelf() && shadowsOnShelf.MatchString(ref):
		return refuse("git would take that name for another in everyone's clone")
	case !j.isShelf() || ref == MainRef:
		return nil
	case !name.IsBranch() && !name.IsTag() && !name.IsNote():
		return refuse("a shelf takes only branches, tags and notes")
	case strings.EqualFold(ref, "refs/tags/main") || strings.EqualFold(ref, MainRef):
		return refuse("on a shelf, that name would be mistaken for the branch main")
	}
	return nil
}

// RefuseName completes a refusal that another ref name would avoid.
func (j Judge) RefuseName(d refusal.Draft) error {
	return j.fix(d, "use another name, such as a branch of your own", pushTo(j.ownBranch()))
}

func (j Judge) ownBranch() string {
	if own := "refs/heads/work-" + j.Caller.Actor.Demand; j.Caller.Actor.Demand != "" && ValidRefName(own) {
		return own
	}
	return "refs/heads/my-work"
}

// RefuseRewrite explains that a ref belongs to another.
func (j Judge) RefuseRewrite(ref string) error {
	return j.fix(refusal.New(gitshelf.ErrForbidden, "another made %s, and a demand token may delete or rewrite only what its own demand made", ref),
		"leave it as it is, and push to a branch of your own", pushTo(j.ownBranch()))
}

// RefuseStale explains that a ref moved after the client looked at it.
func (j Judge) RefuseStale(ref string) error {
	refused := refusal.New(gitshelf.ErrConflict, "%s moved while you were pushing", ref)
	if !plumbing.ReferenceName(ref).IsBranch() {
		return refused.Fix("run git fetch, look at what is there now, and push again")
	}
	return j.fix(refused, "take the new commits in and push again", "git pull --rebase origin "+shell.Quote(ref), pushTo(ref))
}

// RefuseDeleteDefault explains that clones need the default branch.
func (j Judge) RefuseDeleteDefault() error {
	if j.isShelf() {
		return refusal.New(gitshelf.ErrRefused, "main is append-only and cannot be deleted").
			Fix("remove files with git rm and push that commit; an admin removes the project with: gitshelf project delete %s", j.Project.Name)
	}
	return refusal.New(gitshelf.ErrRefused, "the default branch cannot be deleted").
		Fix("have an admin choose another first: gitshelf project update %s --default-branch BRANCH", j.Project.Name)
}

// RefuseIncomplete explains a push that refers to objects that the server lacks.
func (j Judge) RefuseIncomplete(shallow bool) error {
	if shallow {
		return refusal.New(gitshelf.ErrRefused, "your clone is shallow, and the server lacks the commits below it").
			Fix("fetch the rest from where you cloned, then push again:\n  git fetch --unshallow")
	}
	return refusal.New(gitshelf.ErrRefused, "the push refers to objects that it does not bring and the server lacks").
		Fix("run git fsck in the repository, then push again with --no-thin")
}

func (j Judge) checkParkedName(ref string) error {
	if own := wire.ParkedRefsOf(j.Caller.Actor.Demand); j.Caller.IsDemand() && !strings.HasPrefix(ref, own) {
		refused := refusal.New(gitshelf.ErrForbidden, "this token may park and remove work only under %s", own)
		if j.Pushed.IsZero() {
			return j.fix(refused, "leave it to its own demand, or ask a person to remove it")
		}
		return j.fix(refused, "use a name of your own demand", pushTo(own+"work"))
	}
	if strings.Count(ref, "/") != 3 {
		return j.RefuseName(refusal.New(gitshelf.ErrRefused, "parked work is named %sDEMAND/NAME", wire.ParkedRefs))
	}
	return nil
}

// CheckParked asks only that the work can be brought back whole. The other
// rules apply when it is pushed to a branch.
func (j Judge) CheckParked(ctx context.Context, r Range) error {
	var dangling, oids offenders
	err := j.eachIntroduced(ctx, r, func(_ *odb.Node, change odb.Change) error {
		pointer, isPointer, err := lfs.PointerAt(j.Store, change.New)
		if err != nil || !isPointer || !isCanonical(pointer, change.New) {
			return err
		}
		present, err := j.LFS.Has(ctx, pointer)
		if !present {
			dangling.add(change.Path)
			oids.add(pointer.OID)
		}
		return err
	})
	if err != nil || len(dangling) == 0 {
		return err
	}
	return j.refuseDangling(r, dangling, oids)
}
