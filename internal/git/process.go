package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// Setting is one line of git's config.
type Setting struct{ Key, Value string }

// Process is one run of git outside the server. It has none of the server's
// settings, and ends when this program does, even by SIGKILL.
type Process struct {
	// Dir is where it runs, and GitDir the bare repository. Either may be "".
	Dir, GitDir string
	// Args start with the subcommand.
	Args []string
	// Config outranks every file. Of two lines with one key, the later wins.
	Config []Setting
	// Env adds NAME=VALUE pairs to the clean environment.
	Env    []string
	Stdin  io.Reader
	Stdout io.Writer
	// Stderr, when set, gets what would have gone into the ExitError.
	Stderr io.Writer
	// Umask replaces this program's. Zero means 022.
	Umask fs.FileMode
	// Lock is a locked file. git inherits it, so that the lock lasts until
	// git and all its children are gone.
	Lock *os.File
	// Litter is a folder to remove if this program is killed.
	Litter string
}

// Run starts git and waits for it to end.
func (p Process) Run(ctx context.Context) error {
	if _, err := exec.LookPath("git"); err != nil {
		return fmt.Errorf("find git: %w; install git %d.%d or newer", err, oldestMajor, oldestMinor)
	}
	group, err := startGroup(p.Litter)
	if err != nil {
		return failure(p.Args[0], err, nil)
	}
	defer group.end()

	var stderr cappedBuffer
	cmd := p.command(ctx)
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.id()}
	cmd.Cancel = func() error { return syscall.Kill(-group.id(), syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace

	err = cmd.Run()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return failure(p.Args[0], err, stderr)
}

// Text runs git and returns what it printed, without the last line's end.
func (p Process) Text(ctx context.Context) (string, error) {
	var stdout strings.Builder
	p.Stdout = &stdout
	err := p.Run(ctx)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

func (p Process) command(ctx context.Context) *exec.Cmd {
	if p.Umask == 0 {
		p.Umask = 0o022
	}
	// Go cannot give a child a umask of its own.
	script := fmt.Sprintf(`umask %03o; exec git "$@"`, p.Umask)
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "git"}, p.Args...)...)
	if cmd.Dir = p.Dir; p.Dir == "" {
		cmd.Dir = "/"
	}
	cmd.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH")}, cleanEnvironment, ConfigEnvironment(p.Config), p.Env)
	if p.GitDir != "" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+p.GitDir)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Stdin, p.Stdout, p.Stderr
	if p.Lock != nil {
		cmd.ExtraFiles = []*os.File{p.Lock}
	}
	return cmd
}

// Exited reports whether err is git's ending with that status.
func Exited(err error, status int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Status == status
}
