package service

import (
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
)

func TestRenewToken_recordsWhoRevivedAnOldGrant(t *testing.T) {
	s := newStores(t)
	s.config.Now = func() time.Time { return time.Now().Add(-3 * time.Hour) }
	old, err := s.replica(nil).Demands.CreateToken(t.Context(), asAdmin, shelf, gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessRead})
	s.check(err)
	s.config.Now = time.Now
	service := s.replica(nil)
	for range 2 {
		renewed, err := service.Demands.RenewToken(t.Context(), asAdmin, shelf, old.ID, 0)
		s.check(err)
		_, err = s.config.Authority.Authenticate(t.Context(), renewed.Token)
		s.check(err)
	}
	page, err := service.Events.List(t.Context(), asAdmin, shelf, gitshelf.EventQuery{Type: gitshelf.EventTokenRevived})
	if err != nil || len(page.Events) != 1 || page.Events[0].Grant.ID != old.ID {
		t.Errorf("got %+v, %v", page.Events, err)
	}
}
