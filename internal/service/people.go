package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// The text is not repeated, as someone may have given a token.
var errNoPerson = refusal.New(gitshelf.ErrNotFound, "no person has that id or verified email address").
	Fix("find them with gitshelf person list, or add them: gitshelf person add EMAIL --name NAME")

// findAccount resolves an account id, an email address or "me". An address
// means a removed person only when nobody else has it.
func (s *Service) findAccount(ctx context.Context, call Call, who string) (journal.Account, error) {
	var found []journal.Account
	var err error
	if who == wire.Me {
		if who = call.Account; who == "" {
			return journal.Account{}, refusal.Invalid("this token is no person's, so me names nobody").Fix("name the person by email address or id")
		}
	}
	if isEmail(who) {
		found, err = s.journal.FindAccounts(ctx, "", who)
	} else if uuid.Validate(who) == nil {
		found = make([]journal.Account, 1)
		found[0], err = s.journal.Account(ctx, strings.ToLower(who))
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
func (s *Service) openAccount(ctx context.Context, call Call, who string) (journal.Account, error) {
	if email := call.Actor.Person.Email; call.Account != "" && !call.Admin && email != "" && journal.EmailKey(email) == journal.EmailKey(who) {
		who = wire.Me
	}
	account, err := s.findAccount(ctx, call, who)
	if _, refused := refusal.Public(err); err != nil && !refused {
		return account, err
	}
	if denied := s.permit(ctx, call, auth.ManageAccount, auth.Target{Account: account.ID}); denied != nil {
		return journal.Account{}, denied
	}
	return account, err
}

func (s *Service) accountView(account gitshelf.Account) gitshelf.Account {
	account.Admin = s.config.Authority.IsAdmin(account)
	return account
}

// Person shows a person.
func (s *Service) Person(ctx context.Context, call Call, who string) (gitshelf.Account, error) {
	account, err := s.openAccount(ctx, call, who)
	return s.accountView(account.Account), err
}

// People lists the people, or those who were removed.
func (s *Service) People(ctx context.Context, call Call, removed bool, page Page) ([]gitshelf.Account, string, error) {
	if err := s.permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, "", err
	}
	return listPage(page, func(limit int) ([]journal.Account, error) {
		return s.journal.Accounts(ctx, removed, page.After, limit)
	}, func(row journal.Account) (gitshelf.Account, string) { return s.accountView(row.Account), row.ID })
}

// AddPerson adds a person, whose email the admin vouches for. It completes an
// invited account, and lets a removed person back in.
func (s *Service) AddPerson(ctx context.Context, call Call, request gitshelf.AccountRequest) (gitshelf.Account, error) {
	request.Name, request.Email = strings.TrimSpace(request.Name), strings.TrimSpace(request.Email)
	return s.changePerson(ctx, call, idempotent(call, "add person", request), func(c *journal.Change) (journal.Account, error) {
		if request.Name == "" || !isEmail(request.Email) || checkLabel("name", request.Name) != nil {
			return journal.Account{}, refusal.Invalid("a person needs a name and an email address that can go into a git commit").
				Fix(`give each as one line of up to %d characters without < or >, such as {"name": "Your Name", "email": "you@example.com"}`, maxLabel)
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
	return journal.Account{Account: gitshelf.Account{ID: newID(), Name: mailbox, Email: email, EmailVerified: true, CreatedAt: c.Event.Time}}
}

// SetAdmin gives or takes the administration of the whole server.
func (s *Service) SetAdmin(ctx context.Context, call Call, who string, admin bool) (gitshelf.Account, error) {
	changed, err := s.changePerson(ctx, call, idempotency{}, func(c *journal.Change) (journal.Account, error) {
		account, err := s.findAccount(ctx, call, who)
		if account.Admin != admin {
			account.Admin, c.Event.Type = admin, gitshelf.EventPersonUpdated
		}
		switch {
		case err != nil:
		case isRemoved(account):
			err = errRemoved(account)
		case !admin && s.config.Authority.IsAdmin(account.Account):
			err = refusal.New(gitshelf.ErrConflict, "the server's settings make %s an admin", account.Name).
				Fix("start the server without the --oidc-admin that names them or their group")
		}
		return account, err
	})
	if err == nil && !admin {
		s.revokeUnbacked(ctx)
	}
	return changed, err
}

// changePerson stores the account that decide returns, if it gives the event a type.
func (s *Service) changePerson(ctx context.Context, call Call, key idempotency, decide func(*journal.Change) (journal.Account, error)) (gitshelf.Account, error) {
	event, err := s.record(ctx, change{call: call, action: auth.ManageServer, idempotency: key, decide: func(c *journal.Change) error {
		account, err := decide(c)
		c.Accounts, c.Event.Account = []journal.Account{account}, &account.Account
		return err
	}})
	if err != nil {
		return gitshelf.Account{}, err
	}
	return s.accountView(*event.Account), nil
}
