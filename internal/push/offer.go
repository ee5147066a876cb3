package push

import (
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Offer is what a client learns before it pushes.
type Offer struct {
	Refs []journal.Ref
	// Landing is the ref that the server merges into, or "". It is left out of
	// Refs, because a client that knew its tip would refuse the push by itself.
	Landing string
	// Haves are commits that the client need not send. The likeliest is last,
	// since go-git and dulwich keep only that one.
	Haves []odb.ID
}

// Offer returns the offer for a demand, or for a caller with none.
func (r *Receiver) Offer(ctx context.Context, snapshot *repo.Snapshot, project journal.Project, demandID string) (Offer, error) {
	var offer Offer
	if project.Kind == gitshelf.KindShelf {
		offer.Landing = policy.MainRef
	}
	for _, ref := range snapshot.Refs() {
		if ref.Name != offer.Landing && !strings.HasPrefix(ref.Name, git.ServerRefs) {
			offer.Refs = append(offer.Refs, ref)
		}
	}
	if offer.Landing == "" {
		return offer, nil
	}
	store := snapshot.Store()
	tip, err := store.Node(ctx, snapshot.Refs().Get(offer.Landing))
	if err != nil {
		return offer, err
	}
	// However stale the client is, it has one of these within twice its lag.
	for distance, last := 1, tip; last.FirstParent() != nil; distance *= 2 {
		last = tip.Back(distance)
		offer.Haves = append(offer.Haves, last.ID)
	}
	slices.Reverse(offer.Haves)
	offer.Haves = append(offer.Haves, tip.ID)
	if demandID == "" {
		return offer, nil
	}
	demand, err := r.Journal.Demand(ctx, project.UID, demandID)
	if err == nil && !demand.LastLanded.IsZero() {
		offer.Haves = append(offer.Haves, demand.LastLanded)
	}
	return offer, err
}
