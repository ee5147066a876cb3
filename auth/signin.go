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

// sighting is what a JWT does to the directory.
type sighting struct {
	account journal.Account
	// news is the event that it calls for, if any.
	news gitshelf.EventType
	// newest means that it was issued after all that were seen before.
	newest bool
}

func (a *Authority) store(ctx context.Context, seen sighting, seq int64) error {
	account := seen.account
	if seen.news != "" {
		return a.journal.Record(ctx, journal.Change{ID: uuid.NewString(), Accounts: []journal.Account{account}, Event: gitshelf.AuditEvent{
			Seq: seq + 1, Type: seen.news, Time: a.timestamp(), Account: &account.Account,
			Actor: gitshelf.Actor{Person: account.Person(), Token: oidcCredential(account.ID)},
		}})
	}
	if seen.newest {
		// A full disk must not stop reads. The JWT's next use tries again.
		_ = a.journal.MarkClaimsSeen(ctx, account.ID, account.ClaimsAt)
	}
	return nil
}

func (a *Authority) reconcile(ctx context.Context, claims issuer.Claims) (sighting, error) {
	stored, holders, err := a.accountOf(ctx, claims)
	if err != nil || isRemoved(stored) || claims.IssuedAt.Before(stored.ClaimsAt) {
		return sighting{account: stored}, err
	}
	// A new subject is no way back in for a removed person.
	if allRemoved(holders) {
		return sighting{account: holders[0]}, nil
	}
	account := a.withClaims(stored, claims)
	seen := sighting{account: account, newest: claims.IssuedAt.After(stored.ClaimsAt)}
	switch {
	case stored.ID == "":
		seen.account.ID, seen.account.CreatedAt, seen.news = uuid.Must(uuid.NewV7()).String(), a.timestamp(), gitshelf.EventPersonAdded
	case account.Issuer != stored.Issuer || account.Email != stored.Email || account.Person() != stored.Person() || !slices.Equal(account.Groups, stored.Groups):
		seen.news = gitshelf.EventPersonUpdated
	}
	return seen, nil
}

// withClaims returns the account as the claims leave it.
func (a *Authority) withClaims(stored journal.Account, claims issuer.Claims) journal.Account {
	account := stored
	account.Issuer, account.Subject, account.Groups = a.oidc.Issuer, claims.Subject, claims.Groups
	account.Invited, account.ClaimsAt = false, claims.IssuedAt
	// Of two JWTs of one second, either may be the older, so neither adds a group.
	if stored.Issuer != "" && !claims.IssuedAt.After(stored.ClaimsAt) {
		account.Groups = slices.DeleteFunc(slices.Clone(stored.Groups), func(group string) bool {
			_, claimed := slices.BinarySearch(claims.Groups, group)
			return !claimed
		})
	}
	// An access token often lacks what the ID token said.
	if claims.Email != "" {
		stillVerified := stored.EmailVerified && !claims.EmailDenied && journal.EmailKey(claims.Email) == journal.EmailKey(stored.Email)
		account.Email, account.EmailVerified = claims.Email, claims.EmailVerified || stillVerified
	}
	mailbox, _, _ := strings.Cut(account.Person().Email, "@")
	account.Name = cmp.Or(claims.Name, stored.Name, mailbox, issuer.CleanName(claims.Subject), "unnamed")
	return account
}

// accountOf finds the person by issuer and subject. At first sight it is the
// account that waits under their verified email, or else the zero one. holders
// are the accounts with that email, unless it is the person's already.
func (a *Authority) accountOf(ctx context.Context, claims issuer.Claims) (own journal.Account, holders []journal.Account, _ error) {
	var email string
	if claims.EmailVerified {
		email = journal.EmailKey(claims.Email)
	}
	holds := func(account journal.Account) bool {
		return email != "" && journal.EmailKey(account.Person().Email) == email
	}
	found, err := a.journal.FindAccounts(ctx, claims.Subject, email)
	for _, account := range found {
		if account.Issuer == a.oidc.Issuer && account.Subject == claims.Subject {
			own = account
		} else if holds(account) {
			holders = append(holders, account)
		}
	}
	if own.ID == "" {
		return waitingAmong(holders), holders, err
	}
	if holds(own) {
		return own, nil, err
	}
	return own, holders, err
}

// waitingAmong returns the account that was added or invited and has not
// signed in, or else the zero one.
func waitingAmong(accounts []journal.Account) journal.Account {
	if i := slices.IndexFunc(accounts, func(account journal.Account) bool { return account.Issuer == "" }); i >= 0 {
		return accounts[i]
	}
	return journal.Account{}
}

// timestamp is the time in the form that survives storage unchanged.
func (a *Authority) timestamp() time.Time { return a.now().UTC().Truncate(time.Millisecond) }
