package gitshelf

import (
	"io"
	"time"
)

// SandboxState says where a sandbox is in its life. Expect more states.
type SandboxState string

// Each state but the first has the event type "sandbox." followed by its name.
const (
	SandboxStarting  SandboxState = "starting" // being created or resumed
	SandboxReady     SandboxState = "ready"
	SandboxFailed    SandboxState = "failed"
	SandboxLost      SandboxState = "lost"
	SandboxSuspended SandboxState = "suspended"
	SandboxDeleted   SandboxState = "deleted"
)

// Sandbox is one run of a workspace. Its paths are as its own processes see them.
type Sandbox struct {
	Name      string       `json:"name"`
	Workspace string       `json:"workspace"`
	Executor  string       `json:"executor"`
	State     SandboxState `json:"state"`
	// Reason says why it failed or was lost.
	Reason string `json:"reason,omitempty"`
	// Branch is empty when there is no slot.
	Branch string `json:"branch"`
	// Project is the path of the shelf's clone, and ProjectName its ORG/NAME.
	// They are empty in a sandbox of no project, as is Demand.
	Project     string `json:"project"`
	ProjectName string `json:"projectName,omitempty"`
	Demand      string `json:"demand,omitempty"`
	Person      Person `json:"person,omitzero"`
	// ProjectUID tells its project from a later one of that name. It is empty
	// until the executor has looked the project up.
	ProjectUID string `json:"projectUid,omitempty"`
	// Node is where a cluster runs it.
	Node string `json:"node,omitempty"`
	// Work is the folder that holds the slots.
	Work  string        `json:"work"`
	Slots []SandboxSlot `json:"slots"`
	// Parked is the ref on the server that holds what it never pushed to the shelf.
	Parked string `json:"parked,omitempty"`
	// SavedAt is when its work was last saved. Saved is the id of that [Save], if it
	// has stopped and the save holds work that exists nowhere else.
	SavedAt time.Time `json:"savedAt,omitzero"`
	Saved   string    `json:"saved,omitempty"`
	// Unsaved says what was or may have been lost when it last stopped or was resumed.
	Unsaved string `json:"unsaved,omitempty"`
	// ExitStatus is that of the workspace's command, once it has ended.
	ExitStatus *int `json:"exitStatus,omitempty"`
	// Warnings say what is wrong with a sandbox that still runs, such as a revoked token.
	Warnings  []string  `json:"warnings,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// SandboxSlot is one repository in a sandbox.
type SandboxSlot struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	// Path is the worktree of the sandbox's branch.
	Path string `json:"path"`
	// Review is the detached worktree of the review commit, if the slot has it.
	Review string `json:"review,omitempty"`
	// Stale is set while the last fetch from the upstream has failed, with StaleReason.
	Stale       bool   `json:"stale,omitempty"`
	StaleReason string `json:"staleReason,omitempty"`
}

// The types of a sandbox's events. Each sets Sandbox and Demand.
const (
	EventSandboxReady     EventType = "sandbox.ready"
	EventSandboxFailed    EventType = "sandbox.failed"
	EventSandboxLost      EventType = "sandbox.lost"
	EventSandboxSuspended EventType = "sandbox.suspended"
	EventSandboxDeleted   EventType = "sandbox.deleted"
)

// SandboxReport is what an executor tells a project about one of its sandboxes.
type SandboxReport struct {
	Name      string       `json:"name"`
	State     SandboxState `json:"state" enum:"ready,failed,lost,suspended,deleted"`
	Demand    string       `json:"demand"`
	Workspace string       `json:"workspace,omitempty" doc:"The definition that it runs"`
	Executor  string       `json:"executor,omitempty"`
	Reason    string       `json:"reason,omitempty" doc:"Why it failed or was lost"`
	Parked    string       `json:"parked,omitempty" doc:"The ref that holds the work that it never pushed"`
	UID       string       `json:"uid,omitempty" doc:"The sandboxUid of its saves"`
	SavedAt   time.Time    `json:"savedAt,omitzero" doc:"When its work was last saved"`
	Saved     string       `json:"saved,omitempty" doc:"The save that holds work which exists nowhere else"`
	Unsaved   string       `json:"unsaved,omitempty" doc:"What was or may have been lost. It raises an attention item"`
}

// Process is a command to run in a sandbox. It starts in the work folder.
type Process struct {
	Args []string
	// Env adds NAME=VALUE pairs.
	Env []string
	// Agent names the thread, which becomes the committer of its commits.
	Agent string
	// Each stream may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, when set, gives the process a TTY, whose output goes to Stdout.
	Terminal *Terminal
}

// Terminal is a TTY's size, at first and as it changes.
type Terminal struct {
	Size TerminalSize
	// Resized may be nil.
	Resized <-chan TerminalSize
}

// TerminalSize is in characters.
type TerminalSize struct{ Rows, Columns uint16 }

// PushRequest asks for a slot's branch to be published.
type PushRequest struct {
	// Slot may be empty when the workspace pushes only one.
	Slot string
	// Message is that of the one commit, when the workspace squashes. It may be empty.
	Message string
	// Force lets the push drop work that the sandbox has published, or bring back a
	// branch that was deleted upstream. It never overwrites someone else's commit.
	Force bool
	// Progress may be nil.
	Progress io.Writer
}

// Publication is what the push of a slot's branch did.
type Publication struct {
	Slot   string `json:"slot"`
	URL    string `json:"url"`
	Branch string `json:"branch"`
	// Before and Commit are the upstream's tip of the branch. Signing or squashing
	// makes Commit differ from the sandbox's. They are equal if nothing was new.
	Before string `json:"before,omitempty"`
	Commit string `json:"commit"`
	// LeftOut describes the commits on other branches, and the uncommitted files,
	// that only the sandbox still has.
	LeftOut []string `json:"leftOut,omitempty"`
	// Summary says the same in a line, and Notes what else the caller should know.
	Summary string   `json:"summary"`
	Notes   []string `json:"notes,omitempty"`
}

// CachedRepository is what an executor knows of a repository that slots attach.
type CachedRepository struct {
	Identity string `json:"identity"`
	URL      string `json:"url"`
	// Entry is the match of the credential entry that fills the cache, with the
	// name of its secret. It is "" for an anonymous one.
	Entry string `json:"entry,omitempty"`
	// Bound is set when a definition names it.
	Bound bool `json:"bound"`
	// Present is set once it is cloned.
	Present    bool      `json:"present"`
	Bytes      int64     `json:"bytes,omitempty"`
	ProbedAt   time.Time `json:"probedAt,omitzero"`
	FetchedAt  time.Time `json:"fetchedAt,omitzero"`
	AttachedAt time.Time `json:"attachedAt,omitzero"`
	// Error is git's, from the last probe or fetch.
	Error string `json:"error,omitempty"`
	// Sandboxes names those that mount it.
	Sandboxes []string `json:"sandboxes,omitempty"`
	// Nodes has a cluster's copies, which the fields above sum up.
	Nodes []CachedCopy `json:"nodes,omitempty"`
}

// CachedCopy is what one node of a cluster knows of a repository.
type CachedCopy struct {
	Node string `json:"node"`
	// Probed is set once the node has reached the remote.
	Probed    bool      `json:"probed"`
	Present   bool      `json:"present"`
	FetchedAt time.Time `json:"fetchedAt,omitzero"`
	Error     string    `json:"error,omitempty"`
}
