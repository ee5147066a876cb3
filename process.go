package gitshelf

import "io"

// Process is a command to run in a sandbox. It starts in the work folder.
type Process struct {
	Args []string
	// Env adds NAME=VALUE pairs.
	Env []string
	// Agent names the thread, which becomes the committer of its commits.
	Agent string
	// Each stream may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, when set, gives the process a TTY, whose output goes to Stdout.
	Terminal *Terminal
}

// Terminal is a TTY's size, at first and as it changes.
type Terminal struct {
	Size TerminalSize
	// Resized may be nil.
	Resized <-chan TerminalSize
}

// TerminalSize is in characters.
type TerminalSize struct{ Rows, Columns uint16 }
