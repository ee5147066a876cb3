package journal

// Webhooks is the part of the journal that holds webhooks and their deliveries.
type Webhooks interface{}

// WebhookRows is what a write or a change does to webhooks.
type WebhookRows struct{}
