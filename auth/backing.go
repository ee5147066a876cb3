package auth

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// CheckBacking refuses, with gitshelf.ErrUnauthenticated, a demand token whose
// person was removed, or whose issuer could not mint it today. Any other error
// says nothing about the token.
func (a *Authority) CheckBacking(ctx context.Context, token journal.Token, project journal.Project) error {
	held := grant{token: token, project: project}
	if err := a.checkGrantPerson(ctx, held); err != nil {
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
