package gitshelf

// The events of what a sandbox's work came to. Each sets Outcome and Demand.
const (
	EventBranchPublished    EventType = "branch.published"
	EventPullRequestOpened  EventType = "pull-request.opened"
	EventPullRequestUpdated EventType = "pull-request.updated"
	EventCommandExited      EventType = "command.exited"
)

// Outcome is something that a sandbox's work came to. It has one of Branch, PullRequest and ExitStatus.
type Outcome struct {
	Sandbox     string           `json:"sandbox"`
	Demand      string           `json:"demand"`
	Branch      *PublishedBranch `json:"branch,omitempty"`
	PullRequest *PullRequest     `json:"pullRequest,omitempty"`
	Opened      bool             `json:"opened,omitempty" doc:"The pull request is new"`
	ExitStatus  *int             `json:"exitStatus,omitempty" doc:"That of the workspace's command"`
}

// PublishedBranch is a slot's branch as a push left it.
type PublishedBranch struct {
	Slot   string `json:"slot"`
	URL    string `json:"url" doc:"The repository's"`
	Name   string `json:"name"`
	Before string `json:"before,omitempty" doc:"Absent when the branch is new"`
	Commit string `json:"commit"`
}
