package git

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Options bound the processes of one Runner.
type Options struct {
	// Processes is how many commands run at once.
	Processes int
	// Queue is how many more may wait before Run fails with ErrBusy.
	Queue int
}

// Runner starts the server's git. It is safe for concurrent use.
type Runner struct {
	*queue
	program string
	owner   Owner
}

// NewRunner finds git on PATH, and checks that it will do.
func NewRunner(ctx context.Context, options Options) (*Runner, error) {
	program, err := findGit()
	if err != nil {
		return nil, err
	}
	r := &Runner{queue: newQueue(options), program: program}
	version, err := r.Output(ctx, Command{Args: []string{"version"}})
	if err != nil {
		return nil, err
	}
	if err := checkVersion(string(version)); err != nil {
		return nil, err
	}
	// Without a request it answers with an error page, and succeeds.
	if err := r.Run(ctx, Command{Args: []string{"http-backend"}}); err != nil {
		return nil, refusal.Failure("try git http-backend: %w", err).Fix("install all of git; on Alpine, add the package git-daemon")
	}
	return r, nil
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

// For returns a Runner on the same queue, whose commands are that owner's unless their context names one.
func (r *Runner) For(owner Owner) *Runner {
	return &Runner{queue: r.queue, program: r.program, owner: owner}
}

// Owner is what For was given.
func (r *Runner) Owner() Owner { return r.owner }

// Run waits for a free process, runs the command and waits for it to end.
func (r *Runner) Run(ctx context.Context, c Command) error {
	leave, err := r.enter(ctx, ownersOf(ctx, r.owner), c.Lengthy)
	if err != nil {
		return err
	}
	defer leave()
	c.Config = slices.Concat(serverSettings, c.Config)
	cmd := c.isolated(ctx, r.program, c.Args)
	cmd.Env = append(cmd.Env, "GIT_LITERAL_PATHSPECS=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return c.run(ctx, cmd)
}

// Output runs the command and returns what it printed, even when it failed.
func (r *Runner) Output(ctx context.Context, c Command) ([]byte, error) {
	var stdout bytes.Buffer
	c.Stdout = &stdout
	err := r.Run(ctx, c)
	return stdout.Bytes(), err
}
