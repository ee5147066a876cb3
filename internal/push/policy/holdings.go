package policy

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// What one demand may have in a project at a time, so that an agent in a loop
// slows no clone and buries no person. Each kind has a bound of its own, so that
// a demand that has used up its branches can still park its work.
const (
	MaxDemandRefs      = 1000
	MaxDemandParked    = 500
	MaxDemandConflicts = 100
)

// RefuseAnotherRef explains that a demand has made MaxDemandRefs.
func (j Judge) RefuseAnotherRef() error {
	refused := refusal.New(gitshelf.ErrRefused, "this demand has made %d branches, tags and other refs, which is the most there may be", MaxDemandRefs)
	if j.NoCheckout {
		return refused.Fix("commit to a branch that exists")
	}
	return refused.Fix("your commits are still in your checkout; push them to a branch that exists, " +
		"or delete a ref that you made and no longer need (git push origin --delete NAME) and push again")
}

// RefuseMoreParked explains that a demand has MaxDemandParked.
func (j Judge) RefuseMoreParked() error {
	return refusal.New(gitshelf.ErrRefused, "this demand has parked work under %d names, which is the most there may be", MaxDemandParked).
		Fix("your work is still in your checkout; commit it and push it to a branch, or delete parked work that you no longer need "+
			"(git ls-remote origin %s lists it, and git push origin --delete NAME deletes it)",
			shell.Quote(wire.ParkedRefsOf(j.Caller.Actor.Demand)+"*"))
}

// RefuseConflictUnkept explains a conflict of a demand that has MaxDemandConflicts.
func (j Judge) RefuseConflictUnkept(conflicts []string) error {
	refused := refusal.New(gitshelf.ErrConflict, "conflict: someone else also changed %s; the server has NOT kept your commits, "+
		"since this demand has %d unresolved conflicts, which is the most there may be", listPaths(conflicts), MaxDemandConflicts).Paths(conflicts...)
	if j.NoCheckout {
		return refused.Fix("read those files again, apply your change to them and commit with the new base, or keep it by committing to a new branch")
	}
	return j.fix(refused, "keep them on a branch, then merge, settle the conflict and push again",
		pushTo("refs/heads/conflict-"+short(j.Pushed)),
		pullMain,
		"# edit each conflicting file to keep what both sides meant, then:",
		"git commit -a --no-edit",
		pushTo(MainRef))
}
