package service

import (
	"cmp"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func checkSecretTTL(ttl time.Duration) error {
	if ttl != 0 && (ttl < time.Second || ttl > gitshelf.MaxSecretTTL) {
		return refusal.Invalid("a token cannot last %s", ttl).Fix("give a ttl from 1s to 365d, or leave it out for 90d")
	}
	return nil
}

// expiry is when a new token ends. The default is cut to what the caller may
// mint, but a ttl that was asked for is kept or refused.
func expiry(call Call, now time.Time, asked, fallback time.Duration) (time.Time, error) {
	expiresAt := now.Add(cmp.Or(asked, fallback))
	err := checkOutlives(call, expiresAt)
	if err != nil && asked == 0 {
		return call.MintsUntil(), nil
	}
	return expiresAt, err
}

func checkOutlives(call Call, expiresAt time.Time) error {
	if until := call.MintsUntil(); !until.IsZero() && expiresAt.After(until) {
		return refusal.New(gitshelf.ErrForbidden, "a token cannot mint one that outlives it, and this one expires at %s", until.Format(time.RFC3339)).
			Fix("leave the ttl out or give a shorter one; for a longer one, sign in through the identity provider or ask an admin")
	}
	return nil
}

func checkTokenTTL(ttl time.Duration) error {
	if ttl < time.Second || ttl > gitshelf.MaxTokenTTL {
		return refusal.Invalid("a token cannot last %s", ttl).
			Fix("give a ttl from 1s to 24h; for longer work, renew the token and replace its file before it expires")
	}
	return nil
}
