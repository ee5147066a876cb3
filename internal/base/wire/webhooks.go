package wire

import "github.com/gitshelf/gitshelf"

// WebhookList is the webhooks of one organisation or project, by name.
type WebhookList struct {
	Webhooks []gitshelf.WebhookStatus `json:"webhooks"`
}

// WebhookRotation asks for a new signing secret.
type WebhookRotation struct {
	Secret string `json:"secret,omitempty" doc:"The server makes one when absent"`
}

// WebhookDeliveryList is one page of a webhook's delivery log, newest first.
type WebhookDeliveryList struct {
	Deliveries []gitshelf.WebhookDelivery `json:"deliveries"`
	Next       string                     `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}
