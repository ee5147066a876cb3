// Package sandbox is what an executor and the helper inside a sandbox agree on.
// Its subpackages are the helper's work, so they stay clear of net/http.
//
// An executor writes a Spec, and runs the helper's commands in the sandbox.
// Those print JSON on stdout, and notices and errors on stderr.
package sandbox

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Where things are in a container.
const (
	WorkDir    = "/work"
	ProjectDir = "/project"
	ReposDir   = "/repos"
	ScratchDir = "/var/lib/gitshelf"
	HomeDir    = "/home/sandbox"
	// RunDir is read-only, and holds the spec, the token and the authority.
	RunDir = "/var/run/gitshelf"
	// SpecFile is where the helper looks unless SpecVariable says otherwise.
	SpecFile = RunDir + "/spec.json"
)

// SpecVariable names the file that holds the Spec.
const SpecVariable = "GITSHELF_SPEC"

// DefaultFolder is the folder of a slot that holds its clone.
const DefaultFolder = "default"

// Spec says what a sandbox holds. Its paths are as the sandbox sees them, and
// it has no secret.
type Spec struct {
	Name string `json:"name"`
	// Start is new at each start of the sandbox, as Scratch may outlast one.
	Start string `json:"start,omitempty"`
	// Helper is the path of gitshelf-sandbox, for git's config to name.
	Helper string `json:"helper"`
	// Scratch is a writable folder for the helper's own state.
	Scratch string `json:"scratch"`
	Work    string `json:"work"`
	// Person is the author of every commit.
	Person gitshelf.Person `json:"person"`
	// Command starts once all is attached. It may be empty.
	Command []string `json:"command,omitempty"`
	// ParkOnExit makes the first process park the shelf's work when it is told to
	// end. It is for a sandbox that can be removed without its executor's leave.
	ParkOnExit bool `json:"parkOnExit,omitempty"`

	// Branch is empty when there is no slot.
	Branch    string `json:"branch,omitempty"`
	ReviewSHA string `json:"reviewSha,omitempty"`
	Slots     []Slot `json:"slots,omitempty"`
	// Shelf is nil in a sandbox of no project.
	Shelf *Shelf `json:"shelf,omitempty"`
	// Relays lead from the sandbox's loopback to the host's.
	Relays []Relay `json:"relays,omitempty"`
}

// Slot is one repository to attach.
type Slot struct {
	Name string `json:"name"`
	// URL is the upstream's, as it was written.
	URL string `json:"url"`
	// Ref is what the branch is cut from, or "" for the default branch.
	Ref string `json:"ref,omitempty"`
	// Cache is the mounted cache folder.
	Cache string `json:"cache"`
}

// Shelf is the project's repository.
type Shelf struct {
	Project string `json:"project"`
	Demand  string `json:"demand"`
	// Server is the base URL, and CloneURL the repository's.
	Server    string `json:"server"`
	CloneURL  string `json:"cloneUrl"`
	Dir       string `json:"dir"`
	TokenFile string `json:"tokenFile"`
	// CAFile is empty when the system's authorities do.
	CAFile string `json:"caFile,omitempty"`
	// Restore is the ref of parked work to bring back, or "".
	Restore string `json:"restore,omitempty"`
}

// Relay forwards the connections to a TCP address to a socket.
type Relay struct {
	Listen string `json:"listen"`
	Socket string `json:"socket"`
}

// CloneDir is where the slot's clone is.
func (s Spec) CloneDir(slot Slot) string { return filepath.Join(s.Work, slot.Name, DefaultFolder) }

// BranchDir is where the slot's worktree of the branch is.
func (s Spec) BranchDir(slot Slot) string { return filepath.Join(s.Work, slot.Name, s.Branch) }

// Load reads the sandbox's spec.
func Load() (spec Spec, err error) {
	path := os.Getenv(SpecVariable)
	if path == "" {
		path = SpecFile
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	if err != nil {
		return spec, refusal.Failure("read the sandbox's spec: %w", err).
			Fix("run this in a sandbox, with: gitshelf workspace exec NAME -- COMMAND")
	}
	return spec, nil
}
