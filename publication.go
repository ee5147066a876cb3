package gitshelf

import "io"

// PushRequest asks for a slot's branch to be published.
type PushRequest struct {
	// Slot may be empty when the workspace pushes only one.
	Slot string
	// Message is that of the one commit, when the workspace squashes. It may be empty.
	Message string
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
	// Summary says the same in a line, and Notes what else the caller should know.
	Summary string   `json:"summary"`
	Notes   []string `json:"notes,omitempty"`
}
