package keylock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestSet_Lock_admitsItsHoldersForEachNameAndThenForgetsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := Set{Holders: 2}
		var unlocks []func()
		for _, name := range []string{"a", "a", "b"} {
			unlocks = append(unlocks, expect.Must(set.Lock(t.Context(), name)))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := set.Lock(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a third holder got %v", err)
		}
		for _, unlock := range unlocks {
			unlock()
		}
		expect.Equal(t, "the locks left", len(set.locks), 0)
	})
}
