package host

import (
	"context"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Runtime starts a sandbox's processes: on this machine, or in a container. It
// keeps no state that Box does not lead to, so any process may take over.
type Runtime interface {
	// Check says what keeps this machine from running the plan.
	Check(ctx context.Context, p plan.Plan) error
	// View returns the mounts' paths as the sandbox's processes see them.
	View(box Box) Mounts
	// SharesLoopback reports whether the sandbox's loopback is the host's.
	SharesLoopback() bool
	// Start gives the writable mounts to the plan's user and group, and starts
	// "gitshelf-sandbox run" as the sandbox's first process. It outlives the caller.
	Start(ctx context.Context, box Box, progress io.Writer) error
	// Running reports whether that process lives. An error means that it is not known.
	Running(ctx context.Context, box Box) (bool, error)
	// Exec runs a process in the sandbox, and returns its exit status. When ctx
	// ends, so does the process.
	Exec(ctx context.Context, box Box, process Process) (status int, err error)
	// Logs writes what the first process and the plan's command have printed.
	Logs(ctx context.Context, box Box, w io.Writer) error
	// Remove ends every process, and leaves the folders fit for another start. It
	// can be repeated.
	Remove(ctx context.Context, box Box) error
	// Reclaim leaves the writable mounts of a removed box such that the caller can
	// delete them. They may be absent, and the box's ID empty. It can be repeated.
	Reclaim(ctx context.Context, box Box) error
}

// Box is one sandbox, as its runtime needs it.
type Box struct {
	// ID is new at each start, and unique among all that the machine ever had.
	ID   string
	Plan plan.Plan
	// Dir is the sandbox's folder on the host, where the runtime may keep files.
	Dir string
	// Mounts are paths on the host.
	Mounts Mounts
	// Env holds the NAME=VALUE pairs of every process.
	Env []string
}

// Mounts are what a sandbox is given. All but Helper are folders.
type Mounts struct {
	// Work, Project, Scratch and Home are writable. Project is "" without a shelf.
	Work, Project, Scratch, Home string
	// Run holds the spec, the token, the authority and the relays' sockets.
	Run string
	// Helper is gitshelf-sandbox. The sandbox has it on its PATH.
	Helper string
	// Caches are in the order of the plan's slots. Each one's last element is its key.
	Caches []string
	// Secrets are in the order of the plan's.
	Secrets []string
}

// Writable returns the folders that a sandbox may change.
func (m Mounts) Writable() []string {
	return slices.DeleteFunc([]string{m.Work, m.Project, m.Scratch, m.Home}, func(path string) bool { return path == "" })
}

// ReadOnly returns the others.
func (m Mounts) ReadOnly() []string {
	return slices.Concat([]string{m.Run, m.Helper}, m.Caches, m.Secrets)
}

// Process is a command to run in a sandbox.
type Process struct {
	Args []string
	// Env adds NAME=VALUE pairs to the box's.
	Env []string
	// Dir is as the sandbox sees it.
	Dir string
	// Stdin may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, when set, gives the process a TTY, whose output goes to Stdout.
	Terminal *Terminal
}

// Terminal is a TTY's size, at first and as it changes.
type Terminal = gitshelf.Terminal

// Size is in characters.
type Size = gitshelf.TerminalSize
