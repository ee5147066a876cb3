package executor

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

var leaving = plan.Plan{Name: "login", Demand: "d1", Slots: []plan.Slot{{Name: "app"}}}

// answering is a helper that takes its time.
func answering(ref string, delay time.Duration) Helper {
	return func(ctx context.Context, _ string, _ io.Reader, stdout, _ io.Writer) (int, error) {
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-time.After(delay):
			return 0, json.NewEncoder(stdout).Encode(sandbox.NewReply(ref, nil))
		}
	}
}

func TestDeparture_onlyAForcedOneGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ref = "refs/parked/d1/login"
		slow, forced := answering(ref, time.Hour), Departure{Plan: leaving, Force: true}
		_, notParked := forced.Park(t.Context(), slow)
		for _, err := range []error{notParked, forced.CheckPublished(t.Context(), slow)} {
			if err == nil || !strings.Contains(err.Error(), "did not end within 5 minutes") {
				t.Errorf("with force: got %v", err)
			}
		}
		if got, err := (Departure{Plan: leaving}).Park(t.Context(), slow); got != ref || err != nil {
			t.Errorf("without force: got %q, %v", got, err)
		}
	})
}

func TestPark_takesOnlyARefOfItsDemand(t *testing.T) {
	for _, ref := range []string{"refs/heads/main", "refs/parked/d2/login", "refs/parked/d1/" + strings.Repeat("a", 1<<16)} {
		if got, err := (Departure{Plan: leaving}).Park(t.Context(), answering(ref, 0)); got != "" || err == nil {
			t.Errorf("%.40q: got %.40q, %v", ref, got, err)
		}
	}
}
