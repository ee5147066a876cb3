package service

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// RemovePerson ends a person's access, and takes their tokens, keys and
// memberships, and the demand tokens that they issued or that are in their name.
// The account stays, so that the identity provider's next JWT does not make a
// new one. Removing them again changes nothing.
func (s *Service) RemovePerson(ctx context.Context, call Call, who string) error {
	removed, err := s.changePerson(ctx, call, idempotency{}, func(c *journal.Change) (journal.Account, error) {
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
	s.revokeUnbacked(ctx)
	return s.leaveProjects(ctx, removed)
}

// withdrawAll takes all that the directory holds for an account.
func (s *Service) withdrawAll(ctx context.Context, c *journal.Change, accountID string) error {
	secrets, err := s.journal.Secrets(ctx, accountID, "")
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if secret.RevokedAt.IsZero() {
			secret.RevokedAt = c.Event.Time
			c.Secrets = append(c.Secrets, secret)
		}
	}
	keys, err := s.journal.PublicKeys(ctx, accountID)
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
	return s.journal.Members(ctx, journal.MemberQuery{Principals: []journal.Principal{{Account: accountID}}})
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
		project, err := s.journal.Project(ctx, member.ProjectUID)
		if err == nil {
			gone := gitshelf.Member{Scope: project.Name, Account: account.ID, Person: account.Person()}
			err = s.storeProjectMember(ctx, write{project: project, onDeleted: true}, gone)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RestorePerson lets a removed person back in, with nothing that they had.
// For anyone else it changes nothing.
func (s *Service) RestorePerson(ctx context.Context, call Call, who string) (gitshelf.Account, error) {
	return s.changePerson(ctx, call, idempotent(call, "restore person", who), func(c *journal.Change) (journal.Account, error) {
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
