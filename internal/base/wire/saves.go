package wire

import "github.com/gitshelf/gitshelf"

const (
	// MaxSaveBytes bounds one save, with all its parts.
	MaxSaveBytes = 2 << 30
	// MaxSaveParts is how often a save can be added to before it must be replaced.
	MaxSaveParts = 256
	// MaxLeftOut and MaxLeftOutBytes bound the number and the length of a save's LeftOut.
	MaxLeftOut      = 20
	MaxLeftOutBytes = 500
	// SaveType is the media type of a save's content.
	SaveType = "application/vnd.gitshelf.save"
)

// SaveRequest is the first line of a request that stores a save. The rest, which may
// be empty, is a part of its content.
type SaveRequest struct {
	// Key is a secret that the sandbox chose. Only a request with the same key can change the save.
	Key        string `json:"key"`
	Sandbox    string `json:"sandbox"`
	SandboxUID string `json:"sandboxUid"`
	// Follows is the version that the part adds to, or "" to replace all content.
	Follows string `json:"follows,omitempty"`
	// Version names the result. It is "" in a request that only announces the sandbox.
	Version string `json:"version,omitempty"`
	// AgeMillis is how long ago the sandbox began to look for work.
	AgeMillis int64    `json:"ageMillis,omitempty"`
	HoldsWork bool     `json:"holdsWork,omitempty"`
	LeftOut   []string `json:"leftOut,omitempty"`
	Final     bool     `json:"final,omitempty"`
	// Parked is the ref that holds the shelf's work in place of a final save.
	Parked string `json:"parked,omitempty"`
	// Supersedes are the sandbox's earlier saves that this one makes needless.
	// One whose version has changed since stays.
	Supersedes []SaveVersion `json:"supersedes,omitempty"`
}

// SaveVersion names a save's content.
type SaveVersion struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

// SaveList is a project's saves, oldest first.
type SaveList struct {
	Saves []gitshelf.Save `json:"saves"`
}
