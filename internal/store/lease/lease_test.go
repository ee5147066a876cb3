package lease

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/leasetest"
)

func take(t *testing.T, how func(context.Context, string) (context.Context, func(), error)) (context.Context, func()) {
	t.Helper()
	held, release, err := how(t.Context(), Blobs)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return held, release
}

func TestKeeper_holdsUntilReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &leasetest.Store{Table: &leasetest.Table{}}
		holder, other := NewKeeper(store), NewKeeper(store)
		held, release := take(t, holder.Try)

		time.Sleep(time.Minute)
		store.Cut.Store(true)
		time.Sleep(2 * renewEvery)
		store.Cut.Store(false)
		time.Sleep(time.Minute)
		for _, keeper := range []*Keeper{holder, other} {
			if _, _, err := keeper.Try(t.Context(), Blobs); !errors.Is(err, ErrHeld) || held.Err() != nil {
				t.Fatalf("after a short outage another got %v, and the holder %v", err, context.Cause(held))
			}
		}
		release()
		take(t, other.Try)
	})
}

func TestKeeper_aHolderCutOffStopsBeforeTheNextStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &leasetest.Table{}
		cut := &leasetest.Store{Table: table}
		held, _ := take(t, NewKeeper(cut).Try)
		cut.Cut.Store(true)
		take(t, NewKeeper(&leasetest.Store{Table: table}).Wait)
		if cause := context.Cause(held); !errors.Is(cause, ErrLost) {
			t.Errorf("the first holder's context has the cause %v", cause)
		}
	})
}

type embedded struct{ Store }

func (embedded) Shared() bool { return false }

func TestKeeper_anEmbeddedServerLeavesNothingBehind(t *testing.T) {
	killed := NewKeeper(embedded{})
	take(t, killed.Try)
	if _, _, err := killed.Try(t.Context(), Blobs); !errors.Is(err, ErrHeld) {
		t.Errorf("a second holder in the same server got %v", err)
	}
	take(t, NewKeeper(embedded{}).Try)
}
