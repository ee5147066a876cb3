package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// maxCredentials bounds a holder's live tokens, and a person's keys. Each has a
// rate limit of its own.
const maxCredentials = 100

// Holder names a person, for personal tokens, or an organisation, for service tokens.
type Holder struct{ Person, Org string }

// openHolder returns the change that managing the holder's tokens is. Its
// target has the account, or the organisation as its name.
func (s *Service) openHolder(ctx context.Context, call Call, holder Holder) (change, error) {
	if holder.Org != "" {
		scope, err := s.openScope(ctx, call, Scope{Org: holder.Org})
		return change{call: call, action: scope.action, target: scope.target}, err
	}
	account, err := s.openAccount(ctx, call, holder.Person)
	return change{call: call, action: auth.ManageAccount, target: auth.Target{Account: account.ID}}, err
}

// CreateSecret mints a personal or service token. A zero ttl is the default.
func (s *Service) CreateSecret(ctx context.Context, call Call, holder Holder, name string, ttl time.Duration) (gitshelf.IssuedToken, error) {
	mint, err := s.openHolder(ctx, call, holder)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	secret := gitshelf.Secret{Name: cmp.Or(strings.TrimSpace(name), "unnamed"), Account: mint.target.Account, Org: mint.target.Name}
	if err := cmp.Or(checkCredentialName(secret.Name), checkSecretTTL(ttl)); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	// With the key as the nonce, a repeat gets the same value, though only its hash is stored.
	nonce := cmp.Or(call.IdempotencyKey, rand.Text())
	mint.idempotency = idempotent(call, "secret "+ttl.String(), secret)
	mint.decide = func(c *journal.Change) (err error) {
		secret.ID, secret.CreatedAt, secret.CreatedBy = newID(), c.Event.Time, call.Actor
		if secret.ExpiresAt, err = expiry(call, c.Event.Time, ttl.Truncate(time.Millisecond), gitshelf.DefaultSecretTTL); err != nil {
			return err
		}
		_, hash, err := s.config.Authority.SecretValue(ctx, secret, nonce)
		c.Secrets, c.Event.Type, c.Event.Secret = []journal.Secret{{Secret: secret, Hash: hash}}, gitshelf.EventSecretCreated, &secret
		if err != nil {
			return err
		}
		if err := s.checkPresent(ctx, secret.Account); err != nil {
			return err
		}
		return s.checkRoomForSecret(ctx, secret)
	}
	event, err := s.record(ctx, mint)
	if err == nil {
		// A repeat may come under a token that ends sooner than the first one did.
		err = checkOutlives(call, event.Secret.ExpiresAt)
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	value, _, err := s.config.Authority.SecretValue(ctx, *event.Secret, nonce)
	return gitshelf.IssuedToken{ID: event.Secret.ID, Token: value, ExpiresAt: event.Secret.ExpiresAt}, err
}

func (s *Service) checkRoomForSecret(ctx context.Context, secret gitshelf.Secret) error {
	held, err := s.journal.Secrets(ctx, secret.Account, secret.Org)
	if err != nil || len(slices.DeleteFunc(held, s.hasEnded)) < maxCredentials {
		return err
	}
	if secret.Org != "" {
		return refusal.New(gitshelf.ErrConflict, "an organisation can have %d live service tokens, and %s has as many", maxCredentials, secret.Org).
			Fix("revoke one first; find it with: gitshelf service-token list %s", secret.Org)
	}
	return refusal.New(gitshelf.ErrConflict, "a person can have %d live tokens, and this one has as many", maxCredentials).
		Fix("revoke one first; find it with: gitshelf person token list --person %s", secret.Account)
}

func (s *Service) hasEnded(secret journal.Secret) bool {
	return !secret.RevokedAt.IsZero() || !s.now().Before(secret.ExpiresAt)
}

// checkPresent refuses a new credential for a removed person.
func (s *Service) checkPresent(ctx context.Context, accountID string) error {
	if accountID == "" {
		return nil
	}
	account, err := s.journal.Account(ctx, accountID)
	switch {
	case err == nil && isRemoved(account):
		return errRemoved(account)
	case err == nil && account.ID != accountID:
		return refusal.New(gitshelf.ErrConflict, "%s has just signed in, and now has the id %s", account.Name, account.ID).Fix("try again")
	}
	return err
}

func checkCredentialName(name string) error {
	if checkLabel("name", name) != nil {
		return refusal.Invalid("that name cannot be shown in a list").Fix("give name as one line of up to %d characters, without < or >", maxLabel)
	}
	return nil
}

// Secrets lists a holder's live tokens, or all of them.
func (s *Service) Secrets(ctx context.Context, call Call, holder Holder, all bool) ([]gitshelf.Secret, error) {
	opened, err := s.openHolder(ctx, call, holder)
	if err != nil {
		return nil, err
	}
	rows, err := s.journal.Secrets(ctx, opened.target.Account, opened.target.Name)
	if err != nil {
		return nil, err
	}
	return s.listSecrets(ctx, rows, all)
}

// ServiceTokensMadeBy lists the live service tokens that a person made, in any
// organisation. Removing the person leaves them, though the person has seen their values.
func (s *Service) ServiceTokensMadeBy(ctx context.Context, call Call, who string) ([]gitshelf.Secret, error) {
	if err := s.permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, err
	}
	account, err := s.findAccount(ctx, call, who)
	if err != nil {
		return nil, err
	}
	rows, err := s.journal.ServiceSecrets(ctx)
	if err != nil {
		return nil, err
	}
	var made []journal.Secret
	for _, row := range rows {
		if row.CreatedBy.Person.ID == "" || s.hasEnded(row) {
			continue
		}
		// The id may be that of an account which this one has absorbed since.
		maker, err := s.journal.Account(ctx, row.CreatedBy.Person.ID)
		if err != nil {
			return nil, err
		}
		if maker.ID == account.ID {
			made = append(made, row)
		}
	}
	return s.listSecrets(ctx, made, false)
}

// RevokeSecret stops a token, and the demand tokens that it last minted or
// renewed. Revoking it again changes nothing.
func (s *Service) RevokeSecret(ctx context.Context, call Call, holder Holder, id string) error {
	revoke, err := s.openHolder(ctx, call, holder)
	if err != nil {
		return err
	}
	revoke.decide = func(c *journal.Change) error {
		secret, err := s.journal.Secret(ctx, id)
		if errors.Is(err, journal.ErrNotFound) || err == nil && (secret.Account != revoke.target.Account || secret.Org != revoke.target.Name) {
			// The id is not repeated, as someone may have given the value.
			return refusal.New(gitshelf.ErrNotFound, "that person or organisation has no token with that id").
				Fix("give the token's id, not its value; the list of their tokens shows it")
		}
		if err == nil && secret.RevokedAt.IsZero() {
			secret.RevokedAt = c.Event.Time
			c.Secrets, c.Event.Type, c.Event.Secret = []journal.Secret{secret}, gitshelf.EventSecretRevoked, &secret.Secret
		}
		return err
	}
	if _, err := s.record(ctx, revoke); err != nil {
		return err
	}
	s.revokeUnbacked(ctx)
	return nil
}
