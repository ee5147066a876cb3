package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitshelf/gitshelf"
)

const (
	delegatedPrefix    = "gsl_"
	delegationSecret   = "lfs delegation"
	delegationLifetime = 15 * time.Minute
)

// delegation narrows an SSH key's reach. It grants nothing by itself: the key,
// the person and the membership are read at every use.
type delegation struct {
	jwt.RegisteredClaims
	KeyID      string          `json:"key"`
	ProjectUID string          `json:"projectUid"`
	Access     gitshelf.Access `json:"access"`
}

// DelegateLFS returns a short-lived secret with which the holder of an SSH key
// moves one project's large files over HTTP. Only [Authority.AuthenticateLFS] takes it.
func (a *Authority) DelegateLFS(ctx context.Context, c Caller, target Target, access gitshelf.Access) (secret string, expiresAt time.Time, err error) {
	if c.credential != sshKey || c.IsDelegated() || target.UID == "" {
		return "", time.Time{}, errors.New("only an SSH key can be delegated, and only for a project that exists")
	}
	action := WriteProject
	if access == gitshelf.AccessRead {
		action = ReadProject
	}
	if err := a.Permit(ctx, c, action, target); err != nil {
		return "", time.Time{}, err
	}
	key, err := a.serverSecret(ctx, delegationSecret)
	if err != nil {
		return "", time.Time{}, err
	}
	expiry := jwt.NewNumericDate(a.now().Add(delegationLifetime).UTC())
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, delegation{
		RegisteredClaims: jwt.RegisteredClaims{ExpiresAt: expiry}, KeyID: c.Actor.Token, ProjectUID: target.UID, Access: action.access(),
	}).SignedString(key)
	return delegatedPrefix + signed, expiry.Time, err
}

// AuthenticateLFS is [Authority.Authenticate] that also takes a delegated secret.
func (a *Authority) AuthenticateLFS(ctx context.Context, secret string) (Caller, error) {
	signed, delegated := strings.CutPrefix(strings.TrimSpace(secret), delegatedPrefix)
	if !delegated || a.isAdminToken(secret) {
		return a.Authenticate(ctx, secret)
	}
	key, err := a.serverSecret(ctx, delegationSecret)
	if err != nil {
		return Caller{}, err
	}
	var claims delegation
	_, err = jwt.ParseWithClaims(signed, &claims, func(*jwt.Token) (any, error) { return key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithStrictDecoding(), jwt.WithExpirationRequired(), jwt.WithTimeFunc(a.now))
	if err != nil {
		return Caller{}, unauthenticated("the secret from git-lfs-authenticate has expired or was altered").Fix("run the git command again, which gets a new one")
	}
	row, err := a.journal.PublicKey(ctx, claims.KeyID)
	if err != nil {
		return Caller{}, keyFailure(err)
	}
	c := keyCaller(row)
	c.delegation, c.ExpiresAt = &claims, claims.ExpiresAt.UTC()
	return a.currentPerson(ctx, c)
}
