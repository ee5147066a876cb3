package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

const (
	// savesSecret is kept by a restore, which knows it by this name.
	savesSecret = "saved work"
	// saveGrace is how long after its expiry a secret still serves to save work.
	saveGrace = 7 * 24 * time.Hour
)

// Lapse describes a demand token that has ended, but not by a decision about the token:
// it expired while whoever renews it was away, or its demand was closed.
type Lapse struct {
	// ClosedAt is zero while the demand is open.
	ClosedAt time.Time
	// Refusal is what any other use of the token gets.
	Refusal error
}

// AuthenticateSaver is [Authority.Authenticate] that also takes a lapsed token. Its
// caller then has a Lapse, and [Authorize] allows it only [SaveWork].
func (a *Authority) AuthenticateSaver(ctx context.Context, secret string) (Caller, error) {
	caller, refused := a.Authenticate(ctx, secret)
	if !errors.Is(refused, gitshelf.ErrUnauthenticated) {
		return caller, refused
	}
	secret = strings.TrimSpace(secret)
	signed, ok := a.recall(ctx, secret)
	if a.cluster.issued(secret) {
		var err error
		// A kubelet rotates no token of a pod that is stopping, or while the API server is away.
		signed, err = a.podGrant(ctx, secret, a.cluster.issuer.VerifyLapsedWorkload)
		ok = err == nil
	}
	if !ok || a.now().Sub(signed.expiry) > saveGrace {
		return Caller{}, refused
	}
	token, project, err := a.journal.Grant(ctx, signed.tokenID)
	if errors.Is(err, journal.ErrNotFound) || err == nil && (token.ProjectUID != signed.projectUID || !project.DeletedAt.IsZero()) {
		return Caller{}, refused
	}
	if err != nil {
		return Caller{}, err
	}
	demand, err := a.journal.Demand(ctx, token.ProjectUID, token.Demand)
	switch {
	case err != nil:
		return Caller{}, err
	case !token.RevokedAt.Equal(demand.ClosedAt):
		return Caller{}, refused // It was revoked by itself.
	}
	caller = grant{token: token, project: project}.caller()
	caller.Lapse = &Lapse{ClosedAt: demand.ClosedAt, Refusal: refused}
	return caller, a.CheckBacking(ctx, token, project)
}

// SaveSealer seals saved work. Its key is sealed under the master key, so a change
// of that rewrites no save.
func (a *Authority) SaveSealer(ctx context.Context) (*seal.Sealer, error) {
	key, err := a.serverSecret(ctx, savesSecret)
	if err != nil {
		return nil, err
	}
	return seal.New(key)
}
