// Package people manages who may use the server: accounts, memberships, personal
// and service tokens, and SSH keys.
package people

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/demands"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Demands
		journal.Directory
	}
	Access    *access.Checker
	Writes    *write.Engine
	Authority *auth.Authority
	Demands   *demands.Service
	// SignInURL is the page of the cockpit that takes a one-time link.
	SignInURL string
	Now       func() time.Time
}

// The text is not repeated, as someone may have given a token.
var errNoPerson = refusal.New(gitshelf.ErrNotFound, "no person has that id or verified email address").
	Fix("find them with gitshelf person list, or add them: gitshelf person add EMAIL --name NAME")

// findAccount resolves an account id, an email address or "me". An address
// means a removed person only when nobody else has it.
func (s *Service) findAccount(ctx context.Context, call access.Call, who string) (journal.Account, error) {
	var found []journal.Account
	var err error
	if who == wire.Me {
		who = call.Account
		if who == "" {
			return journal.Account{}, refusal.Invalid("this token is no person's, so me names nobody").Fix("name the person by email address or id")
		}
	}
	if input.IsEmail(who) {
		found, err = s.Journal.FindAccounts(ctx, "", who)
	} else if uuid.Validate(who) == nil {
		found = make([]journal.Account, 1)
		found[0], err = s.Journal.Account(ctx, strings.ToLower(who))
	}
	if present := slices.DeleteFunc(slices.Clone(found), isRemoved); len(present) > 0 {
		found = present
	}
	switch {
	case errors.Is(err, journal.ErrNotFound) || err == nil && len(found) == 0:
		return journal.Account{}, errNoPerson
	case err != nil:
		return journal.Account{}, err
	case len(found) > 1:
		return journal.Account{}, errSharedEmail(found)
	}
	return found[0], nil
}

func isRemoved(account journal.Account) bool { return !account.RemovedAt.IsZero() }

func errSharedEmail(accounts []journal.Account) error {
	var choices []string
	for _, account := range accounts {
		choice := account.ID + " (" + account.Name + ")"
		if account.Issuer == "" {
			choice += ", who has not signed in"
		}
		choices = append(choices, choice)
	}
	return refusal.New(gitshelf.ErrConflict, "%d people have the address %s", len(accounts), accounts[0].Email).
		Fix("name one by id:\n%s", strings.Join(choices, "\n"))
}

func errRemoved(account journal.Account) error {
	return refusal.New(gitshelf.ErrConflict, "%s was removed from this server", account.Name).
		Fix("have an admin let them back in first: gitshelf person restore %s", account.ID)
}

// openAccount finds a person for themselves or for an admin. Others learn
// nothing of who exists.
func (s *Service) openAccount(ctx context.Context, call access.Call, who string) (journal.Account, error) {
	if email := call.Actor.Person.Email; call.Account != "" && !call.Admin && email != "" && journal.EmailKey(email) == journal.EmailKey(who) {
		who = wire.Me
	}
	account, err := s.findAccount(ctx, call, who)
	if _, refused := refusal.Public(err); err != nil && !refused {
		return account, err
	}
	if denied := s.Access.Permit(ctx, call, auth.ManageAccount, auth.Target{Account: account.ID}); denied != nil {
		return journal.Account{}, denied
	}
	return account, err
}

func (s *Service) accountView(account gitshelf.Account) gitshelf.Account {
	account.Admin = s.Authority.IsAdmin(account)
	return account
}

// Get shows a person.
func (s *Service) Get(ctx context.Context, call access.Call, who string) (gitshelf.Account, error) {
	account, err := s.openAccount(ctx, call, who)
	return s.accountView(account.Account), err
}

// List lists the people, or those who were removed.
func (s *Service) List(ctx context.Context, call access.Call, removed bool, page input.Page) ([]gitshelf.Account, string, error) {
	if err := s.Access.Permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, "", err
	}
	return input.List(page, func(limit int) ([]journal.Account, error) {
		return s.Journal.Accounts(ctx, removed, page.After, limit)
	}, func(row journal.Account) (gitshelf.Account, string) { return s.accountView(row.Account), row.ID })
}

