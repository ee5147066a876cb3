package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/webhook"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const maxWebhooks = 20

// AddWebhook makes a webhook, which is sent the events that follow.
func (s *Service) AddWebhook(ctx context.Context, call Call, scope Scope, request gitshelf.WebhookRequest) (gitshelf.IssuedWebhook, error) {
	opened, err := s.openScope(ctx, call, scope)
	if err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	if !plainName.MatchString(request.Name) {
		return gitshelf.IssuedWebhook{}, refusal.Invalid("that is no name for a webhook").
			Fix("use up to 64 lower-case letters, digits, '.', '_' and '-', such as search-index")
	}
	secret, err := webhook.SecretOrNew(request.Secret)
	if err := cmp.Or(err, webhook.CheckFilter(request.Types, request.Paths)); err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	if err := webhook.CheckURL(ctx, s.config.Egress, request.URL); err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	return s.issueWebhook(ctx, request.Secret == "", webhookChange{
		call: call, scope: opened, name: request.Name, kind: gitshelf.EventWebhookAdded,
		idempotency: idempotent(call, "add a webhook to "+opened.id(), request),
		decide: func(d *webhookDraft) error {
			d.endpoint = &webhook.Endpoint{URL: request.URL, Secret: secret}
			d.row = journal.Webhook{Scope: opened.key, Webhook: gitshelf.Webhook{
				Name: request.Name, ID: newID(), Types: request.Types, Paths: request.Paths, KeyVersion: 1, CreatedAt: s.now(),
			}}
			return s.checkRoomForWebhook(ctx, opened, request.Name)
		},
	})
}

func (s *Service) checkRoomForWebhook(ctx context.Context, scope openScope, name string) error {
	rows, err := s.journal.Webhooks(ctx, scope.key)
	switch where := scope.target.Name; {
	case slices.ContainsFunc(rows, func(row journal.Webhook) bool { return row.Name == name }):
		return refusal.New(gitshelf.ErrConflict, "%s has a webhook named %s already", where, name).
			Fix("choose another name, change that one with gitshelf webhook update, or remove it: gitshelf webhook remove %s %s", where, name)
	case len(rows) >= maxWebhooks:
		return refusal.New(gitshelf.ErrRefused, "%s has %d webhooks, which is the most", where, maxWebhooks).
			Fix("remove one, such as: gitshelf webhook remove %s %s", where, rows[0].Name)
	}
	return err
}

// RotateWebhookSecret makes a new secret sign: the one given, or for "" one of the server's.
func (s *Service) RotateWebhookSecret(ctx context.Context, call Call, scope Scope, name, given string) (gitshelf.IssuedWebhook, error) {
	opened, err := s.openScope(ctx, call, scope)
	secret, malformed := webhook.SecretOrNew(given)
	if err := cmp.Or(err, malformed); err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	return s.issueWebhook(ctx, given == "", webhookChange{
		call: call, scope: opened, name: name, kind: gitshelf.EventWebhookRotated,
		idempotency: idempotent(call, "rotate a webhook of "+opened.id(), []string{name, given}),
		decide: func(d *webhookDraft) error {
			endpoint, err := s.readEndpoint(ctx, d.row)
			endpoint.Rotate(secret, s.now())
			d.endpoint, d.row.KeyVersion = &endpoint, d.row.KeyVersion+1
			return err
		},
	})
}

// issueWebhook takes the secret from the vault, so that a repeat shows the same one.
func (s *Service) issueWebhook(ctx context.Context, show bool, c webhookChange) (issued gitshelf.IssuedWebhook, err error) {
	if issued.Webhook, err = s.changeWebhook(ctx, c); err != nil || !show {
		return issued, err
	}
	row, err := s.findWebhook(ctx, c.scope, c.name)
	if err != nil {
		return issued, err
	}
	if row.ID != issued.ID || row.KeyVersion != issued.KeyVersion {
		return issued, refusal.New(gitshelf.ErrConflict, "the secret that this request made has been replaced").
			Fix("make a new one: gitshelf webhook rotate %s %s", c.scope.target.Name, c.name)
	}
	endpoint, err := s.readEndpoint(ctx, row)
	issued.Secret = endpoint.Secret
	return issued, err
}

// UpdateWebhook changes a webhook's URL or filters. Its secret and its place in each project stay.
func (s *Service) UpdateWebhook(ctx context.Context, call Call, scope Scope, name string, settings gitshelf.WebhookSettings) (gitshelf.Webhook, error) {
	opened, err := s.openScope(ctx, call, scope)
	if err = cmp.Or(err, webhook.CheckFilter(settings.Types, settings.Paths)); err == nil && settings.URL != "" {
		err = webhook.CheckURL(ctx, s.config.Egress, settings.URL)
	}
	if err != nil {
		return gitshelf.Webhook{}, err
	}
	return s.changeWebhook(ctx, webhookChange{call: call, scope: opened, name: name, kind: gitshelf.EventWebhookUpdated, decide: func(d *webhookDraft) error {
		if settings.Types != nil {
			d.row.Types = settings.Types
		}
		if settings.Paths != nil {
			d.row.Paths = settings.Paths
		}
		if settings.URL == "" {
			return nil
		}
		endpoint, err := s.readEndpoint(ctx, d.row)
		endpoint.URL, d.endpoint = settings.URL, &endpoint
		return err
	}})
}

// RemoveWebhook ends a webhook, with its log and its undelivered events.
func (s *Service) RemoveWebhook(ctx context.Context, call Call, scope Scope, name string) error {
	opened, err := s.openScope(ctx, call, scope)
	if err == nil {
		_, err = s.changeWebhook(ctx, webhookChange{
			call: call, scope: opened, name: name, kind: gitshelf.EventWebhookRemoved, decide: func(*webhookDraft) error { return nil },
		})
	}
	return err
}

// Webhooks lists a scope's own webhooks by name.
func (s *Service) Webhooks(ctx context.Context, call Call, scope Scope) (statuses []gitshelf.WebhookStatus, _ error) {
	opened, err := s.openScope(ctx, call, scope)
	if err != nil {
		return nil, err
	}
	rows, err := s.journal.Webhooks(ctx, opened.key)
	for _, row := range rows {
		backlog, err := s.journal.WebhookBacklog(ctx, row.ID)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, webhookStatus(row, backlog))
	}
	return statuses, err
}

// webhookStatus shows the longest of the outages.
func webhookStatus(row journal.Webhook, backlog []journal.WebhookBacklog) gitshelf.WebhookStatus {
	status := gitshelf.WebhookStatus{Webhook: row.Webhook, Origin: row.Origin, State: gitshelf.WebhookOK}
	for _, queue := range backlog {
		status.Backlog += queue.Events
		if since := queue.Outage.Since; !since.IsZero() && (status.FailingSince.IsZero() || since.Before(status.FailingSince)) {
			status.State, status.FailingSince, status.LastError = gitshelf.WebhookFailing, since, queue.Outage.LastError
		}
	}
	return status
}
