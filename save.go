package gitshelf

import "time"

// Save is the work that a sandbox last saved: what its shelf's clone and its slots
// hold that exists nowhere else, and the files that its workspace persists. A sandbox
// begins a new one when it starts in new folders, which then replaces the one that it restored.
type Save struct {
	ID string `json:"id"`
	// Project and Demand are empty for a save in the state folder.
	Project string `json:"project,omitempty"`
	Demand  string `json:"demand,omitempty"`
	Sandbox string `json:"sandbox"`
	// SandboxUID tells the sandbox from others of its name.
	SandboxUID string    `json:"sandboxUid"`
	Version    string    `json:"version" doc:"Changes with its content"`
	StartedAt  time.Time `json:"startedAt"`
	SavedAt    time.Time `json:"savedAt,omitzero" doc:"It has all that the sandbox had at this time, but for leftOut. Absent until the first save"`
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
	Bytes      int64     `json:"bytes"`
	HoldsWork  bool      `json:"holdsWork" doc:"Whether it has commits, stashes or files that were neither pushed, published nor parked"`
	LeftOut    []string  `json:"leftOut,omitempty" doc:"What could not be saved, each with the reason"`
	Final      bool      `json:"final" doc:"Whether it was made as the sandbox stopped, with nothing else running"`
	Parked     string    `json:"parked,omitempty" doc:"The ref that holds the work of the shelf's clone in its place"`
}

// SaveFilter narrows a list of saves. An empty field matches all.
type SaveFilter struct{ Demand, SandboxUID string }

// The kinds of item about a sandbox's work.
const (
	// AttentionWorkLost is work that was or may have been lost.
	AttentionWorkLost AttentionKind = "work-lost"
	// AttentionWorkUnclaimed is saved or parked work of a closed demand that nobody took.
	AttentionWorkUnclaimed AttentionKind = "work-unclaimed"
)

// Recovered is what became of a save in a person's clone.
type Recovered struct {
	// Slot is "" for the shelf.
	Slot     string            `json:"slot"`
	Branches []RecoveredBranch `json:"branches"`
	// Missing names what is not in them, since the clone lacks the commits that it built on.
	Missing []string `json:"missing,omitempty"`
	// Elsewhere has the URLs of the save's other repositories.
	Elsewhere []string `json:"elsewhere,omitempty"`
}

// RecoveredBranch is a new branch.
type RecoveredBranch struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	// Holds says what of the sandbox it has.
	Holds string `json:"holds"`
}
