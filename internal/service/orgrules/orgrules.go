// Package orgrules gives every shelf of an organisation the rules of the one
// that it has named, under rules/@ORG/.
//
// The server lands them as it would a push, so a token still opens one
// repository, and clones and mirrors are whole. Invariants:
//
//   - A shelf's cursor is in its own row, and is stored with the landing. It names
//     the rules by their content. So a restart, a restore or a purge of the source
//     needs no repair: a shelf is behind exactly when the two differ.
//   - A landing checks that its rules are the present ones after it has read the
//     shelf's row. So servers that race never put older rules over newer ones.
//   - What a shelf cannot take holds up no other, and opens an attention item in it.
package orgrules

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/pushes"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/purged"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
)

// Config is what a Service needs.
type Config struct {
	Journal interface {
		journal.Projects
		journal.Events
		journal.AttentionItems
		journal.Directory
		journal.Mirrors
		journal.Purges
		journal.OrgShelves
	}
	Access *access.Checker
	Writes *write.Engine
	Pushes *pushes.Service
	Copies *repo.Manager
	LFS    lfs.Store
	Pasts  *purged.Cache
	Leases *lease.Keeper
	Log    *slog.Logger
	Now    func() time.Time
}

// Service is safe for concurrent use.
type Service struct {
	Config
	// pool has a worker for each organisation that has a shelf which is behind.
	pool    *workqueue.Pool[string]
	started chan struct{}
	// sweptAll belongs to the pool's sweep.
	sweptAll bool

	// These only save work. versions is keyed by organisation, and the others by uid.
	versions memo[knownVersion]
	refused  memo[refusedTry]
	// sources has the shelves that this server has seen named. A sweep finds one that another server named.
	sources memo[bool]
	// purgesSeen has the epoch up to which a source's purges were reported.
	purgesSeen memo[int64]
}

// memo is a map that is safe for concurrent use. A missing key has the zero value.
type memo[Value any] struct{ values sync.Map }

func (m *memo[Value]) get(key string) Value {
	stored, _ := m.values.Load(key)
	value, _ := stored.(Value)
	return value
}

func (m *memo[Value]) set(key string, value Value) { m.values.Store(key, value) }

// Set names an organisation's shelf. The other shelves get its rules afterwards.
func (s *Service) Set(ctx context.Context, call access.Call, org string, request gitshelf.OrgShelfRequest) (status gitshelf.OrgShelfStatus, _ error) {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	if err != nil {
		return status, err
	}
	row, err := s.candidate(ctx, call, scope.Key.Org, strings.ToLower(request.Project))
	if err != nil {
		return status, err
	}
	// Before the change, so that a failure here does not hide that it was made.
	if status, err = s.status(ctx, row, true); err != nil || request.DryRun {
		return status, err
	}
	return status, s.record(ctx, call, scope, func(c *journal.Change, old journal.OrgShelf) error {
		if old.SourceUID != row.SourceUID || old.SourceName != row.SourceName {
			row.NamedAt = c.Event.Time
			c.OrgShelves, c.Event.Type, c.Event.OrgShelf = []journal.OrgShelf{row}, gitshelf.EventOrgShelfSet, view(row)
		}
		return nil
	})
}

// candidate returns the row that would name a project, if it can be the organisation's shelf.
func (s *Service) candidate(ctx context.Context, call access.Call, org, name string) (row journal.OrgShelf, _ error) {
	if !strings.HasPrefix(name, org+"/") {
		return row, refusal.Invalid("%.150q is no project of %s", name, org).Fix("name one of its shelves, such as %s/handbook", org)
	}
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return row, err
	}
	if project.Kind != gitshelf.KindShelf {
		return row, refusal.New(gitshelf.ErrRefused, "%s is a plain project, and only a shelf has rules", name).
			Fix("name a shelf; gitshelf project create %s/handbook makes one", org)
	}
	row = journal.OrgShelf{Org: org, SourceUID: project.UID, SourceName: project.Name}
	rules, err := s.read(ctx, row)
	if err != nil {
		return row, err
	}
	return row, rules.problem
}

// Remove takes the name back. The rules then leave the other shelves' main, and stay in their history.
func (s *Service) Remove(ctx context.Context, call access.Call, org string) error {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	if err != nil {
		return err
	}
	return s.record(ctx, call, scope, func(c *journal.Change, old journal.OrgShelf) error {
		if old.SourceUID == "" {
			return errNoShelf(old.Org)
		}
		c.OrgShelves, c.Event.Type, c.Event.OrgShelf = []journal.OrgShelf{{Org: old.Org}}, gitshelf.EventOrgShelfRemoved, view(old)
		return nil
	})
}

func (s *Service) record(ctx context.Context, call access.Call, scope access.Managed, decide func(*journal.Change, journal.OrgShelf) error) error {
	// Also after an error, since the change may be stored all the same.
	defer s.pool.Hurry(scope.Key.Org)
	_, err := s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: scope.Action, Target: scope.Target, Decide: func(c *journal.Change) error {
		old, err := s.Journal.OrgShelf(ctx, scope.Key.Org)
		if err != nil {
			return err
		}
		return decide(c, old)
	}})
	return err
}

// Guards reports whether a path of a project's main is in the folder that only the server writes.
func (s *Service) Guards(ctx context.Context, project gitshelf.Project, path string) (bool, error) {
	org := access.OrgOf(project.Name)
	if !policy.InOrgFolder(org, path) {
		return false, nil
	}
	row, err := s.Journal.OrgShelf(ctx, org)
	return row.GivesTo(project), err
}

func view(row journal.OrgShelf) *gitshelf.OrgShelf {
	return &gitshelf.OrgShelf{Org: row.Org, Project: row.SourceName}
}

func errNoShelf(org string) error {
	return refusal.New(gitshelf.ErrNotFound, "%s has named no shelf", org).Fix("name one: gitshelf org shelf %s %[1]s/NAME", org)
}

// isLasting reports whether an error is a refusal that trying again would not end.
func isLasting(err error) bool {
	refused, ok := errors.AsType[*gitshelf.Error](err)
	return ok && refused.Code != gitshelf.ErrUnavailable && refused.Code != gitshelf.ErrInternal && refused.Code != gitshelf.ErrRateLimited
}
