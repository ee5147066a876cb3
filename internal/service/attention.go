package service

import (
	"context"
	"errors"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const dueAttentionInterval = time.Second

var onlyPending = []gitshelf.AttentionState{gitshelf.AttentionPending}

// Attention lists a project's attention items, in one state if one is given.
func (s *Service) Attention(ctx context.Context, call Call, name string, state gitshelf.AttentionState, page Page) ([]gitshelf.AttentionItem, string, error) {
	project, err := s.open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, "", err
	}
	query := journal.AttentionQuery{After: page.After}
	switch state {
	case "":
	case gitshelf.AttentionPending, gitshelf.AttentionOpen, gitshelf.AttentionResolved:
		query.States = []gitshelf.AttentionState{state}
	default:
		return nil, "", refusal.Invalid("%.50q is no state of an attention item", state).Fix("use pending, open or resolved, or leave it out")
	}
	return listPage(page, func(limit int) ([]journal.AttentionItem, error) {
		query.Limit = limit
		return s.journal.Attention(ctx, project.UID, query)
	}, func(row journal.AttentionItem) (gitshelf.AttentionItem, string) { return row.AttentionItem, row.ID })
}

// RaiseAttention opens an item with a note, unless the caller has the same one open.
func (s *Service) RaiseAttention(ctx context.Context, call Call, name, message string) (item gitshelf.AttentionItem, err error) {
	project, err := s.open(ctx, call, name, auth.WriteProject)
	if err != nil {
		return item, err
	}
	events, err := s.commit(ctx, write{
		call: call, project: project, idempotency: idempotent(call, "note "+project.UID, message),
		decide: func(a *attempt) (err error) {
			var record func()
			if item, record, err = s.receiver.Note(ctx, a.Draft, call.Owner(), message); record != nil {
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

// openDueAttention opens pending items when their time is up. The times are in
// the journal, so a restart loses none.
func (s *Service) openDueAttention() {
	ticker := time.NewTicker(dueAttentionInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		uids, err := s.journal.ProjectsWithDueAttention(s.ctx, s.now())
		for _, uid := range uids {
			err = errors.Join(err, s.openDueIn(s.ctx, uid))
		}
		if err != nil && s.ctx.Err() == nil {
			s.config.Log.Warn("could not open due attention items", "cause", err)
		}
	}
}

func (s *Service) openDueIn(ctx context.Context, uid string) error {
	project, err := s.journal.Project(ctx, uid)
	if err != nil {
		return err
	}
	_, err = s.commit(ctx, write{project: project, decide: func(a *attempt) error {
		pending, err := s.journal.Attention(ctx, uid, journal.AttentionQuery{States: onlyPending})
		for _, item := range pending {
			if !item.OpensAt.After(a.Now) {
				a.OpenAttention(item)
			}
		}
		return err
	}})
	return err
}
