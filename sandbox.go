package gitshelf

// SandboxState is a turn in a sandbox's life that its project's journal records.
type SandboxState string

// Each state has the event type "sandbox." followed by its name.
const (
	SandboxReady     SandboxState = "ready"
	SandboxFailed    SandboxState = "failed"
	SandboxLost      SandboxState = "lost"
	SandboxSuspended SandboxState = "suspended"
	SandboxDeleted   SandboxState = "deleted"
)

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
