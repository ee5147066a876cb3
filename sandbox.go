package gitshelf

import "time"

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
}
