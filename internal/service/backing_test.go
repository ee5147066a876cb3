package service

import (
	"errors"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/people"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestBacking_holdsOnEveryReplicaAndAfterACrash(t *testing.T) {
	s, ctx := newStores(t), t.Context()
	first, second := s.replica(nil), s.replica(nil)
	secret := expect.Must(first.People.CreateSecret(ctx, asAdmin, people.Holder{Org: access.OrgOf(shelf)}, "backend", 0))
	service := access.Call{Caller: expect.Must(s.config.Authority.Authenticate(ctx, secret.Token))}
	request := gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessRead}
	backed := expect.Must(first.Demands.CreateToken(ctx, service, shelf, request))

	// The release before stored no issuer.
	older := expect.Must(first.Demands.CreateToken(ctx, service, shelf, request))
	row := expect.Must(s.config.Journal.Token(ctx, older.ID))
	row.IssuedBy = gitshelf.Actor{}
	s.check(s.config.Journal.ExtendToken(ctx, row))

	// The first replica stores the revocation, and dies before it gets to the demand tokens.
	revoked := expect.Must(s.config.Journal.Secret(ctx, secret.ID))
	revoked.RevokedAt = time.Now()
	s.check(s.config.Journal.Record(ctx, journal.Change{
		ID: write.NewID(), Secrets: []journal.Secret{revoked},
		Event: gitshelf.AuditEvent{Seq: expect.Must(s.config.Journal.DirectorySeq(ctx)) + 1, Type: gitshelf.EventSecretRevoked},
	}))
	if _, err := s.config.Authority.Authenticate(ctx, backed.Token); !errors.Is(err, gitshelf.ErrUnauthenticated) {
		t.Errorf("the token of a revoked issuer gave %v", err)
	}
	if _, err := s.config.Authority.Authenticate(ctx, older.Token); err != nil {
		t.Errorf("a token without an issuer gave %v", err)
	}

	second.Demands.RevokeUnbacked(ctx)
	first.Demands.RevokeUnbacked(ctx)
	page := expect.Must(first.Events.List(ctx, asAdmin, shelf, gitshelf.EventQuery{Type: gitshelf.EventTokenRevoked}))
	if len(page.Events) != 1 || page.Events[0].Grant.ID != backed.ID {
		t.Errorf("want one event, for %s; got %+v", backed.ID, page.Events)
	}
}
