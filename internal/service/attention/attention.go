// Package attention lists, raises and resolves the items that wait for a person.
package attention

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/pushes"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.AttentionItems
		journal.Directory
		journal.Overviews
	}
	Access   *access.Checker
	Writes   *write.Engine
	Pushes   *pushes.Service
	Receiver *push.Receiver
	Now      func() time.Time
	Log      *slog.Logger
}

// InboxItem is an item with the name of its project.
type InboxItem = journal.InboxItem

const dueAttentionInterval = time.Second

// Filter narrows a list. An empty field keeps all items.
type Filter struct {
	State gitshelf.AttentionState
	// Demand keeps the conflicts, notes and proposals of that demand.
	Demand string
}

// List lists a project's attention items.
func (s *Service) List(ctx context.Context, call access.Call, name string, filter Filter, page input.Page) ([]gitshelf.AttentionItem, string, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, "", err
	}
	query := journal.AttentionQuery{After: page.After}
	if filter.Demand != "" {
		query.Owner = auth.DemandOwner(filter.Demand)
	}
	switch state := filter.State; state {
	case "":
	case gitshelf.AttentionPending, gitshelf.AttentionOpen, gitshelf.AttentionResolved:
		query.States = []gitshelf.AttentionState{state}
	default:
		return nil, "", refusal.Invalid("%.50q is no state of an attention item", state).Fix("use pending, open or resolved, or leave it out")
	}
	return input.List(page, func(limit int) ([]journal.AttentionItem, error) {
		query.Limit = limit
		return s.Journal.Attention(ctx, project.UID, query)
	}, func(row journal.AttentionItem) (gitshelf.AttentionItem, string) { return row.AttentionItem, row.ID })
}

// Raise opens an item with a note, unless the caller has the same one open.
func (s *Service) Raise(ctx context.Context, call access.Call, name, message string) (item gitshelf.AttentionItem, err error) {
	project, err := s.Access.Open(ctx, call, name, auth.WriteProject)
	if err != nil {
		return item, err
	}
	events, err := s.Writes.Commit(ctx, write.Request{
		Call: call, Project: project, Key: write.KeyOf(call, "note "+project.UID, message),
		Decide: func(a *write.Attempt) (err error) {
			var record func()
			if item, record, err = s.Receiver.Note(ctx, a.Draft, call.Owner(), message); record != nil {
				record()
			}
			return err
		},
	})
	if len(events) > 0 {
		item = *events[0].Attention
	}
	return item, err
}

// OpenWhenDue opens pending items when their time is up. The times are in
// the journal, so a restart loses none.
func (s *Service) OpenWhenDue(ctx context.Context) {
	for timing.Sleep(ctx, dueAttentionInterval) == nil {
		uids, err := s.Journal.ProjectsWithDueAttention(ctx, s.Now())
		for _, uid := range uids {
			err = errors.Join(err, s.openDueIn(ctx, uid))
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("could not open due attention items", "cause", err)
		}
	}
}

func (s *Service) openDueIn(ctx context.Context, uid string) error {
	project, err := s.Journal.Project(ctx, uid)
	if err != nil {
		return err
	}
	_, err = s.Writes.Commit(ctx, write.Request{Project: project, Decide: func(a *write.Attempt) error {
		pending, err := s.Journal.Attention(ctx, uid, journal.AttentionQuery{States: journal.OnlyPending})
		for _, item := range pending {
			if !item.OpensAt.After(a.Now) {
				a.OpenAttention(item)
			}
		}
		return err
	}})
	return err
}

// OpenCounts counts the open items of each project that the caller may
// read, by its name. A project that has none is absent.
func (s *Service) OpenCounts(ctx context.Context, call access.Call) (map[string]int, error) {
	reach, err := s.reach(ctx, call, "")
	if err != nil {
		return nil, err
	}
	return s.Journal.CountAttention(ctx, reach, gitshelf.AttentionOpen)
}

// Inbox lists a project's items in one state, newest first. With no name it
// lists those of every project that the caller may read.
func (s *Service) Inbox(ctx context.Context, call access.Call, name string, state gitshelf.AttentionState, page input.Page) ([]journal.InboxItem, string, error) {
	reach, err := s.reach(ctx, call, name)
	switch {
	case err != nil:
		return nil, "", err
	case state != gitshelf.AttentionPending && state != gitshelf.AttentionOpen && state != gitshelf.AttentionResolved:
		return nil, "", refusal.Invalid("%.50q is no state of an attention item", state).Fix("use pending, open or resolved")
	case page.After != "" && uuid.Validate(page.After) != nil:
		return nil, "", input.ErrNoPlace
	}
	return input.List(page, func(limit int) ([]journal.InboxItem, error) {
		return s.Journal.Inbox(ctx, journal.InboxQuery{Reach: reach, State: state, Before: page.After, Limit: limit})
	}, func(row journal.InboxItem) (journal.InboxItem, string) { return row, row.ID })
}

// reach is the named project, or else all that the caller may read.
func (s *Service) reach(ctx context.Context, call access.Call, name string) (reach journal.Reach, _ error) {
	if name == "" && call.IsDemand() {
		name = call.Project
	}
	switch {
	case name != "":
		project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
		return journal.Reach{Scopes: []journal.Scope{{ProjectUID: project.UID}}}, err
	case call.Org != "":
		return journal.Reach{Scopes: []journal.Scope{{Org: call.Org}}}, s.Access.Permit(ctx, call, auth.ReadProject, auth.Target{Name: call.Org})
	case call.Account == "" || call.Admin:
		return journal.Reach{All: true}, s.Access.Permit(ctx, call, auth.ManageServer, auth.Target{})
	}
	members, err := s.Journal.Members(ctx, journal.MemberQuery{Principals: call.Principals()})
	for _, member := range members {
		reach.Scopes = append(reach.Scopes, member.Scope)
	}
	return reach, err
}
