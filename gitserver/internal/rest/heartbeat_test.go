package rest

import (
	"context"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestLiveStream_beat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
		defer cancel()
		answer := httptest.NewRecorder()
		(&liveStream{w: answer}).beat(ctx, 15*time.Second)
		if got := answer.Body.String(); got != ": heartbeat\n\n: heartbeat\n\n" || !answer.Flushed {
			t.Errorf("sent %q, flushed %v", got, answer.Flushed)
		}
	})
}
