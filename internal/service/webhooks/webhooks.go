package webhooks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const maxWebhooks = 20

// Add makes a webhook, which is sent the events that follow.
func (s *Service) Add(ctx context.Context, call access.Call, scope access.Scope, request gitshelf.WebhookRequest) (gitshelf.IssuedWebhook, error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	if !input.PlainName.MatchString(request.Name) {
		return gitshelf.IssuedWebhook{}, refusal.Invalid("that is no name for a webhook").
			Fix("use up to 64 lower-case letters, digits, '.', '_' and '-', such as search-index")
	}
	secret, err := SecretOrNew(request.Secret)
	if err := cmp.Or(err, CheckFilter(request.Types, request.Paths)); err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	if err := CheckURL(ctx, s.Egress, request.URL); err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	return s.issueWebhook(ctx, request.Secret == "", webhookChange{
		call: call, scope: opened, name: request.Name, kind: gitshelf.EventWebhookAdded,
		idempotency: write.KeyOf(call, "add a webhook to "+opened.ID(), request),
		decide: func(d *webhookDraft) error {
			d.endpoint = &Endpoint{URL: request.URL, Secret: secret}
			d.row = journal.Webhook{Scope: opened.Key, Webhook: gitshelf.Webhook{
				Name: request.Name, ID: write.NewID(), Types: request.Types, Paths: request.Paths, KeyVersion: 1, CreatedAt: s.Now(),
			}}
			return s.checkRoomForWebhook(ctx, opened, request.Name)
		},
	})
}

func (s *Service) checkRoomForWebhook(ctx context.Context, scope access.Managed, name string) error {
	rows, err := s.Journal.Webhooks(ctx, scope.Key)
	switch where := scope.Target.Name; {
	case slices.ContainsFunc(rows, func(row journal.Webhook) bool { return row.Name == name }):
		return refusal.New(gitshelf.ErrConflict, "%s has a webhook named %s already", where, name).
			Fix("choose another name, change that one with gitshelf webhook update, or remove it: gitshelf webhook remove %s %s", where, name)
	case len(rows) >= maxWebhooks:
		return refusal.New(gitshelf.ErrRefused, "%s has %d webhooks, which is the most", where, maxWebhooks).
			Fix("remove one, such as: gitshelf webhook remove %s %s", where, rows[0].Name)
	}
	return err
}

// RotateSecret makes a new secret sign: the one given, or for "" one of the server's.
func (s *Service) RotateSecret(ctx context.Context, call access.Call, scope access.Scope, name, given string) (gitshelf.IssuedWebhook, error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	secret, malformed := SecretOrNew(given)
	if err := cmp.Or(err, malformed); err != nil {
		return gitshelf.IssuedWebhook{}, err
	}
	return s.issueWebhook(ctx, given == "", webhookChange{
		call: call, scope: opened, name: name, kind: gitshelf.EventWebhookRotated,
		idempotency: write.KeyOf(call, "rotate a webhook of "+opened.ID(), []string{name, given}),
		decide: func(d *webhookDraft) error {
			endpoint, err := s.readEndpoint(ctx, d.row)
			endpoint.Rotate(secret, s.Now())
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
			Fix("make a new one: gitshelf webhook rotate %s %s", c.scope.Target.Name, c.name)
	}
	endpoint, err := s.readEndpoint(ctx, row)
	issued.Secret = endpoint.Secret
	return issued, err
}

// Update changes a webhook's URL or filters. Its secret and its place in each project stay.
func (s *Service) Update(ctx context.Context, call access.Call, scope access.Scope, name string, settings gitshelf.WebhookSettings) (gitshelf.Webhook, error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err = cmp.Or(err, CheckFilter(settings.Types, settings.Paths)); err == nil && settings.URL != "" {
		err = CheckURL(ctx, s.Egress, settings.URL)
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

// Remove ends a webhook, with its log and its undelivered events.
func (s *Service) Remove(ctx context.Context, call access.Call, scope access.Scope, name string) error {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err == nil {
		_, err = s.changeWebhook(ctx, webhookChange{
			call: call, scope: opened, name: name, kind: gitshelf.EventWebhookRemoved, decide: func(*webhookDraft) error { return nil },
		})
	}
	return err
}

// List lists a scope's own webhooks by name.
func (s *Service) List(ctx context.Context, call access.Call, scope access.Scope) (statuses []gitshelf.WebhookStatus, _ error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err != nil {
		return nil, err
	}
	rows, err := s.Journal.Webhooks(ctx, opened.Key)
	for _, row := range rows {
		backlog, err := s.Journal.WebhookBacklog(ctx, row.ID)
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

// Replay delivers a project's events again, from a sequence number on.
func (s *Service) Replay(ctx context.Context, call access.Call, scope access.Scope, name string, replay gitshelf.WebhookReplay) (gitshelf.Webhook, error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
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
		idempotency: write.KeyOf(call, "replay the webhook "+name+" of "+opened.ID()+" in "+project.UID, replay),
		decide: func(d *webhookDraft) error {
			key := journal.WebhookKey{WebhookID: d.row.ID, ProjectUID: project.UID}
			d.WebhookRewinds, d.row.Replay = []journal.WebhookRewind{{WebhookKey: key, Seq: replay.From - 1, Skip: replay.Skip}}, &replay
			return nil
		},
	})
	if err == nil {
		s.pool.Wake(journal.WebhookKey{WebhookID: shown.ID, ProjectUID: project.UID})
	}
	return shown, err
}

func (s *Service) replayedProject(ctx context.Context, call access.Call, scope access.Managed, replay gitshelf.WebhookReplay) (journal.Project, error) {
	name := strings.ToLower(cmp.Or(replay.Project, scope.Project.Name))
	if name == "" || name != scope.Project.Name && access.OrgOf(name) != scope.Key.Org {
		return journal.Project{}, refusal.Invalid("a replay is of one project that the webhook covers, as each numbers its own events").
			Fix("name it, as in --project %s", cmp.Or(scope.Project.Name, scope.Key.Org+"/NAME"))
	}
	project, err := s.Access.Open(ctx, call, name, auth.ManageProject)
	if errors.Is(err, gitshelf.ErrNotFound) && scope.Key.Org != "" {
		// The organisation's webhook may still be held up by one of its events.
		if deleted, lookupErr := s.Journal.LastDeletedProject(ctx, name); lookupErr == nil {
			project, err = deleted, nil
		}
	}
	if err == nil && (replay.From < 1 || replay.From > project.Seq+1) {
		err = refusal.Invalid("%s has the events 1 to %d, and no event %d", name, project.Seq, replay.From).
			Fix("give from as one of them, or as %d with skip to give up all that wait", project.Seq+1)
	}
	return project, err
}

// Deliveries lists a webhook's latest attempts, newest first.
func (s *Service) Deliveries(ctx context.Context, call access.Call, scope access.Scope, name string, page input.Page) ([]gitshelf.WebhookDelivery, string, error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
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
	return input.List(page, func(limit int) ([]gitshelf.WebhookDelivery, error) {
		return s.Journal.WebhookDeliveries(ctx, row.ID, below, limit)
	}, func(delivery gitshelf.WebhookDelivery) (gitshelf.WebhookDelivery, string) {
		return delivery, strconv.FormatInt(delivery.Number, 10)
	})
}
