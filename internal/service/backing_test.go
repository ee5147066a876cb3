package service

import (
	"errors"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestBacking_holdsOnEveryReplicaAndAfterACrash(t *testing.T) {
	s, ctx := newStores(t), t.Context()
	first, second := s.replica(nil), s.replica(nil)
	secret := expect.Must(first.CreateSecret(ctx, asAdmin, Holder{Org: orgOfProject(shelf)}, "backend", 0))
	service := Call{Caller: expect.Must(s.config.Authority.Authenticate(ctx, secret.Token))}
	request := gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessRead}
	backed := expect.Must(first.CreateToken(ctx, service, shelf, request))

	// The release before stored no issuer.
	older := expect.Must(first.CreateToken(ctx, service, shelf, request))
	row := expect.Must(first.journal.Token(ctx, older.ID))
	row.IssuedBy = gitshelf.Actor{}
	s.check(first.journal.ExtendToken(ctx, row))

	// The first replica stores the revocation, and dies before it gets to the demand tokens.
	revoked := expect.Must(first.journal.Secret(ctx, secret.ID))
	revoked.RevokedAt = first.now()
	s.check(first.journal.Record(ctx, journal.Change{
		ID: newID(), Secrets: []journal.Secret{revoked},
		Event: gitshelf.AuditEvent{Seq: expect.Must(first.journal.DirectorySeq(ctx)) + 1, Type: gitshelf.EventSecretRevoked},
	}))
	if _, err := s.config.Authority.Authenticate(ctx, backed.Token); !errors.Is(err, gitshelf.ErrUnauthenticated) {
		t.Errorf("the token of a revoked issuer gave %v", err)
	}
	if _, err := s.config.Authority.Authenticate(ctx, older.Token); err != nil {
		t.Errorf("a token without an issuer gave %v", err)
	}

	second.revokeUnbacked(ctx)
	first.revokeUnbacked(ctx)
	page := expect.Must(first.Events(ctx, asAdmin, shelf, gitshelf.EventQuery{Type: gitshelf.EventTokenRevoked}))
	if len(page.Events) != 1 || page.Events[0].Grant.ID != backed.ID {
		t.Errorf("want one event, for %s; got %+v", backed.ID, page.Events)
	}
}
