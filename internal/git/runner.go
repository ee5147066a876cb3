// Package git is the one place that starts git processes. It gives each a clean
// environment and fixed settings, bounds how many run, and stops them gently.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	oldestMajor, oldestMinor = 2, 39
	maxStderr                = 16 << 10
	// stopGrace is how long git gets to remove its temporary files.
	stopGrace = 5 * time.Second
)

// Options bound the processes of one Runner.
type Options struct {
	// Processes is how many commands run at once.
	Processes int
	// Queue is how many more may wait before Run fails with ErrBusy.
	Queue int
}

// Runner starts git. It is safe for concurrent use.
type Runner struct {
	*queue
	program string
}

// NewRunner finds git on PATH and checks its version.
func NewRunner(ctx context.Context, options Options) (*Runner, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("find git: %w; install git %d.%d or newer", err, oldestMajor, oldestMinor)
	}
	r := &Runner{queue: newQueue(options), program: program}
	version, err := r.Output(ctx, Command{Args: []string{"version"}})
	if err != nil {
		return nil, err
	}
	return r, checkVersion(string(version))
}

func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil {
		return fmt.Errorf("read git's version from %q: %w", version, err)
	}
	if major < oldestMajor || major == oldestMajor && minor < oldestMinor {
		return fmt.Errorf("git %d.%d is too old; install git %d.%d or newer", major, minor, oldestMajor, oldestMinor)
	}
	return nil
}

// Command is one run of git.
type Command struct {
	// GitDir is the bare repository, if the command needs one.
	GitDir string
	// Args start with the subcommand. Users' text goes only after "--".
	Args []string
	// Env adds NAME=VALUE pairs to the clean environment.
	Env    []string
	Stdin  io.Reader
	Stdout io.Writer
	// Lengthy marks a command that a client paces or that no push waits for.
	// Such commands leave a share of the processes to the others.
	Lengthy bool
}

// ExitError is a run that git ended with a failure status.
type ExitError struct {
	Subcommand string
	// Status is -1 when a signal ended the process.
	Status int
	Stderr string
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("git %s: exit status %d: %s", e.Subcommand, e.Status, e.Stderr)
}

// Run waits for a free process, runs the command and waits for it to end.
func (r *Runner) Run(ctx context.Context, command Command) error {
	leave, err := r.enter(ctx, command.Lengthy)
	if err != nil {
		return err
	}
	defer leave()

	var stderr cappedBuffer
	cmd := exec.CommandContext(ctx, r.program, command.Args...)
	cmd.Env = environment(command)
	// git would otherwise read the config of a repository around our own folder.
	cmd.Dir = "/"
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace

	err = cmd.Run()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return failure(command.Args[0], err, stderr)
}

func failure(subcommand string, err error, stderr []byte) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Subcommand: subcommand, Status: exit.ExitCode(), Stderr: strings.TrimSpace(string(stderr))}
	}
	return fmt.Errorf("run git %s: %w", subcommand, err)
}

// Output runs the command and returns what it printed, even when it failed.
func (r *Runner) Output(ctx context.Context, command Command) ([]byte, error) {
	var stdout bytes.Buffer
	command.Stdout = &stdout
	err := r.Run(ctx, command)
	return stdout.Bytes(), err
}

func environment(command Command) []string {
	env := append([]string{"PATH=" + os.Getenv("PATH")}, fixedEnvironment...)
	if command.GitDir != "" {
		env = append(env, "GIT_DIR="+command.GitDir)
	}
	return append(env, command.Env...)
}

type cappedBuffer []byte

func (b *cappedBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxStderr-len(*b))]...)
	return len(p), nil
}
