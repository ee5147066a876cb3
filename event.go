package gitshelf

import "time"

// EventType names a kind of write. Expect more types than are listed here.
type EventType string

// The event types, with the fields that each sets beyond the common four.
const (
	EventProjectCreated   EventType = "project.created"   // Project; on a shelf also Ref, Before, After
	EventProjectUpdated   EventType = "project.updated"   // Project
	EventProjectDeleted   EventType = "project.deleted"   // Project
	EventProjectUndeleted EventType = "project.undeleted" // Project

	EventPush           EventType = "push"            // Ref, Before, After, Commits, Paths and the rest of that group
	EventLessonRecorded EventType = "lesson.recorded" // Commit, Paths, and ResolvedBy if it had conflicted

	EventTokenCreated EventType = "token.created" // Grant
	EventTokenRevoked EventType = "token.revoked" // Grant
	EventTokenRevived EventType = "token.revived" // Grant
	EventDemandClosed EventType = "demand.closed" // Demand

	EventMemberAdded   EventType = "member.added"   // Member
	EventMemberChanged EventType = "member.changed" // Member
	EventMemberRemoved EventType = "member.removed" // Member

	EventAttentionRaised   EventType = "attention.raised"   // Attention, and Ref, Before, After of the kept commit
	EventAttentionOpened   EventType = "attention.opened"   // Attention
	EventAttentionResolved EventType = "attention.resolved" // Attention, and Ref, Before, After of the ref that goes
)

// Event is one entry in a project's record of writes.
type Event struct {
	Seq   int64     `json:"seq" doc:"Per project, from 1, without gaps, except that a restore skips ahead"`
	UID   string    `json:"uid,omitempty" doc:"Random, and never given out twice. Absent from the events of older releases"`
	Epoch int64     `json:"epoch" doc:"Advances at a purge and at a restore"`
	Type  EventType `json:"type"`
	Time  time.Time `json:"time"`
	Actor Actor     `json:"actor"`

	Ref       string       `json:"ref,omitempty"`
	Before    string       `json:"before,omitempty" doc:"All zeros when the ref is new"`
	After     string       `json:"after,omitempty" doc:"All zeros when the ref was deleted. On a shelf's main, the landing"`
	Pushed    string       `json:"pushed,omitempty" doc:"On a shelf's main, the commit that was pushed"`
	Forced    bool         `json:"forced,omitempty" doc:"The new value does not descend from the old"`
	Commits   []Commit     `json:"commits,omitzero" doc:"The commits that the ref gained, oldest first, without the landing"`
	Paths     []PathChange `json:"paths,omitzero" doc:"What changed from before to after, without manifests"`
	Truncated bool         `json:"truncated,omitempty" doc:"Commits or paths were left out for their number"`
	Options   []string     `json:"options,omitempty" doc:"The push options"`
	Held      []string     `json:"held,omitempty" doc:"The paths whose changes did not land, since they need a person's yes. At most 1,000"`
	Proposal  string       `json:"proposal,omitempty" doc:"The attention item in which they wait"`
	Notes     []string     `json:"notes,omitempty" doc:"Only in the answer to a commit: what its writer should know"`

	Commit     string         `json:"commit,omitempty" doc:"The landing that recorded the lesson"`
	Project    *Project       `json:"project,omitempty"`
	Grant      *Token         `json:"grant,omitempty"`
	Demand     string         `json:"demand,omitempty" doc:"The demand that it is about, when that is not the actor's"`
	Attention  *AttentionItem `json:"attention,omitempty"`
	Member     *Member        `json:"member,omitempty"`
	Mirror     *Mirror        `json:"mirror,omitempty"`
	Webhook    *Webhook       `json:"webhook,omitempty"`
	Sandbox    *SandboxReport `json:"sandbox,omitempty"`
	Outcome    *Outcome       `json:"outcome,omitempty"`
	Operation  *Operation     `json:"operation,omitempty"`
	Purge      *Purge         `json:"purge,omitempty"`
	Restore    *Restore       `json:"restore,omitempty"`
	ResolvedBy Actor          `json:"resolvedBy,omitzero" doc:"Who landed a lesson by resolving its conflict. The actor is its writer"`
	Reverts    string         `json:"reverts,omitempty" doc:"The demand that this push undoes"`

	Withheld []string `json:"withheld,omitempty" doc:"The fields that were left out because the reader may not see them"`
}

// EventQuery selects a page of events.
type EventQuery struct {
	// After is the sequence number of the last event already seen.
	After int64
	// UID and Epoch are that event's, or those of the page whose Next it is. The
	// query fails with [ErrConflict] if the journal has lost the event. With UID
	// it does so even when no server has noticed the loss.
	UID   string
	Epoch int64
	// Limit is the most events to return; zero means the server's default.
	Limit int
	// Type and Demand keep only matching events when set.
	Type   EventType
	Demand string
}

// EventPage is one page of events in sequence order.
type EventPage struct {
	Events []Event `json:"events"`
	Next   int64   `json:"next" doc:"Pass as after to read on"`
	UID    string  `json:"uid,omitempty" doc:"Pass as uid with next, to be refused if the journal loses that event"`
	Epoch  int64   `json:"epoch" doc:"Pass as epoch with next"`
	More   bool    `json:"more" doc:"Whether further events exist already"`
}
