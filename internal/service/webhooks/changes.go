package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror"
)

// webhookChange is a write to one webhook, of a project or of an organisation.
type webhookChange struct {
	call        access.Call
	scope       access.Managed
	name        string
	kind        gitshelf.EventType
	idempotency write.Key
	// decide changes the draft. It runs again if another write comes first.
	decide func(*webhookDraft) error
}

type webhookDraft struct {
	*journal.WebhookRows
	// row is the webhook that the event shows. It is the zero value when one is added.
	row journal.Webhook
	// endpoint, when set, replaces the row's.
	endpoint *Endpoint
}

// changeWebhook returns the webhook of the event, or of the earlier one that it repeats.
func (s *Service) changeWebhook(ctx context.Context, c webhookChange) (gitshelf.Webhook, error) {
	var touched webhookLeftovers
	shown, err := s.storeWebhookChange(ctx, c, func(rows *journal.WebhookRows) (*gitshelf.Webhook, error) {
		return s.decideWebhook(ctx, c, &webhookDraft{WebhookRows: rows}, &touched)
	})
	ctx, cancel := timing.CancelWith(context.WithoutCancel(ctx), s.Lifetime)
	defer cancel()
	s.restart(ctx, touched.queues)
	// After any other error the write may yet be stored.
	if _, refused := refusal.Public(err); err == nil || refused {
		s.dropUnusedEndpoints(ctx, c, touched.vaultIDs)
	}
	if err != nil {
		return gitshelf.Webhook{}, err
	}
	return *shown, nil
}

// webhookLeftovers is what to see to after a change, over all its attempts.
type webhookLeftovers struct {
	vaultIDs []string
	queues   []journal.WebhookBacklog
}

func (s *Service) storeWebhookChange(ctx context.Context, c webhookChange, decide func(*journal.WebhookRows) (*gitshelf.Webhook, error)) (*gitshelf.Webhook, error) {
	if c.scope.Key.Org != "" {
		event, err := s.Writes.Record(ctx, write.DirectoryRequest{Call: c.call, Action: c.scope.Action, Target: c.scope.Target, Key: c.idempotency,
			Decide: func(next *journal.Change) (err error) {
				next.Event.Type = c.kind
				next.Event.Webhook, err = decide(&next.WebhookRows)
				return err
			}})
		return event.Webhook, err
	}
	events, err := s.Writes.Commit(ctx, write.Request{Call: c.call, Action: c.scope.Action, Project: c.scope.Project, Key: c.idempotency,
		Decide: func(a *write.Attempt) error {
			shown, err := decide(&a.WebhookRows)
			a.Emit(gitshelf.Event{Type: c.kind, Webhook: shown})
			return err
		}})
	if err != nil {
		return nil, err
	}
	return events[0].Webhook, nil
}

func (s *Service) decideWebhook(ctx context.Context, c webhookChange, d *webhookDraft, touched *webhookLeftovers) (_ *gitshelf.Webhook, err error) {
	if c.kind != gitshelf.EventWebhookAdded {
		if d.row, err = s.findWebhook(ctx, c.scope, c.name); err != nil {
			return nil, err
		}
		touched.vaultIDs = append(touched.vaultIDs, d.row.VaultID)
		// Now, since a removal takes the cursors with it.
		if touched.queues, err = s.Journal.WebhookBacklog(ctx, d.row.ID); err != nil {
			return nil, err
		}
	}
	if err := c.decide(d); err != nil {
		return nil, err
	}
	if d.endpoint != nil {
		d.row.VaultID, d.row.Origin = uuid.NewString(), d.endpoint.Origin()
		touched.vaultIDs = append(touched.vaultIDs, d.row.VaultID)
		encoded, _ := json.Marshal(d.endpoint) // plain data cannot fail
		if err := s.Vault.Put(ctx, d.row.VaultID, encoded); err != nil {
			return nil, err
		}
	}
	switch c.kind {
	case gitshelf.EventWebhookAdded:
		d.AddedWebhooks = []journal.Webhook{d.row}
	case gitshelf.EventWebhookUpdated, gitshelf.EventWebhookRotated:
		d.ChangedWebhooks = []journal.Webhook{d.row}
	case gitshelf.EventWebhookRemoved:
		d.RemovedWebhooks = []string{d.row.ID}
	}
	return &d.row.Webhook, nil
}

func (s *Service) dropUnusedEndpoints(ctx context.Context, c webhookChange, vaultIDs []string) {
	rows, err := s.Journal.Webhooks(ctx, c.scope.Key)
	for _, id := range vaultIDs {
		if err == nil && !slices.ContainsFunc(rows, func(row journal.Webhook) bool { return row.VaultID == id }) {
			err = s.Vault.Delete(ctx, id)
		}
	}
	if err != nil {
		s.Log.Warn("could not delete a webhook's old secret from the vault", "webhook", c.name, "cause", err)
	}
}

func (s *Service) readEndpoint(ctx context.Context, row journal.Webhook) (endpoint Endpoint, _ error) {
	encoded, err := s.Vault.Get(ctx, row.VaultID)
	if errors.Is(err, mirror.ErrNoSecret) || err == nil && json.Unmarshal(encoded, &endpoint) != nil {
		err = refusal.New(gitshelf.ErrConflict, "the vault has lost the URL and secret of the webhook %s", row.Name).
			Fix("remove the webhook and add it again")
	}
	return endpoint, err
}

func (s *Service) findWebhook(ctx context.Context, scope access.Managed, name string) (journal.Webhook, error) {
	rows, err := s.Journal.Webhooks(ctx, scope.Key)
	if err != nil {
		return journal.Webhook{}, err
	}
	if at := slices.IndexFunc(rows, func(row journal.Webhook) bool { return row.Name == name }); at >= 0 {
		return rows[at], nil
	}
	// The name is not repeated, as it may be a URL in the wrong place.
	return journal.Webhook{}, refusal.New(gitshelf.ErrNotFound, "%s has no webhook of that name", scope.Target.Name).
		Fix("see its own with gitshelf webhook list %s; an organisation's and a project's are apart", scope.Target.Name)
}
