// Package git is the one place that starts git. A [Command] runs in one of three ways:
//
//   - [Runner.Run], in the server: with a clean environment and the server's
//     settings, and only so many at once.
//   - [Command.Run], in the cache, the publisher and a sandbox's helper: with a clean
//     environment, and for no longer than this program lives.
//   - [Command.RunAsUser]: with the user's own variables and configuration.
//
// In each, git is stopped with SIGTERM, since SIGKILL would strand its lock files.
package git

import (
	"cmp"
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
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	oldestMajor, oldestMinor = 2, 39
	maxStderr                = 16 << 10
	// stopGrace is how long git gets to remove its temporary files.
	stopGrace = 5 * time.Second
)

// Command is one run of git.
type Command struct {
	// Dir is where it runs, and GitDir the repository. Either may be "".
	Dir, GitDir string
	// Args start with the subcommand. Users' text goes only after "--".
	Args []string
	// Config outranks every file. Of two lines with one key, the later wins.
	Config []Setting
	// Env adds NAME=VALUE pairs to the environment.
	Env    []string
	Stdin  io.Reader
	Stdout io.Writer
	// Stderr, when set, gets what would have gone into the ExitError.
	Stderr io.Writer
	// Lock is a locked file. git inherits it, so that the lock lasts until
	// git and all its children are gone.
	Lock *os.File

	// Lengthy is for a Runner. It marks a command that a client paces or that no
	// push waits for. Such commands leave a share of the processes to the others.
	Lengthy bool

	// Umask is for Run, and replaces this program's. Zero means 022.
	Umask fs.FileMode
	// Litter is for Run. It is a folder to remove if this program is killed.
	Litter string

	// Unset is for RunAsUser. It names variables of the user's that git must not get.
	Unset []string
}

// Run starts git with a clean environment, and waits for it. git ends when this
// program does, even by SIGKILL.
func (c Command) Run(ctx context.Context) error {
	if _, err := findGit(); err != nil {
		return err
	}
	group, err := startGroup(c.Litter)
	if err != nil {
		return fmt.Errorf("run git %s: %w", c.Args[0], err)
	}
	defer group.end()
	// Go cannot give a child a umask of its own.
	script := fmt.Sprintf(`umask %03o; exec git "$@"`, cmp.Or(c.Umask, 0o022))
	cmd := c.isolated(ctx, "/bin/sh", append([]string{"-c", script, "git"}, c.Args...))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.id()}
	cmd.Cancel = func() error { return syscall.Kill(-group.id(), syscall.SIGTERM) }
	if err = c.run(ctx, cmd); err != nil && ctx.Err() != nil {
		return context.Cause(ctx) // It says that a remote stalled.
	}
	return err
}

// Text is Run that returns what git printed, without the last line's end.
func (c Command) Text(ctx context.Context) (string, error) {
	var stdout strings.Builder
	c.Stdout = &stdout
	err := c.Run(ctx)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// RunAsUser starts git as the user would, and waits for it. It stays in this
// program's process group, so that it may ask at the terminal.
func (c Command) RunAsUser(ctx context.Context) error {
	program, err := findGit()
	if err != nil {
		return err
	}
	// As arguments, since the user may have GIT_CONFIG_COUNT set.
	var args []string
	for _, setting := range c.Config {
		args = append(args, "-c", setting.String())
	}
	cmd := exec.CommandContext(ctx, program, append(args, c.Args...)...)
	cmd.Dir, cmd.Env = c.Dir, usersEnvironment(c.Unset)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// A credential cache or an SSH master may outlive git and hold its stderr.
	if err := c.run(ctx, cmd); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

func findGit() (string, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return "", refusal.Failure("find git: %w", err).Fix("install git %d.%d or newer", oldestMajor, oldestMinor)
	}
	return program, nil
}

// isolated keeps the machine's own settings away from git.
func (c Command) isolated(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// In this program's folder, git would read the config of a repository around it.
	cmd.Dir = cmp.Or(c.Dir, "/")
	cmd.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH")}, cleanEnvironment, ConfigEnvironment(c.Config))
	return cmd
}

// run completes cmd with what all three ways share, and waits for it.
func (c Command) run(ctx context.Context, cmd *exec.Cmd) error {
	if c.GitDir != "" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+c.GitDir)
	}
	cmd.Env = append(cmd.Env, c.Env...)
	var stderr cappedBuffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	if c.Stderr == nil {
		cmd.Stderr = &stderr
	}
	if c.Lock != nil {
		cmd.ExtraFiles = []*os.File{c.Lock}
	}
	cmd.WaitDelay = stopGrace

	err := cmd.Run()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case exited:
		return &ExitError{Subcommand: c.Args[0], Status: exit.ExitCode(), Stderr: strings.TrimSpace(string(stderr))}
	}
	return fmt.Errorf("run git %s: %w", c.Args[0], err)
}

// ExitError is a run that git ended with a failure status.
type ExitError struct {
	Subcommand string
	// Status is -1 when a signal ended the process.
	Status int
	Stderr string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("git %s: exit status %d: %s", e.Subcommand, e.Status, e.Stderr), ": ")
}

// Is finds a full disk in git's words, as its exit status does not tell.
func (e *ExitError) Is(target error) bool {
	if target != syscall.ENOSPC {
		return false
	}
	for line := range strings.Lines(e.Stderr) {
		for _, phrase := range []string{"No space left on device", "quota exceeded", "Out of diskspace"} {
			if strings.HasSuffix(strings.TrimSpace(line), phrase) && !strings.HasPrefix(line, "remote:") {
				return true
			}
		}
	}
	return false
}

// Exited reports whether err is git's ending with that status.
func Exited(err error, status int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Status == status
}

type cappedBuffer []byte

func (b *cappedBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxStderr-len(*b))]...)
	return len(p), nil
}

// watch waits for its input to close, which happens when this program dies,
// and then stops its group: gently at first, so that git removes its locks.
const watch = `trap '' TERM HUP; read -r _; kill -TERM 0; [ -z "$1" ] || rm -rf -- "$1"; sleep 2; kill -KILL 0`

// group is a process group that cannot outlive this program.
type group struct{ leader *exec.Cmd }

func startGroup(litter string) (group, error) {
	leader := exec.Command("/bin/sh", "-c", watch, "gitshelf-watch", litter)
	leader.Dir, leader.Env = "/", []string{"PATH=/usr/bin:/bin"}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return group{}, err
	}
	return group{leader}, leader.Start()
}

func (g group) id() int { return g.leader.Process.Pid }

// end kills the leader, and whatever git left running.
func (g group) end() {
	_ = syscall.Kill(-g.id(), syscall.SIGKILL)
	_ = g.leader.Wait()
}
