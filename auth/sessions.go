package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// passKind is what a row of the journal's sessions stands for. Its prefix is
// hashed with the secret, so that neither kind can be used as the other.
type passKind struct {
	prefix   string
	lifetime time.Duration
	ended    error
}

var (
	sessionPass = passKind{"gsc_", 12 * time.Hour, unauthenticated("the session has ended").Fix("sign in again")}
	linkPass    = passKind{"gso_", 10 * time.Minute, unauthenticated("the link has been used, or has expired").Fix("ask whoever sent it for a new one, or get your own: gitshelf cockpit")}
	// invitationPass is a link that lasts long enough to be sent to someone.
	invitationPass = passKind{linkPass.prefix, 24 * time.Hour, linkPass.ended}
)

// StartSession returns a secret that stands for the caller in the cockpit. Only
// [Authority.AuthenticateSession] takes it.
func (a *Authority) StartSession(ctx context.Context, c Caller) (secret string, expiresAt time.Time, err error) {
	return a.issuePass(ctx, sessionPass, c)
}

// AuthenticateSession returns the caller who started a session, as they now stand.
func (a *Authority) AuthenticateSession(ctx context.Context, secret string) (Caller, error) {
	return a.openPass(ctx, sessionPass, secret, a.journal.Session)
}

// EndSession does not mind a session that has ended already.
func (a *Authority) EndSession(ctx context.Context, secret string) error {
	if _, err := a.journal.TakeSession(ctx, sessionPass.hash(secret)); err != nil && !errors.Is(err, journal.ErrNotFound) {
		return fmt.Errorf("end a session: %w", err)
	}
	return nil
}

// IssueInvitation is [Authority.IssueLink] for a link that is sent to its person.
// It rests on a personal token, which counts as used only once the link is.
func (a *Authority) IssueInvitation(ctx context.Context, tokenID string) (secret string, expiresAt time.Time, err error) {
	c, err := a.refresh(ctx, Caller{credential: storedToken, Identity: gitshelf.Identity{Actor: gitshelf.Actor{Token: tokenID}}})
	if err != nil {
		return "", time.Time{}, err
	}
	return a.issuePass(ctx, invitationPass, c)
}

func (k passKind) hash(secret string) []byte { return hashOf(k.prefix + secret) }

func (a *Authority) issuePass(ctx context.Context, kind passKind, c Caller) (string, time.Time, error) {
	secret, now := kind.prefix+rand.Text(), a.timestamp()
	row := journal.Session{Hash: kind.hash(secret), Credential: c.Actor.Token, Account: c.Account, CreatedAt: now, ExpiresAt: now.Add(kind.lifetime)}
	switch {
	case c.isPerson() && c.credential != sshKey:
		if until := c.MintsUntil(); !until.IsZero() && until.Before(row.ExpiresAt) {
			row.ExpiresAt = until
		}
	case c.isAdmin() && !c.isPerson():
		row.AdminProof = a.adminProof(secret)
	default:
		return "", time.Time{}, forbidden("the cockpit is for people, and this token is a demand's or a service's").
			Fix("use a personal token or the admin token; an admin makes the first with: gitshelf person token create --person EMAIL")
	}
	if err := a.journal.AddSession(ctx, row); err != nil {
		return "", time.Time{}, fmt.Errorf("store a session: %w", err)
	}
	return secret, row.ExpiresAt, nil
}

// adminProof ends the admin's sessions when the admin token changes. It includes
// the secret, so the journal alone gives no way to test a guess at that token.
func (a *Authority) adminProof(secret string) []byte { return hashOf(secret + string(a.adminHash[:])) }

func (a *Authority) openPass(ctx context.Context, kind passKind, secret string, find func(context.Context, []byte) (journal.Session, error)) (Caller, error) {
	row, err := find(ctx, kind.hash(secret))
	switch {
	case err != nil && !errors.Is(err, journal.ErrNotFound):
		return Caller{}, fmt.Errorf("look up a session: %w", err)
	case err != nil || !a.now().Before(row.ExpiresAt):
		return Caller{}, kind.ended
	case row.Account == "" && hmac.Equal(row.AdminProof, a.adminProof(secret)):
		return Admin(), nil
	case row.Account == "":
		return Caller{}, kind.ended
	case row.Credential == oidcCredential(row.Account):
		return a.signedInPerson(ctx, kind, row)
	}
	return a.refresh(ctx, Caller{credential: storedToken, Identity: gitshelf.Identity{Actor: gitshelf.Actor{Token: row.Credential}}})
}

// signedInPerson is someone who came through the identity provider. Their
// groups are those last seen, and a removal ends the session for good.
func (a *Authority) signedInPerson(ctx context.Context, kind passKind, row journal.Session) (Caller, error) {
	account, err := a.journal.Account(ctx, row.Account)
	if err != nil {
		return Caller{}, fmt.Errorf("look up account %q: %w", row.Account, err)
	}
	if !account.LastRemovedAt.Before(row.CreatedAt) {
		return Caller{}, kind.ended
	}
	return a.asPerson(Caller{credential: oidcJWT, Identity: gitshelf.Identity{
		Actor: gitshelf.Actor{Token: row.Credential}, Groups: account.Groups, ExpiresAt: row.ExpiresAt,
	}}, account)
}
