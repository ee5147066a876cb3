package wire

import (
	"time"

	"github.com/gitshelf/gitshelf"
)

const (
	// WebhookType is the media type of a webhook's body.
	WebhookType = "application/cloudevents+json"
	// WebhookEventPrefix comes before an event's type in its envelope.
	WebhookEventPrefix = "gitshelf."
)

// WebhookEnvelope is a webhook's body, in the JSON format of CloudEvents 1.0.
type WebhookEnvelope struct {
	SpecVersion     string    `json:"specversion" enum:"1.0"`
	ID              string    `json:"id" doc:"The same at each delivery of the event"`
	Source          string    `json:"source" doc:"urn:uuid: and the project's uid"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject,omitempty" doc:"The event's ref, if it has one"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype" enum:"application/json"`

	Project    string `json:"project" doc:"org/name"`
	ProjectUID string `json:"projectuid"`

	Data gitshelf.Event `json:"data"`
}
