package policy

import (
	"context"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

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