// Add adds a person, whose email the admin vouches for. It completes an
// invited account, and lets a removed person back in.
func (s *Service) Add(ctx context.Context, call access.Call, request gitshelf.AccountRequest) (gitshelf.Account, error) {
	request.Name, request.Email = strings.TrimSpace(request.Name), strings.TrimSpace(request.Email)
	return s.changePerson(ctx, call, write.KeyOf(call, "add person", request), func(c *journal.Change) (journal.Account, error) {
		if request.Name == "" || !input.IsEmail(request.Email) || input.CheckLabel("name", request.Name) != nil {
			return journal.Account{}, refusal.Invalid("a person needs a name and an email address that can go into a git commit").
				Fix(`give each as one line of up to %d characters without < or >, such as {"name": "Your Name", "email": "you@example.com"}`, input.MaxLabel)
		}
		account, err := s.findAccount(ctx, call, request.Email)
		c.Event.Type = gitshelf.EventPersonAdded
		switch {
		case errors.Is(err, errNoPerson):
			account, err = newAccount(c, request.Email), nil
		case err != nil:
		case isRemoved(account):
			err = s.readmit(ctx, c, &account)
		case !account.Invited:
			err = refusal.New(gitshelf.ErrConflict, "%s has the address %s already", account.Name, account.Email).
				Fix("use that person, whose id is %s, or give another address", account.ID)
		}
		account.Name, account.Admin, account.Invited = request.Name, request.Admin, false
		return account, err
	})
}

func newAccount(c *journal.Change, email string) journal.Account {
	mailbox, _, _ := strings.Cut(email, "@")
	return journal.Account{Account: gitshelf.Account{ID: write.NewID(), Name: mailbox, Email: email, EmailVerified: true, CreatedAt: c.Event.Time}}
}

// SetAdmin gives or takes the administration of the whole server.
func (s *Service) SetAdmin(ctx context.Context, call access.Call, who string, admin bool) (gitshelf.Account, error) {
	changed, err := s.changePerson(ctx, call, write.Key{}, func(c *journal.Change) (journal.Account, error) {
		account, err := s.findAccount(ctx, call, who)
		if account.Admin != admin {
			account.Admin, c.Event.Type = admin, gitshelf.EventPersonUpdated
		}
		switch {
		case err != nil:
		case isRemoved(account):
			err = errRemoved(account)
		case !admin && s.Authority.IsAdmin(account.Account):
			err = refusal.New(gitshelf.ErrConflict, "the server's settings make %s an admin", account.Name).
				Fix("start the server without the --oidc-admin that names them or their group")
		}
		return account, err
	})
	if err == nil && !admin {
		s.Demands.RevokeUnbacked(ctx)
	}
	return changed, err
}

// changePerson stores the account that decide returns, if it gives the event a type.
func (s *Service) changePerson(ctx context.Context, call access.Call, key write.Key, decide func(*journal.Change) (journal.Account, error)) (gitshelf.Account, error) {
	event, err := s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: auth.ManageServer, Key: key, Decide: func(c *journal.Change) error {
		account, err := decide(c)
		c.Accounts, c.Event.Account = []journal.Account{account}, &account.Account
		return err
	}})
	if err != nil {
		return gitshelf.Account{}, err
	}
	return s.accountView(*event.Account), nil
}

// Remove ends a person's access, and takes their tokens, keys and
// memberships, and the demand tokens that they issued or that are in their name.
// The account stays, so that the identity provider's next JWT does not make a
// new one. Removing them again changes nothing. If the person who was meant may
// have another account, which keeps its access, it fails after all that is done.
func (s *Service) Remove(ctx context.Context, call access.Call, who string) error {
	removed, err := s.changePerson(ctx, call, write.Key{}, func(c *journal.Change) (journal.Account, error) {
		account, err := s.findAccount(ctx, call, who)
		if err != nil || isRemoved(account) {
			return account, err
		}
		c.Event.Type = gitshelf.EventPersonRemoved
		account.RemovedAt, account.LastRemovedAt, account.Admin, account.Groups = c.Event.Time, c.Event.Time, false, nil
		return account, s.withdrawAll(ctx, c, account.ID)
	})
	if err != nil {
		return err
	}
	s.Demands.RevokeUnbacked(ctx)
	if err := s.leaveProjects(ctx, removed); err != nil {
		return err
	}
	// The id of someone who has signed in leaves no doubt about who was meant.
	if removed.Issuer != "" && !input.IsEmail(who) {
		return nil
	}
	return s.reportMissed(ctx, removed)
}

