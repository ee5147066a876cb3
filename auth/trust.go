package auth

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/oidc"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// trustHasEnded reports whether the account's address was verified only by a domain that is no longer trusted.
func (a *Authority) trustHasEnded(account journal.Account) bool {
	return account.EmailAssumed && !oidc.InDomains(account.Email, a.oidc.TrustedEmailDomains)
}

func (a *Authority) underPresentTrust(account journal.Account) journal.Account {
	if a.trustHasEnded(account) {
		account.EmailVerified, account.EmailAssumed = false, false
	}
	return account
}

// UnverifyUntrusted stores as unverified each address whose domain is no longer trusted, so that
// it names its account no more, and returns those accounts. A removed person's address still keeps them out.
func (a *Authority) UnverifyUntrusted(ctx context.Context) (changed []gitshelf.Account, _ error) {
	present, err := a.journal.Accounts(ctx, false, "", 0)
	if err != nil {
		return nil, fmt.Errorf("list people: %w", err)
	}
	for _, account := range present {
		if !a.trustHasEnded(account) {
			continue
		}
		err := a.unverify(ctx, account.ID)
		for errors.Is(err, journal.ErrMoved) {
			err = a.unverify(ctx, account.ID)
		}
		if err != nil {
			return changed, fmt.Errorf("update account %q: %w", account.ID, err)
		}
		changed = append(changed, account.Account)
	}
	return changed, nil
}

// unverify reads the account again, since another replica may have changed it.
func (a *Authority) unverify(ctx context.Context, id string) error {
	seq, err := a.journal.DirectorySeq(ctx)
	if err != nil {
		return err
	}
	account, err := a.journal.Account(ctx, id)
	if err != nil || isRemoved(account) || !a.trustHasEnded(account) {
		return err
	}
	account = a.underPresentTrust(account)
	return a.journal.Record(ctx, journal.Change{
		ID: uuid.NewString(), Accounts: []journal.Account{account},
		Event: gitshelf.AuditEvent{Seq: seq + 1, Type: gitshelf.EventPersonUpdated, Time: a.timestamp(), Account: &account.Account},
	})
}
