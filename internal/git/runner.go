package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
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

// Run waits for a free process, runs the command and waits for it to end.
func (r *Runner) Run(ctx context.Context, c Command) error {
	leave, err := r.enter(ctx, c.Lengthy)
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

// ErrBusy means that every process is taken and the queue is full.
var ErrBusy = errors.New("too many git processes are waiting")

type queue struct {
	// A lengthy command holds a place in both, and lengthy is the smaller, so
	// slow clones cannot keep pushes from running.
	all, lengthy chan struct{}
	waiting      atomic.Int64
	maxWaiting   int64
}

func newQueue(options Options) *queue {
	processes := max(options.Processes, 1)
	return &queue{
		all:        make(chan struct{}, processes),
		lengthy:    make(chan struct{}, max(processes*3/4, 1)),
		maxWaiting: int64(options.Queue),
	}
}

// Running is the number of commands that run now.
func (q *queue) Running() int { return len(q.all) }

// Waiting is the number of commands in the queue.
func (q *queue) Waiting() int { return int(q.waiting.Load()) }

func (q *queue) enter(ctx context.Context, lengthy bool) (leave func(), err error) {
	if !lengthy {
		return func() { <-q.all }, q.take(ctx, q.all)
	}
	if err := q.take(ctx, q.lengthy); err != nil {
		return nil, err
	}
	if err := q.take(ctx, q.all); err != nil {
		<-q.lengthy
		return nil, err
	}
	return func() { <-q.all; <-q.lengthy }, nil
}

func (q *queue) take(ctx context.Context, places chan struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	default:
	}
	defer q.waiting.Add(-1)
	if q.waiting.Add(1) > q.maxWaiting {
		return ErrBusy
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
