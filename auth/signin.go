package auth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/oidc"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// claimedIssuer only picks who verifies a JWT.
func claimedIssuer(secret string) string {
	var claims struct{ jwt.RegisteredClaims }
	_, _, _ = jwt.NewParser().ParseUnverified(secret, &claims) // what is no JWT claims none
	return claims.Issuer
}

func (a *Authority) authenticateOIDC(ctx context.Context, secret string) (Caller, error) {
	claims, err := a.issuer.Verify(ctx, secret)
	if err != nil {
		return Caller{}, err
	}
	return a.claimant(ctx, claims)
}

// claimant is the person whom verified claims describe.
func (a *Authority) claimant(ctx context.Context, claims oidc.Claims) (Caller, error) {
	account, err := a.signIn(ctx, claims)
	if err != nil {
		return Caller{}, fmt.Errorf("sign a person in: %w", err)
	}
	c := Caller{credential: oidcJWT, Identity: gitshelf.Identity{
		Actor: gitshelf.Actor{Token: oidcCredential(account.ID)}, Groups: claims.Groups, ExpiresAt: claims.ExpiresAt,
	}}
	return a.asPerson(c, account)
}

func oidcCredential(accountID string) string { return "oidc:" + accountID }

// signIn returns the account of a JWT's person, made or brought up to date.
func (a *Authority) signIn(ctx context.Context, claims oidc.Claims) (journal.Account, error) {
	seen, err := a.reconcile(ctx, claims)
	if err != nil || seen.news == "" && !seen.newest {
		return seen.account, err
	}
	// A burst of requests then makes one change, and loses no races to itself.
	a.signingIn.Lock()
	defer a.signingIn.Unlock()
	for ctx.Err() == nil {
		seq, err := a.journal.DirectorySeq(ctx)
		if err == nil {
			seen, err = a.reconcile(ctx, claims)
		}
		if err == nil {
			err = a.store(ctx, seen, seq)
		}
		if !errors.Is(err, journal.ErrMoved) {
			return seen.account, err
		}
	}
	return seen.account, ctx.Err()
}

func (a *Authority) store(ctx context.Context, seen sighting, seq int64) error {
	account := seen.account
	if seen.news != "" {
		return a.journal.Record(ctx, journal.Change{
			ID: uuid.NewString(), Accounts: []journal.Account{account}, Absorbed: seen.absorbed,
			Event: gitshelf.AuditEvent{
				Seq: seq + 1, Type: seen.news, Time: a.timestamp(), Account: &account.Account,
				Actor: gitshelf.Actor{Person: account.Person(), Token: oidcCredential(account.ID)},
			},
		})
	}
	if seen.newest {
		// A full disk must not stop reads. The JWT's next use tries again.
		_ = a.journal.MarkClaimsSeen(ctx, account.ID, account.ClaimsAt)
	}
	return nil
}

// timestamp is the time in the form that survives storage unchanged.
func (a *Authority) timestamp() time.Time { return a.now().UTC().Truncate(time.Millisecond) }
