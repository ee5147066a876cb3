package gitshelf

import "time"

// AttentionKind says what went wrong. Expect more kinds than are listed here.
type AttentionKind string

// AttentionConflict is a push to a shelf that could not be merged.
const AttentionConflict AttentionKind = "conflict"

// AttentionState says whether an item needs a person.
type AttentionState string

const (
	// AttentionPending means that the agent may still mend it.
	AttentionPending AttentionState = "pending"
	// AttentionOpen means that a person must look.
	AttentionOpen AttentionState = "open"
	// AttentionResolved means that nothing is left to do.
	AttentionResolved AttentionState = "resolved"
)

// AttentionItem is something that a person may have to look at.
type AttentionItem struct {
	ID         string         `json:"id"`
	Kind       AttentionKind  `json:"kind"`
	State      AttentionState `json:"state" enum:"pending,open,resolved"`
	Demand     string         `json:"demand"`
	Paths      []string       `json:"paths"`
	Message    string         `json:"message,omitempty" doc:"What is wrong, or an agent's note"`
	Fix        string         `json:"fix,omitempty" doc:"What a person can do about it"`
	Mirror     string         `json:"mirror,omitempty" doc:"The mirror that it is about"`
	Webhook    string         `json:"webhook,omitempty" doc:"The webhook that it is about"`
	Actor      Actor          `json:"actor"`
	Commit     string         `json:"commit,omitempty" doc:"The commit that did not land"`
	Ref        string         `json:"ref,omitempty" doc:"The hidden ref that keeps the commit until the item is resolved"`
	CreatedAt  time.Time      `json:"createdAt"`
	OpensAt    time.Time      `json:"opensAt,omitzero" doc:"When a pending item opens, or when it opened"`
	ResolvedAt time.Time      `json:"resolvedAt,omitzero"`
}
