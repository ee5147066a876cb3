package people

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
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// maxCredentials bounds a holder's live tokens, and a person's keys. Each has a
// rate limit of its own.
const maxCredentials = 100

// Holder names a person, for personal tokens, or an organisation, for service tokens.
type Holder struct{ Person, Org string }

// openHolder returns the change that managing the holder's tokens is. Its
// target has the account, or the organisation as its name.
func (s *Service) openHolder(ctx context.Context, call access.Call, holder Holder) (write.DirectoryRequest, error) {
	if holder.Org != "" {
		scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: holder.Org})
		return write.DirectoryRequest{Call: call, Action: scope.Action, Target: scope.Target}, err
	}
	account, err := s.openAccount(ctx, call, holder.Person)
	return write.DirectoryRequest{Call: call, Action: auth.ManageAccount, Target: auth.Target{Account: account.ID}}, err
}

// CreateSecret mints a personal or service token. A zero ttl is the default.
func (s *Service) CreateSecret(ctx context.Context, call access.Call, holder Holder, name string, ttl time.Duration) (gitshelf.IssuedToken, error) {
	mint, err := s.openHolder(ctx, call, holder)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	secret := gitshelf.Secret{Name: cmp.Or(strings.TrimSpace(name), "unnamed"), Account: mint.Target.Account, Org: mint.Target.Name}
	if err := cmp.Or(checkCredentialName(secret.Name), checkSecretTTL(ttl)); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	// With the key as the nonce, a repeat gets the same value, though only its hash is stored.
	nonce := cmp.Or(call.IdempotencyKey, rand.Text())
	mint.Key = write.KeyOf(call, "secret "+ttl.String(), secret)
	mint.Decide = func(c *journal.Change) (err error) {
		secret.ID, secret.CreatedAt, secret.CreatedBy = write.NewID(), c.Event.Time, call.Actor
		if secret.ExpiresAt, err = call.Expiry(c.Event.Time, ttl.Truncate(time.Millisecond), gitshelf.DefaultSecretTTL); err != nil {
			return err
		}
		_, hash, err := s.Authority.SecretValue(ctx, secret, nonce)
		c.Secrets, c.Event.Type, c.Event.Secret = []journal.Secret{{Secret: secret, Hash: hash}}, gitshelf.EventSecretCreated, &secret
		if err != nil {
			return err
		}
		if err := s.checkPresent(ctx, secret.Account); err != nil {
			return err
		}
		return s.checkRoomForSecret(ctx, secret)
	}
	event, err := s.Writes.Record(ctx, mint)
	if err == nil {
		// A repeat may come under a token that ends sooner than the first one did.
		err = call.CheckOutlives(event.Secret.ExpiresAt)
	}
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	value, _, err := s.Authority.SecretValue(ctx, *event.Secret, nonce)
	return gitshelf.IssuedToken{ID: event.Secret.ID, Token: value, ExpiresAt: event.Secret.ExpiresAt}, err
}

func (s *Service) checkRoomForSecret(ctx context.Context, secret gitshelf.Secret) error {
	held, err := s.Journal.Secrets(ctx, secret.Account, secret.Org)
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
	return !secret.RevokedAt.IsZero() || !s.Now().Before(secret.ExpiresAt)
}

// checkPresent refuses a new credential for a removed person.
func (s *Service) checkPresent(ctx context.Context, accountID string) error {
	if accountID == "" {
		return nil
	}
	account, err := s.Journal.Account(ctx, accountID)
	switch {
	case err == nil && isRemoved(account):
		return errRemoved(account)
	case err == nil && account.ID != accountID:
		return refusal.New(gitshelf.ErrConflict, "%s has just signed in, and now has the id %s", account.Name, account.ID).Fix("try again")
	}
	return err
}

func checkCredentialName(name string) error {
	if input.CheckLabel("name", name) != nil {
		return refusal.Invalid("that name cannot be shown in a list").Fix("give name as one line of up to %d characters, without < or >", input.MaxLabel)
	}
	return nil
}

// Secrets lists a holder's live tokens, or all of them.
func (s *Service) Secrets(ctx context.Context, call access.Call, holder Holder, all bool) ([]gitshelf.Secret, error) {
	opened, err := s.openHolder(ctx, call, holder)
	if err != nil {
		return nil, err
	}
	rows, err := s.Journal.Secrets(ctx, opened.Target.Account, opened.Target.Name)
	if err != nil {
		return nil, err
	}
	return s.listSecrets(ctx, rows, all)
}

// ServiceTokensMadeBy lists the live service tokens that a person made, in any
// organisation. Removing the person leaves them, though the person has seen their values.
func (s *Service) ServiceTokensMadeBy(ctx context.Context, call access.Call, who string) ([]gitshelf.Secret, error) {
	if err := s.Access.Permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, err
	}
	account, err := s.findAccount(ctx, call, who)
	if err != nil {
		return nil, err
	}
	rows, err := s.Journal.ServiceSecrets(ctx)
	if err != nil {
		return nil, err
	}
	var made []journal.Secret
	for _, row := range rows {
		if row.CreatedBy.Person.ID == "" || s.hasEnded(row) {
			continue
		}
		// The id may be that of an account which this one has absorbed since.
		maker, err := s.Journal.Account(ctx, row.CreatedBy.Person.ID)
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
func (s *Service) RevokeSecret(ctx context.Context, call access.Call, holder Holder, id string) error {
	revoke, err := s.openHolder(ctx, call, holder)
	if err != nil {
		return err
	}
	revoke.Decide = func(c *journal.Change) error {
		secret, err := s.Journal.Secret(ctx, id)
		if errors.Is(err, journal.ErrNotFound) || err == nil && (secret.Account != revoke.Target.Account || secret.Org != revoke.Target.Name) {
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
	if _, err := s.Writes.Record(ctx, revoke); err != nil {
		return err
	}
	s.Demands.RevokeUnbacked(ctx)
	return nil
}

func checkSecretTTL(ttl time.Duration) error {
	if ttl != 0 && (ttl < time.Second || ttl > gitshelf.MaxSecretTTL) {
		return refusal.Invalid("a token cannot last %s", ttl).Fix("give a ttl from 1s to 365d, or leave it out for 90d")
	}
	return nil
}

// listSecrets returns rows as a list shows them, with how many demand tokens each backs.
func (s *Service) listSecrets(ctx context.Context, rows []journal.Secret, all bool) ([]gitshelf.Secret, error) {
	if !all {
		rows = slices.DeleteFunc(rows, s.hasEnded)
	}
	tokens, err := s.Journal.LiveTokens(ctx, s.Now())
	if err != nil {
		return nil, err
	}
	backed := map[string]int{}
	for _, token := range tokens {
		backed[token.IssuedBy.Token]++
	}
	var secrets []gitshelf.Secret
	for _, row := range rows {
		row.DemandTokens = backed[row.ID]
		secrets = append(secrets, row.Secret)
	}
	return secrets, nil
}
