package gitshelf

import "time"

// DemandState says whether a demand can still get tokens.
type DemandState string

// A demand opens with its first token, and closes for good.
const (
	DemandOpen   DemandState = "open"
	DemandClosed DemandState = "closed"
)

// Demand is one unit of work on a project.
type Demand struct {
	ID         string      `json:"id"`
	State      DemandState `json:"state" enum:"open,closed"`
	Person     Person      `json:"person,omitzero" doc:"The first person that one of its tokens named"`
	PushCount  int         `json:"pushCount"`
	LeftLesson bool        `json:"leftLesson" doc:"Whether it added to or changed memory/"`
	OpenedAt   time.Time   `json:"openedAt"`
	LastPushAt time.Time   `json:"lastPushAt,omitzero"`
	ClosedAt   time.Time   `json:"closedAt,omitzero"`
}

// DemandView is a demand with what it did.
type DemandView struct {
	Demand
	Pushes  []Event `json:"pushes" doc:"Its latest push events, oldest first. Read the events with ?demand= for all of them"`
	Lessons []Event `json:"lessons" doc:"Its latest lesson.recorded events, oldest first"`
	Parked  []Ref   `json:"parked,omitzero" doc:"Work that its sandboxes never pushed"`
}

// The events of parked work, which set Ref, Before and After.
const (
	EventWorkParked   EventType = "work.parked"
	EventWorkUnparked EventType = "work.unparked"
)

// RevertRequest asks to undo what a demand landed.
type RevertRequest struct {
	DryRun bool `json:"dryRun,omitempty" doc:"Only say what would change"`
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string `json:"-"`
}

// Revert says how much of a demand was undone.
type Revert struct {
	Demand  string       `json:"demand"`
	Landing string       `json:"landing,omitempty" doc:"Absent for a dry run, and when nothing changes"`
	Paths   []PathChange `json:"paths" doc:"What the revert does to main"`
	Skipped []string     `json:"skipped" doc:"Files that others changed since, and that stay as they are"`
}
