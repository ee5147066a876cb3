package journal

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
)

// KeptDeliveries is the length of each webhook's delivery log.
const KeptDeliveries = 1000

// Webhooks is the part of the journal that holds webhooks and their deliveries.
// Progress makes no event, since that event would have to be delivered too.
type Webhooks interface {
	Webhook(ctx context.Context, id string) (Webhook, error)
	// Webhooks lists a scope's own webhooks by name.
	Webhooks(ctx context.Context, scope Scope) ([]Webhook, error)

	// WebhookCursor is at 0 unless one was stored, which is how a project that
	// is newer than its organisation's webhook starts.
	WebhookCursor(ctx context.Context, key WebhookKey) (WebhookCursor, error)
	// WebhookBacklog returns the cursors that are failing or behind their
	// project, deleted or not: those of one webhook, or with "" of all.
	WebhookBacklog(ctx context.Context, webhookID string) ([]WebhookBacklog, error)
	// SaveWebhookCursor stores a cursor under the next version, and numbers and
	// logs the delivery unless it is nil. It fails with ErrMoved if the webhook
	// is gone, or if the version is stale; the latter still logs.
	SaveWebhookCursor(ctx context.Context, cursor WebhookCursor, delivery *gitshelf.WebhookDelivery) error
	DeleteWebhookCursor(ctx context.Context, key WebhookKey) error
	// WebhookDeliveries returns the log newest first, from below a number unless that is 0.
	WebhookDeliveries(ctx context.Context, webhookID string, below int64, limit int) ([]gitshelf.WebhookDelivery, error)
}

// WebhookRows is what a write or a change does to webhooks. A cursor that it
// alters gets the next version, and may be tried again at once.
type WebhookRows struct {
	// AddedWebhooks start after the latest event of each project in their scope.
	AddedWebhooks []Webhook
	// ChangedWebhooks replace the row with the same id, and alter its cursors.
	ChangedWebhooks []Webhook
	// RemovedWebhooks are ids. Their failing cursors stay, as each may have an
	// attention item to resolve.
	RemovedWebhooks []string
	WebhookRewinds  []WebhookRewind
}

// Webhook is a webhook's row.
type Webhook struct {
	gitshelf.Webhook
	Scope  Scope
	Origin string
	// VaultID is where its URL and its signing secrets are.
	VaultID string
}

// WebhookKey names one queue: a project's events on their way to a webhook.
type WebhookKey struct{ WebhookID, ProjectUID string }

// WebhookCursor is how far one queue has got.
type WebhookCursor struct {
	WebhookKey
	// Seq is that of the last event delivered or filtered out.
	Seq int64
	// SeqUID is that event's uid, if the cursor has just moved there. It is not
	// stored: saving fails with ErrMoved if the journal has lost the event.
	SeqUID  string
	Version int64
	// Failures counts the attempts that failed in a row.
	Failures int
	RetryAt  time.Time
	// Outage is the zero value unless the last attempt failed.
	Outage WebhookOutage
}

// WebhookOutage is a run of failed deliveries.
type WebhookOutage struct {
	Since     time.Time `json:"since"`
	LastError string    `json:"lastError"`
	// Alerted is the seq of the event that its attention item names, even if that
	// was dismissed since. It is 0 until there is one.
	Alerted int64 `json:"alerted,omitempty"`
}

// WebhookBacklog is a cursor, and how many events follow it.
type WebhookBacklog struct {
	WebhookCursor
	Events int64
}

// WebhookRewind moves a cursor to Seq, but forward only with Skip.
type WebhookRewind struct {
	WebhookKey
	Seq  int64
	Skip bool
}
