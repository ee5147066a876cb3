package auth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const linkPurpose = "cockpit link"

// IssueLink returns a short-lived secret that [Authority.RedeemLink] takes once.
// Until it expires, the same idempotency key gets the same secret, spent or not.
func (a *Authority) IssueLink(ctx context.Context, c Caller, idempotencyKey string) (secret string, expiresAt time.Time, err error) {
	if idempotencyKey == "" {
		return a.issuePass(ctx, linkPass, c)
	}
	hash := hashOf("receipt " + c.Actor.Token + " " + idempotencyKey)
	receipt, err := a.journal.Session(ctx, hash)
	switch {
	case err == nil && a.now().Before(receipt.ExpiresAt):
		opened, err := a.sealer.Open(linkPurpose, receipt.SealedLink)
		return string(opened), receipt.ExpiresAt, err
	case err != nil && !errors.Is(err, journal.ErrNotFound):
		return "", time.Time{}, fmt.Errorf("look up a link: %w", err)
	}
	if secret, expiresAt, err = a.issuePass(ctx, linkPass, c); err != nil {
		return "", time.Time{}, err
	}
	return secret, expiresAt, a.journal.AddSession(ctx, journal.Session{
		Hash: hash, SealedLink: a.sealer.Seal(linkPurpose, []byte(secret)), CreatedAt: a.timestamp(), ExpiresAt: expiresAt,
	})
}

// RedeemLink uses a link's secret up, and returns whom it was issued to.
func (a *Authority) RedeemLink(ctx context.Context, secret string) (Caller, error) {
	return a.openPass(ctx, linkPass, secret, a.journal.TakeSession)
}
