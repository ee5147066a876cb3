package push

import (
	"context"

	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/push/policy"
)

// holdings is what a decision has counted toward its demand's bounds.
type holdings struct {
	// refs are those that the demand had made before this push, but for parked
	// work. They are counted at most once, and only when it matters.
	refs    int
	counted bool
	// newlyParked are the names that earlier commands of this push park work under.
	newlyParked int
}

// checkRoomForRef refuses a demand a ref too many.
func (s *decision) checkRoomForRef(ctx context.Context) error {
	if !s.judge.Caller.IsDemand() || len(s.refs)+len(s.created) < policy.MaxDemandRefs {
		return nil
	}
	if !s.holdings.counted {
		owned, err := s.Journal.CountRefs(ctx, s.draft.Project.UID, s.judge.Caller.Owner())
		if err != nil {
			return err
		}
		s.holdings.refs, s.holdings.counted = max(owned-s.parkedBefore(), 0), true
	}
	if s.holdings.refs+len(s.created) >= policy.MaxDemandRefs {
		return s.judge.RefuseAnotherRef()
	}
	return nil
}

// takeRoomToPark counts one more name for parked work, or refuses it.
func (s *decision) takeRoomToPark() error {
	if s.judge.Caller.IsDemand() && s.parkedBefore()+s.holdings.newlyParked >= policy.MaxDemandParked {
		return s.judge.RefuseMoreParked()
	}
	s.holdings.newlyParked++
	return nil
}

func (s *decision) parkedBefore() int {
	return len(s.refs.Under(wire.ParkedRefsOf(s.judge.Caller.Actor.Demand)))
}
