package service

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// ReplayWebhook delivers a project's events again, from a sequence number on.
func (s *Service) ReplayWebhook(ctx context.Context, call Call, scope Scope, name string, replay gitshelf.WebhookReplay) (gitshelf.Webhook, error) {
	opened, err := s.openScope(ctx, call, scope)
	if err != nil {
		return gitshelf.Webhook{}, err
	}
	project, err := s.replayedProject(ctx, call, opened, replay)
	if err != nil {
		return gitshelf.Webhook{}, err
	}
	replay.Project = project.Name
	shown, err := s.changeWebhook(ctx, webhookChange{
		call: call, scope: opened, name: name, kind: gitshelf.EventWebhookReplayed,
		idempotency: idempotent(call, "replay the webhook "+name+" of "+opened.id()+" in "+project.UID, replay),
		decide: func(d *webhookDraft) error {
			key := journal.WebhookKey{WebhookID: d.row.ID, ProjectUID: project.UID}
			d.WebhookRewinds, d.row.Replay = []journal.WebhookRewind{{WebhookKey: key, Seq: replay.From - 1, Skip: replay.Skip}}, &replay
			return nil
		},
	})
	if err == nil {
		s.webhooks.pool.Wake(journal.WebhookKey{WebhookID: shown.ID, ProjectUID: project.UID})
	}
	return shown, err
}

func (s *Service) replayedProject(ctx context.Context, call Call, scope openScope, replay gitshelf.WebhookReplay) (journal.Project, error) {
	name := strings.ToLower(cmp.Or(replay.Project, scope.project.Name))
	if name == "" || name != scope.project.Name && orgOfProject(name) != scope.key.Org {
		return journal.Project{}, refusal.Invalid("a replay is of one project that the webhook covers, as each numbers its own events").
			Fix("name it, as in --project %s", cmp.Or(scope.project.Name, scope.key.Org+"/NAME"))
	}
	project, err := s.open(ctx, call, name, auth.ManageProject)
	if errors.Is(err, gitshelf.ErrNotFound) && scope.key.Org != "" {
		// The organisation's webhook may still be held up by one of its events.
		if deleted, lookupErr := s.journal.LastDeletedProject(ctx, name); lookupErr == nil {
			project, err = deleted, nil
		}
	}
	if err == nil && (replay.From < 1 || replay.From > project.Seq+1) {
		err = refusal.Invalid("%s has the events 1 to %d, and no event %d", name, project.Seq, replay.From).
			Fix("give from as one of them, or as %d with skip to give up all that wait", project.Seq+1)
	}
	return project, err
}

// WebhookDeliveries lists a webhook's latest attempts, newest first.
func (s *Service) WebhookDeliveries(ctx context.Context, call Call, scope Scope, name string, page Page) ([]gitshelf.WebhookDelivery, string, error) {
	opened, err := s.openScope(ctx, call, scope)
	if err != nil {
		return nil, "", err
	}
	row, err := s.findWebhook(ctx, opened, name)
	if err != nil {
		return nil, "", err
	}
	below, err := strconv.ParseInt(cmp.Or(page.After, "0"), 10, 64)
	if err != nil {
		return nil, "", refusal.Invalid("after is no number").Fix("give the next of the page before, or leave it out")
	}
	return listPage(page, func(limit int) ([]gitshelf.WebhookDelivery, error) {
		return s.journal.WebhookDeliveries(ctx, row.ID, below, limit)
	}, func(delivery gitshelf.WebhookDelivery) (gitshelf.WebhookDelivery, string) {
		return delivery, strconv.FormatInt(delivery.Number, 10)
	})
}
