package gitshelf

// AttentionProposal is a demand's change to what agents load as instructions. It lands once a person approves it.
const AttentionProposal AttentionKind = "proposal"

// RulePolicy says what a shelf does with a demand's change to what agents load as instructions.
type RulePolicy string

const (
	// RulesReview makes a proposal of it. This is the default.
	RulesReview RulePolicy = "review"
	// RulesOpen lands it like any other change.
	RulesOpen RulePolicy = "open"
)

// Decision says what became of a proposal.
type Decision string

const (
	// DecisionApproved means that it landed.
	DecisionApproved Decision = "approved"
	// DecisionRejected means that a person turned it down.
	DecisionRejected Decision = "rejected"
	// DecisionWithdrawn means that a later push of its demand left nothing to change.
	DecisionWithdrawn Decision = "withdrawn"
)

// ProposedChange is what approving a proposal would do to one file of main as it is now.
type ProposedChange struct {
	Path     string        `json:"path"`
	Change   Change        `json:"change" enum:"added,modified,deleted"`
	Main     *ConflictFile `json:"main,omitempty" doc:"Absent for a new file"`
	Proposed *ConflictFile `json:"proposed,omitempty" doc:"Absent for a deletion"`
	Patch    string        `json:"patch,omitempty" doc:"A unified diff, unless a side has no text"`
	Outdated bool          `json:"outdated,omitempty" doc:"Main has changed the same lines since, and approving replaces that change"`
}

// Approval lands a proposal.
type Approval struct {
	// Seen is the Version of the view that was approved. It may be empty only if
	// the proposal has had no other.
	Seen string
	// Files take the place of proposed files, or are new.
	Files []FileEdit
	// Skip are proposed paths that stay as main has them.
	Skip []string
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string
}

// Rejection turns a proposal down.
type Rejection struct {
	Reason string `json:"reason" doc:"Up to 4096 bytes of text for the agent"`
	Seen   string `json:"seen,omitempty" doc:"The version that was looked at. With it, a proposal that has changed since stays open"`
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string `json:"-"`
}

// Texts returns the two sides, with "" for one that is absent. It reports false if one has no text.
func (c ProposedChange) Texts() (main, proposed string, ok bool) {
	var texts [2]string
	for i, file := range []*ConflictFile{c.Main, c.Proposed} {
		if file != nil && file.Text == nil {
			return "", "", false
		}
		if file != nil {
			texts[i] = *file.Text
		}
	}
	return texts[0], texts[1], true
}
