package gitshelf

// SandboxRequest asks a server for a sandbox of a project.
type SandboxRequest struct {
	Workspace string            `json:"workspace" example:"fix" doc:"A definition in the server's gitshelf.yaml"`
	Name      string            `json:"name" example:"fix-login" doc:"Up to 54 lower-case letters, digits and inner dashes. The server adds the project's own suffix"`
	Demand    string            `json:"demand,omitempty" doc:"The name, without the suffix, when absent"`
	Person    Person            `json:"person,omitzero" doc:"The author of its commits"`
	Inputs    map[string]string `json:"inputs,omitempty" doc:"The values of the definition's inputs"`
	Branch    string            `json:"branch,omitempty" doc:"gitshelf/ and the sandbox's whole name when absent"`
	ReviewSHA string            `json:"reviewSha,omitempty" doc:"A commit to check out too, in each slot that has it"`
}

// PublishRequest asks a server to publish a slot's branch. Its fields are as in [PushRequest].
type PublishRequest struct {
	Slot    string `json:"slot,omitempty" doc:"Needed when the workspace pushes several"`
	Message string `json:"message,omitempty" doc:"That of the one commit, when the workspace squashes"`
	Force   bool   `json:"force,omitempty" doc:"Drop work that the sandbox has published, or bring back a deleted branch"`
}

// SandboxAction is what a server is asked to do to a sandbox.
type SandboxAction string

// The actions.
const (
	SandboxCreate  SandboxAction = "create"
	SandboxSuspend SandboxAction = "suspend"
	SandboxResume  SandboxAction = "resume"
	SandboxPublish SandboxAction = "publish"
	SandboxDelete  SandboxAction = "delete"
)

// The types of an operation's events. Each sets Operation and Demand.
const (
	EventOperationRequested EventType = "operation.requested" // Its actor is who asked.
	EventOperationEnded     EventType = "operation.ended"
)

// Operation is one request to a server about a sandbox. Once it has ended, it has a
// Result, a Publication or a Refusal. One that took effect but lost work has both Result and Refusal.
type Operation struct {
	ID        string        `json:"id" doc:"The same in both its events"`
	Action    SandboxAction `json:"action"`
	Sandbox   string        `json:"sandbox"`
	Workspace string        `json:"workspace"`
	Force     bool          `json:"force,omitempty"`

	Result      *Sandbox     `json:"result,omitempty" doc:"The sandbox as the operation left it"`
	Publication *Publication `json:"publication,omitempty"`
	Refusal     *Refusal     `json:"refusal,omitempty" doc:"Why it failed"`
}

// SandboxOutput is a piece of what a sandbox's command has printed.
type SandboxOutput struct {
	Text string `json:"text" doc:"Bytes that are not UTF-8 are replaced"`
	Next int64  `json:"next" doc:"The offset from which to read on"`
}
