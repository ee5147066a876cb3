package push

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"
	"time"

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
	// A client sends again all that landed between the newest of these that it has and its own base.
	for distance, last := 1, tip; last.FirstParent() != nil; distance += 1 + distance/denseHaves {
		last = tip.Back(distance)
		offer.Haves = append(offer.Haves, last.ID)
	}
	slices.Reverse(offer.Haves)
	offer.Haves = append(offer.Haves, tip.ID)
	if demandID == "" {
		return offer, nil
	}
	demand, err := r.Journal.Demand(ctx, project.UID, demandID)
	if err != nil {
		return offer, err
	}
	if !demand.LastLanded.IsZero() {
		offer.Haves = append(offer.Haves, demand.LastLanded)
		return offer, nil
	}
	// Its sandbox cloned after it was opened. A landing's time is cut to the second, so that second's last may have come later.
	for _, moment := range []time.Time{demand.OpenedAt, demand.OpenedAt.Add(-time.Second)} {
		cloned, err := tipAt(store, tip, moment)
		if err != nil {
			return offer, err
		}
		if !slices.Contains(offer.Haves, cloned) {
			offer.Haves = slices.Insert(offer.Haves, 0, cloned)
		}
	}
	return offer, nil
}

// denseHaves is how many of the last landings are all offered. Further back, the gaps grow to a sixteenth of the distance.
const denseHaves = 16

// tipAt returns the last landing up to that moment, or the shelf's first commit.
func tipAt(store *odb.Store, tip *odb.Node, moment time.Time) (_ odb.ID, err error) {
	distance := sort.Search(tip.Height(), func(distance int) bool {
		landing, failure := store.Commit(tip.Back(distance).ID)
		err = cmp.Or(err, failure)
		return failure != nil || !landing.Committer.When.After(moment)
	})
	return tip.Back(distance).ID, err
}