// reportMissed names those who signed in with a removed account's address, unverified.
// They are not removed with it, since anyone may have claimed the address.
func (s *Service) reportMissed(ctx context.Context, removed gitshelf.Account) error {
	present, err := s.Journal.Accounts(ctx, false, "", 0) // No index has an unverified address.
	if err != nil {
		return err
	}
	var commands []string
	for _, account := range present {
		if !account.EmailVerified && journal.EmailKey(account.Email) == journal.EmailKey(removed.Email) {
			commands = append(commands, fmt.Sprintf("gitshelf person remove %s   # %q", account.ID, account.Name))
		}
	}
	if len(commands) == 0 {
		return nil
	}
	return refusal.New(gitshelf.ErrConflict, "the account %s is removed, but someone who signed in as %s, unverified, has another that keeps its access",
		removed.ID, removed.Email).Fix("if that is who you mean, remove them by id:\n%s", strings.Join(commands, "\n"))
}

// withdrawAll takes all that the directory holds for an account.
func (s *Service) withdrawAll(ctx context.Context, c *journal.Change, accountID string) error {
	secrets, err := s.Journal.Secrets(ctx, accountID, "")
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if secret.RevokedAt.IsZero() {
			secret.RevokedAt = c.Event.Time
			c.Secrets = append(c.Secrets, secret)
		}
	}
	keys, err := s.Journal.PublicKeys(ctx, accountID)
	if err != nil {
		return err
	}
	for _, key := range keys {
		c.RemovedKeys = append(c.RemovedKeys, key.ID)
	}
	members, err := s.membershipsOf(ctx, accountID)
	for _, member := range members {
		if member.Org != "" {
			c.Members = append(c.Members, journal.Member{Scope: member.Scope, Principal: member.Principal})
		}
	}
	return err
}

func (s *Service) membershipsOf(ctx context.Context, accountID string) ([]journal.Member, error) {
	return s.Journal.Members(ctx, journal.MemberQuery{Principals: []journal.Principal{{Account: accountID}}})
}

// leaveProjects takes a write to each project, in the server's own name. Those
// that a crash leaves undone open nothing, and readmit finishes them.
func (s *Service) leaveProjects(ctx context.Context, account gitshelf.Account) error {
	members, err := s.membershipsOf(ctx, account.ID)
	if err != nil {
		return err
	}
	for _, member := range members {
		if member.ProjectUID == "" {
			continue
		}
		project, err := s.Journal.Project(ctx, member.ProjectUID)
		if err == nil {
			gone := gitshelf.Member{Scope: project.Name, Account: account.ID, Person: account.Person()}
			err = s.storeProjectMember(ctx, write.Request{Project: project, OnDeleted: true}, gone)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Restore lets a removed person back in, with nothing that they had.
// For anyone else it changes nothing.
func (s *Service) Restore(ctx context.Context, call access.Call, who string) (gitshelf.Account, error) {
	return s.changePerson(ctx, call, write.KeyOf(call, "restore person", who), func(c *journal.Change) (journal.Account, error) {
		account, err := s.findAccount(ctx, call, who)
		if err == nil && isRemoved(account) {
			err = s.readmit(ctx, c, &account)
		}
		return account, err
	})
}

func (s *Service) readmit(ctx context.Context, c *journal.Change, account *journal.Account) error {
	c.Event.Type, account.RemovedAt = gitshelf.EventPersonRestored, time.Time{}
	if err := s.withdrawAll(ctx, c, account.ID); err != nil {
		return err
	}
	return s.leaveProjects(ctx, account.Account)
}
