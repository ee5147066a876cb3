package gitshelf

import "time"

// The types of the events about webhooks. Each sets Webhook. Those of an
// organisation's webhook are audit events.
const (
	EventWebhookAdded    EventType = "webhook.added"
	EventWebhookUpdated  EventType = "webhook.updated"
	EventWebhookRotated  EventType = "webhook.rotated"
	EventWebhookReplayed EventType = "webhook.replayed"
	EventWebhookRemoved  EventType = "webhook.removed"
)

// AttentionWebhookFailed is a webhook whose receiver stays down.
const AttentionWebhookFailed AttentionKind = "webhook-failed"

// Webhook sends the events of a project or an organisation to a URL. It holds
// no part of that URL, which may be a secret.
type Webhook struct {
	Name       string    `json:"name"`
	ID         string    `json:"id" doc:"Tells this webhook from an earlier one of the same name"`
	Types      []string  `json:"types,omitempty" doc:"Event types such as push, or families such as attention.*; all when absent"`
	Paths      []string  `json:"paths,omitempty" doc:"Prefixes, one of which a path of the event must have"`
	KeyVersion int       `json:"keyVersion" doc:"Counts its signing secrets, from 1"`
	CreatedAt  time.Time `json:"createdAt"`

	Replay *WebhookReplay `json:"replay,omitempty" doc:"Only in the event webhook.replayed and the answer to a replay"`
}

// WebhookRequest asks for a new webhook.
type WebhookRequest struct {
	Name   string   `json:"name" example:"search-index"`
	URL    string   `json:"url" example:"https://example.com/hooks/gitshelf"`
	Types  []string `json:"types,omitempty" doc:"Event types such as push, or families such as attention.*; all when absent"`
	Paths  []string `json:"paths,omitempty" doc:"Prefixes such as memory/, one of which a path of the event must have"`
	Secret string   `json:"secret,omitempty" doc:"whsec_ and 24 to 64 bytes in base64; the server makes one when absent"`
}

// WebhookSettings changes a webhook. An empty URL or a nil list stays as it
// is, and an empty list ends that filter.
type WebhookSettings struct {
	URL   string   `json:"url,omitempty"`
	Types []string `json:"types,omitzero"`
	Paths []string `json:"paths,omitzero"`
}

// IssuedWebhook is a webhook with the secret that now signs for it.
type IssuedWebhook struct {
	Webhook
	Secret string `json:"secret,omitempty" doc:"Absent if the request gave it"`
}

// WebhookState says whether a webhook's receiver takes its events.
type WebhookState string

const (
	// WebhookOK means that no delivery waits to be tried again.
	WebhookOK WebhookState = "ok"
	// WebhookFailing means that one does, in at least one project.
	WebhookFailing WebhookState = "failing"
)

// WebhookStatus is a webhook as its admins see it.
type WebhookStatus struct {
	Webhook
	Origin       string       `json:"origin" doc:"The scheme and host of its URL"`
	State        WebhookState `json:"state" enum:"ok,failing"`
	Backlog      int64        `json:"backlog" doc:"Events that are yet to be delivered or filtered out"`
	FailingSince time.Time    `json:"failingSince,omitzero"`
	LastError    string       `json:"lastError,omitempty"`
}

// WebhookDelivery is one attempt to deliver one event.
type WebhookDelivery struct {
	Number         int64     `json:"number" doc:"Per webhook, from 1"`
	Time           time.Time `json:"time"`
	Project        string    `json:"project"`
	Seq            int64     `json:"seq"`
	Type           EventType `json:"type"`
	MessageID      string    `json:"messageId"`
	Status         int       `json:"status,omitempty" doc:"The HTTP status, if there was an answer"`
	Error          string    `json:"error,omitempty" doc:"Absent if the event was delivered"`
	DurationMillis int64     `json:"durationMillis" doc:"How long the attempt took"`
	RetryAt        time.Time `json:"retryAt,omitzero"`
}

// WebhookReplay asks for a project's events to be delivered again.
type WebhookReplay struct {
	Project string `json:"project,omitempty" doc:"org/name; needed for an organisation's webhook"`
	From    int64  `json:"from" doc:"The seq of the first event to deliver"`
	Skip    bool   `json:"skip,omitempty" doc:"Give up the earlier events that are still undelivered"`
}
