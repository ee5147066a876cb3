package gitshelf

// Webhook is a URL that is sent the events of a project or an organisation.
type Webhook struct {
	Name string `json:"name"`
}
