package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// currentPerson returns c as its account now stands.
func (a *Authority) currentPerson(ctx context.Context, c Caller) (Caller, error) {
	account, err := a.journal.Account(ctx, c.Account)
	if err != nil {
		return Caller{}, fmt.Errorf("look up account %q: %w", c.Account, err)
	}
	return a.asPerson(c, account)
}

func (a *Authority) asPerson(c Caller, account journal.Account) (Caller, error) {
	if !account.RemovedAt.IsZero() {
		return Caller{}, unauthenticated("%s was removed from this server at %s", account.Name, timestamp(account.RemovedAt)).
			Fix("ask an admin to let you back in: %s", restoreCommand(account))
	}
	account = a.underPresentTrust(account)
	// A JWT has groups of its own. Other credentials get those last seen.
	if c.credential == oidcJWT {
		account.Groups = c.Groups
	}
	c.Account, c.Actor.Person, c.Groups = account.ID, account.Person(), account.Groups
	c.Admin, c.Access = a.IsAdmin(account.Account), ""
	if c.Admin {
		c.Access = gitshelf.AccessAdmin
	}
	return c, nil
}

// Permit is [Authorize] for a caller as it now stands: for a person, it first
// reads the credential, the account and the memberships that bear on the target.
func (a *Authority) Permit(ctx context.Context, c Caller, action Action, target Target) (err error) {
	if c.isPerson() {
		if c, err = a.refresh(ctx, c); err != nil {
			return err
		}
	}
	return a.decide(ctx, c, action, target)
}

// decide is [Authority.Permit] for a caller who has just been read.
func (a *Authority) decide(ctx context.Context, c Caller, action Action, target Target) (err error) {
	if scopes := target.scopes(); c.isPerson() && !c.Admin && len(scopes) > 0 {
		query := journal.MemberQuery{Scopes: scopes, Principals: c.Principals()}
		if c.memberships, err = a.journal.Members(ctx, query); err != nil {
			return fmt.Errorf("look up memberships: %w", err)
		}
	}
	return Authorize(c, action, target)
}

func (t Target) org() string {
	org, _, _ := strings.Cut(t.Name, "/")
	return org
}

func (t Target) scopes() (scopes []journal.Scope) {
	if t.Name != "" {
		scopes = append(scopes, journal.Scope{Org: t.org()})
	}
	if t.UID != "" {
		scopes = append(scopes, journal.Scope{ProjectUID: t.UID})
	}
	return scopes
}

// CheckPerson refuses a new demand token in the name of someone who was removed.
// It returns the ids of the person's accounts, for the token's row to keep.
func (a *Authority) CheckPerson(ctx context.Context, person gitshelf.Person) (accounts []string, _ error) {
	named, err := a.accountsNamed(ctx, person)
	if allRemoved(named) {
		return nil, forbidden("%s was removed from this server, so no token can be minted in their name", person.Name).
			Fix("name another person, or have an admin let them back in: %s", restoreCommand(firstRemoved(named)))
	}
	for _, account := range slices.DeleteFunc(named, isRemoved) {
		accounts = append(accounts, account.ID)
	}
	return accounts, err
}

// checkGrantPerson refuses a demand token whose person was removed. It stays
// refused when they are let back in.
func (a *Authority) checkGrantPerson(ctx context.Context, held grant) error {
	named, err := a.accountsOfToken(ctx, held.token)
	removedSince := func(account journal.Account) bool { return account.LastRemovedAt.After(held.token.CreatedAt) }
	if err != nil || !allRemoved(named) && !slices.ContainsFunc(named, removedSince) {
		return err
	}
	name := held.token.Person.Name
	held.token.Person = gitshelf.Person{Name: "NAME", Email: "EMAIL"}
	return unauthenticated("the token was minted for %s, who was removed from this server", name).Fix("%s", held.renewal())
}

// accountsOfToken are those that its person names now, and those named when it
// was minted, whose address may have changed since.
func (a *Authority) accountsOfToken(ctx context.Context, token journal.Token) ([]journal.Account, error) {
	accounts, err := a.accountsNamed(ctx, token.Person)
	if err != nil {
		return nil, err
	}
	for _, id := range token.Accounts {
		if slices.ContainsFunc(accounts, func(account journal.Account) bool { return account.ID == id }) {
			continue
		}
		account, err := a.journal.Account(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("look up account %q: %w", id, err)
		}
		accounts = append(accounts, account)
	}
	return accounts, nil
}

// accountsNamed matches by id, and when that finds nobody, by verified email.
func (a *Authority) accountsNamed(ctx context.Context, person gitshelf.Person) (found []journal.Account, err error) {
	if person.ID != "" {
		found, err = a.journal.FindAccounts(ctx, person.ID, "")
	}
	if err == nil && len(found) == 0 && person.Email != "" {
		found, err = a.journal.FindAccounts(ctx, "", person.Email)
	}
	if err != nil {
		return nil, fmt.Errorf("look up a token's person: %w", err)
	}
	return found, nil
}

// allRemoved overlooks open invitations, which are nobody yet.
func allRemoved(accounts []journal.Account) bool {
	present := func(account journal.Account) bool { return !isRemoved(account) && !account.Invited }
	return slices.ContainsFunc(accounts, isRemoved) && !slices.ContainsFunc(accounts, present)
}

func firstRemoved(accounts []journal.Account) journal.Account {
	return accounts[slices.IndexFunc(accounts, isRemoved)]
}

func isRemoved(account journal.Account) bool { return !account.RemovedAt.IsZero() }
