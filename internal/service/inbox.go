package service

import (
	"context"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// OpenAttentionCounts counts the open items of each project that the caller may
// read, by its name. A project that has none is absent.
func (s *Service) OpenAttentionCounts(ctx context.Context, call Call) (map[string]int, error) {
	reach, err := s.reach(ctx, call, "")
	if err != nil {
		return nil, err
	}
	return s.journal.CountAttention(ctx, reach, gitshelf.AttentionOpen)
}

// Inbox lists a project's items in one state, newest first. With no name it
// lists those of every project that the caller may read.
func (s *Service) Inbox(ctx context.Context, call Call, name string, state gitshelf.AttentionState, page Page) ([]journal.InboxItem, string, error) {
	reach, err := s.reach(ctx, call, name)
	switch {
	case err != nil:
		return nil, "", err
	case state != gitshelf.AttentionPending && state != gitshelf.AttentionOpen && state != gitshelf.AttentionResolved:
		return nil, "", refusal.Invalid("%.50q is no state of an attention item", state).Fix("use pending, open or resolved")
	case page.After != "" && uuid.Validate(page.After) != nil:
		return nil, "", errNoPlace
	}
	return listPage(page, func(limit int) ([]journal.InboxItem, error) {
		return s.journal.Inbox(ctx, journal.InboxQuery{Reach: reach, State: state, Before: page.After, Limit: limit})
	}, func(row journal.InboxItem) (journal.InboxItem, string) { return row, row.ID })
}

var errNoPlace = refusal.Invalid("the list has no such place").Fix("start again from its first page")

// reach is the named project, or else all that the caller may read.
func (s *Service) reach(ctx context.Context, call Call, name string) (reach journal.Reach, _ error) {
	if name == "" && call.IsDemand() {
		name = call.Project
	}
	switch {
	case name != "":
		project, err := s.open(ctx, call, name, auth.ReadProject)
		return journal.Reach{Scopes: []journal.Scope{{ProjectUID: project.UID}}}, err
	case call.Org != "":
		return journal.Reach{Scopes: []journal.Scope{{Org: call.Org}}}, s.permit(ctx, call, auth.ReadProject, auth.Target{Name: call.Org})
	case call.Account == "" || call.Admin:
		return journal.Reach{All: true}, s.permit(ctx, call, auth.ManageServer, auth.Target{})
	}
	members, err := s.journal.Members(ctx, journal.MemberQuery{Principals: call.Principals()})
	for _, member := range members {
		reach.Scopes = append(reach.Scopes, member.Scope)
	}
	return reach, err
}
