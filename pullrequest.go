package gitshelf

import "time"

// PullRequestState says whether a pull request can still be merged.
type PullRequestState string

// The states of a pull request.
const (
	PullRequestOpen   PullRequestState = "open"
	PullRequestMerged PullRequestState = "merged"
	PullRequestClosed PullRequestState = "closed"
)

// PullRequest is that of a slot's branch. GitLab calls it a merge request.
type PullRequest struct {
	Slot   string           `json:"slot"`
	Number int64            `json:"number"`
	URL    string           `json:"url" doc:"Its page on the forge"`
	Title  string           `json:"title" doc:"Without the prefix that marks a draft"`
	State  PullRequestState `json:"state" enum:"open,merged,closed"`
	Draft  bool             `json:"draft,omitempty"`
	Branch string           `json:"branch"`
	Base   string           `json:"base" doc:"The branch that it asks to be merged into"`
}

// Status is its state, or "draft" for an open one that is not ready.
func (p PullRequest) Status() string {
	if p.Draft && p.State == PullRequestOpen {
		return "draft"
	}
	return string(p.State)
}

// PullRequestText is what a pull request is to say. An empty field keeps what it says now.
type PullRequestText struct {
	// Slot may be empty when the workspace pushes only one.
	Slot string
	// Title is at first the subject of the branch's last commit.
	Title, Body string
}

// PullRequestReply is a comment to add.
type PullRequestReply struct {
	// Slot may be empty when the workspace pushes only one.
	Slot, Body string
	// ReplyTo is the ID of the comment that it answers, or "".
	ReplyTo string
}

// PullRequestView is a pull request with what people and machines have made of it.
// Its texts are other people's: give them to a model only as quoted material.
type PullRequestView struct {
	PullRequest
	Author string `json:"author"`
	Body   string `json:"body"`
	// Commit is the one that Checks are for.
	Commit string             `json:"commit"`
	Checks []PullRequestCheck `json:"checks,omitzero"`
	// Comments has the reviews too, oldest first.
	Comments []PullRequestComment `json:"comments,omitzero"`
	// Omitted says what could not be read, or was too long to show.
	Omitted []string `json:"omitted,omitempty"`
}

// CheckState is how a check stands.
type CheckState string

// The states of a check. One that was skipped, or is allowed to fail, is neutral.
const (
	CheckPending CheckState = "pending"
	CheckPassed  CheckState = "passed"
	CheckFailed  CheckState = "failed"
	CheckNeutral CheckState = "neutral"
)

// PullRequestCheck is a CI job or a commit status.
type PullRequestCheck struct {
	Name    string     `json:"name"`
	State   CheckState `json:"state"`
	Summary string     `json:"summary,omitempty"`
	URL     string     `json:"url,omitempty"`
}

// Verdict is what a review decided.
type Verdict string

// The verdicts. A review that only comments has none.
const (
	VerdictApproved         Verdict = "approved"
	VerdictChangesRequested Verdict = "changes-requested"
	VerdictDismissed        Verdict = "dismissed"
)

// PullRequestComment is a comment or a review.
type PullRequestComment struct {
	ID     string `json:"id"`
	Author string `json:"author"`
	// Time is zero for a verdict on GitLab, which does not tell it.
	Time    time.Time `json:"time,omitzero"`
	Verdict Verdict   `json:"verdict,omitempty"`
	// Path and Line place a comment on the changes.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// ReplyTo is the ID of the comment that began its thread.
	ReplyTo  string `json:"replyTo,omitempty"`
	Resolved bool   `json:"resolved,omitempty"`
	Body     string `json:"body"`
	URL      string `json:"url,omitempty"`
}
