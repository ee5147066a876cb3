package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/internal/issuer"
	"github.com/gitshelf/gitshelf/internal/journal"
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
func (a *Authority) signIn(ctx context.Context, claims issuer.Claims) (journal.Account, error) {
	account, news, err := a.reconcile(ctx, claims)
	if err != nil || news == "" {
		return account, err
	}
	// A burst of requests then makes one change, and loses no races to itself.
	a.signingIn.Lock()
	defer a.signingIn.Unlock()
	for ctx.Err() == nil {
		seq, err := a.journal.DirectorySeq(ctx)
		if err != nil {
			return account, err
		}
		if account, news, err = a.reconcile(ctx, claims); err != nil || news == "" {
			return account, err
		}
		err = a.journal.Record(ctx, journal.Change{ID: uuid.NewString(), Accounts: []journal.Account{account}, Event: gitshelf.AuditEvent{
			Seq: seq + 1, Type: news, Time: a.timestamp(), Account: &account.Account,
			Actor: gitshelf.Actor{Person: account.Person(), Token: oidcCredential(account.ID)},
		}})
		if !errors.Is(err, journal.ErrMoved) {
			return account, err
		}
	}
	return account, ctx.Err()
}

// reconcile returns the account as the claims leave it, and the event that
// this calls for, if any.
func (a *Authority) reconcile(ctx context.Context, claims issuer.Claims) (_ journal.Account, news gitshelf.EventType, _ error) {
	stored, err := a.accountOf(ctx, claims)
	if err != nil || !stored.RemovedAt.IsZero() || claims.IssuedAt.Before(stored.ClaimsAt) && !stored.ClaimsAt.IsZero() {
		return stored, "", err
	}
	account := stored
	account.Issuer, account.Subject, account.Groups = a.oidc.Issuer, claims.Subject, claims.Groups
	account.Invited, account.ClaimsAt = false, claims.IssuedAt
	// An access token often lacks what the ID token said.
	if claims.Email != "" {
		stillVerified := stored.EmailVerified && !claims.EmailDenied && journal.EmailKey(claims.Email) == journal.EmailKey(stored.Email)
		account.Email, account.EmailVerified = claims.Email, claims.EmailVerified || stillVerified
	}
	mailbox, _, _ := strings.Cut(account.Person().Email, "@")
	account.Name = cmp.Or(claims.Name, stored.Name, mailbox, issuer.CleanName(claims.Subject), "unnamed")
	switch {
	case stored.ID == "":
		account.ID, account.CreatedAt = uuid.Must(uuid.NewV7()).String(), a.timestamp()
		return account, gitshelf.EventPersonAdded, nil
	case account.Issuer != stored.Issuer || account.Email != stored.Email || account.Person() != stored.Person() || !slices.Equal(account.Groups, stored.Groups):
		return account, gitshelf.EventPersonUpdated, nil
	}
	return stored, "", nil
}

// accountOf finds the person by issuer and subject. At first sight it is the
// account that waits under their verified email, or else the zero one.
func (a *Authority) accountOf(ctx context.Context, claims issuer.Claims) (waiting journal.Account, _ error) {
	var email string
	if claims.EmailVerified {
		email = journal.EmailKey(claims.Email)
	}
	found, err := a.journal.FindAccounts(ctx, claims.Subject, email)
	for _, account := range found {
		switch {
		case account.Issuer == a.oidc.Issuer && account.Subject == claims.Subject:
			return account, nil
		case account.Issuer == "" && email != "" && journal.EmailKey(account.Email) == email:
			waiting = account
		}
	}
	return waiting, err
}

// timestamp is the time in the form that survives storage unchanged.
func (a *Authority) timestamp() time.Time { return a.now().UTC().Truncate(time.Millisecond) }
