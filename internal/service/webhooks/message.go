package webhooks

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf"
)

const contentType = "application/cloudevents+json; charset=utf-8"

// Message is one event, ready to be signed.
type Message struct {
	ID   string
	Body []byte
}

// cloudEvent is the JSON format of CloudEvents 1.0.
type cloudEvent struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject,omitempty"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`

	Project    string `json:"project"`
	ProjectUID string `json:"projectuid"`

	Data gitshelf.Event `json:"data"`
}

// NewMessage gives an event the same id and source whenever it is sent.
func NewMessage(project gitshelf.Project, event gitshelf.Event) (Message, error) {
	// With the time, since a restored backup gives out sequence numbers again.
	id := fmt.Sprintf("%s_%d_%d", project.UID, event.Seq, event.Time.UnixMilli())
	body, err := json.Marshal(cloudEvent{
		SpecVersion: "1.0", ID: id, Source: "urn:uuid:" + project.UID, Type: "gitshelf." + string(event.Type),
		Subject: event.Ref, Time: event.Time, DataContentType: "application/json",
		Project: project.Name, ProjectUID: project.UID, Data: event,
	})
	return Message{ID: id, Body: body}, err
}
