package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/oidc"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// sighting is what a JWT does to the directory.
type sighting struct {
	account journal.Account
	// news is the event that it calls for, if any.
	news gitshelf.EventType
	// newest means that it was issued after all that were seen before.
	newest   bool
	absorbed journal.Absorption
}

func (a *Authority) reconcile(ctx context.Context, claims oidc.Claims) (sighting, error) {
	stored, holders, err := a.accountOf(ctx, claims)
	if err != nil || isRemoved(stored) || claims.IssuedAt.Before(stored.ClaimsAt) {
		return sighting{account: stored}, err
	}
	account, waiting := a.withClaims(stored, claims), waitingAmong(holders)
	// A new subject is no way back in for a removed person.
	if allRemoved(holders) && !isRemoved(waiting) {
		return sighting{account: firstRemoved(holders)}, nil
	}
	if waiting.ID != "" && waiting.ID != stored.ID {
		return a.absorb(account, waiting), nil
	}
	seen := sighting{account: account, newest: claims.IssuedAt.After(stored.ClaimsAt)}
	switch {
	case stored.ID == "":
		seen.account.ID, seen.account.CreatedAt, seen.news = uuid.Must(uuid.NewV7()).String(), a.timestamp(), gitshelf.EventPersonAdded
	case account.Issuer != stored.Issuer, account.Email != stored.Email, account.EmailAssumed != stored.EmailAssumed,
		account.Person() != stored.Person(), !slices.Equal(account.Groups, stored.Groups):
		seen.news = gitshelf.EventPersonUpdated
	}
	return seen, nil
}

// absorb gives an account what waited under the address that it has gained,
// which may be a removal.
func (a *Authority) absorb(account, waiting journal.Account) sighting {
	news := gitshelf.EventPersonUpdated
	account.Admin = account.Admin || waiting.Admin
	if waiting.LastRemovedAt.After(account.LastRemovedAt) {
		account.LastRemovedAt = waiting.LastRemovedAt
	}
	if isRemoved(waiting) {
		news, account.RemovedAt = gitshelf.EventPersonRemoved, a.timestamp()
		account.LastRemovedAt, account.Admin, account.Groups = account.RemovedAt, false, nil
	}
	return sighting{account: account, news: news, absorbed: journal.Absorption{From: waiting.ID, Into: account.ID}}
}

// withClaims returns the account as the claims leave it.
func (a *Authority) withClaims(stored journal.Account, claims oidc.Claims) journal.Account {
	account := a.underPresentTrust(stored)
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
		// An admin who added the address vouched for no subject, so that does not count here.
		vouchedBefore := stored.Issuer != "" && stored.EmailVerified && !stored.EmailAssumed &&
			!claims.EmailDenied && journal.EmailKey(claims.Email) == journal.EmailKey(stored.Email)
		account.Email, account.EmailVerified = claims.Email, claims.EmailVerified || vouchedBefore
		account.EmailAssumed = claims.EmailAssumed && !vouchedBefore
	}
	mailbox, _, _ := strings.Cut(account.Person().Email, "@")
	account.Name = cmp.Or(claims.Name, stored.Name, mailbox, oidc.CleanName(claims.Subject), "unnamed")
	return account
}

// accountOf finds the person by issuer and subject. At first sight it is the
// account that waits under their verified email, or else the zero one. holders
// are the accounts with that email, unless it is the person's already.
func (a *Authority) accountOf(ctx context.Context, claims oidc.Claims) (own journal.Account, holders []journal.Account, _ error) {
	var email string
	if !claims.EmailDenied {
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
	switch {
	case holds(own), !claims.EmailVerified && !allRemoved(holders):
		return own, nil, err
	case !claims.EmailVerified:
		// An address that nobody vouches for gains nothing, but is enough to keep a removed person out.
		return firstRemoved(holders), nil, err
	case own.ID == "":
		return waitingAmong(holders), holders, err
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
