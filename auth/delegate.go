package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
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

// CheckBacking refuses, with gitshelf.ErrUnauthenticated, a demand token whose
// person or pod's namespace was removed, or whose issuer could not mint it today.
// Any other error says nothing about the token.
func (a *Authority) CheckBacking(ctx context.Context, token journal.Token, project journal.Project) error {
	held := grant{token: token, project: project}
	if err := a.checkGrantPerson(ctx, held); err != nil {
		return err
	}
	if err := a.checkPodsNamespace(ctx, project, token.Pod); err != nil {
		return err
	}
	may, err := a.MayIssue(ctx, token.IssuedBy, project)
	if err != nil || may {
		return err
	}
	return unauthenticated("the token was revoked: the credential that minted or last renewed it may no longer mint").
		Fix("%s", held.renewal())
}

// MayIssue reports whether the credential behind an actor may still mint a
// project's tokens. Its expiry does not count, since it minted none that outlives it.
func (a *Authority) MayIssue(ctx context.Context, issuer gitshelf.Actor, project journal.Project) (bool, error) {
	// A token without an issuer was stored by a release that recorded none.
	if issuer.Token == "" || issuer.Token == adminID {
		return true, nil
	}
	caller, err := a.callerBehind(ctx, issuer)
	if err == nil {
		err = a.decide(ctx, caller, ManageDemands, Target{Name: project.Name, UID: project.UID})
	}
	if errors.Is(err, gitshelf.ErrUnauthenticated) || errors.Is(err, gitshelf.ErrForbidden) {
		return false, nil
	}
	return err == nil, err
}

// callerBehind returns the holder of an actor's credential as they now stand.
// Someone who came with a JWT has the groups last seen.
func (a *Authority) callerBehind(ctx context.Context, actor gitshelf.Actor) (Caller, error) {
	if namespace, ok := namespaceBehind(actor); ok {
		return a.namespaceCaller(ctx, namespace)
	}
	caller := Caller{credential: storedToken, Identity: gitshelf.Identity{Actor: actor}}
	if actor.Token != oidcCredential(actor.Person.ID) {
		return a.refresh(ctx, caller)
	}
	account, err := a.journal.Account(ctx, actor.Person.ID)
	if err != nil {
		return Caller{}, fmt.Errorf("look up account %q: %w", actor.Person.ID, err)
	}
	caller.credential, caller.Groups = oidcJWT, account.Groups
	return a.asPerson(caller, account)
}
