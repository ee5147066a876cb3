package wire

import "github.com/gitshelf/gitshelf"

// SandboxList is one page of sandboxes, by name.
type SandboxList struct {
	Sandboxes []gitshelf.Sandbox `json:"sandboxes"`
	Next      string             `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// LogEnd names the last event of a followed log. Its data is the sandbox.
const LogEnd = "end"
