package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/container"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// stopTimeout bounds the ending of a process whose context has ended.
const stopTimeout = 15 * time.Second

func checkReady(s *v1alpha1.Sandbox) error {
	shown := describe(s)
	switch {
	case s.DeletionTimestamp != nil || s.Spec.Suspend && shown.State != gitshelf.SandboxSuspended:
		return refusal.New(gitshelf.ErrConflict, "sandbox %s is being stopped", s.Name).Fix("see how that ends with: gitshelf workspace list")
	case shown.State == gitshelf.SandboxFailed && s.Status.Starts > 1:
		return refusal.New(gitshelf.ErrConflict, "sandbox %s failed to resume: %s", s.Name, shown.Reason).Fix("mend that, and run: gitshelf workspace resume %s", s.Name)
	case shown.State != gitshelf.SandboxReady:
		return port.NotReady(s.Name, shown.State, shown.Reason)
	}
	return nil
}

func (e *Executor) ready(ctx context.Context, name string) (*v1alpha1.Sandbox, error) {
	s, err := e.find(ctx, name)
	if err == nil {
		err = checkReady(s)
	}
	return s, err
}

// Exec implements the port.
func (e *Executor) Exec(ctx context.Context, name string, process gitshelf.Process) (int, error) {
	s, err := e.ready(ctx, name)
	if err != nil {
		return 0, err
	}
	process.Env = slices.Concat(process.Env, sandbox.ThreadEnv(process.Agent))
	return e.supervise(ctx, s, process)
}

// supervise runs a process in the agent's container, and ends it if the exec is cut
// short, which Kubernetes would not.
func (e *Executor) supervise(ctx context.Context, s *v1alpha1.Sandbox, process gitshelf.Process) (status int, err error) {
	id := rand.Text()
	if s.Spec.Pod != nil {
		process.Args = append([]string{names.Helper, sandbox.EnterCommand}, process.Args...)
	}
	args := slices.Concat([]string{id}, process.Env, []string{"--"}, process.Args)
	if process.Terminal != nil {
		process.Args = append([]string{names.Helper, "supervise"}, args...)
		status, err = e.stream(ctx, s, agentContainer(s), process)
	} else {
		helper := gitshelf.Process{Args: append([]string{names.Helper, "supervise", container.FramedFlag}, args...)}
		err = e.converse(ctx, s, agentContainer(s), helper, func(to io.Writer, from io.Reader) (err error) {
			status, err = container.Converse(to, from, process.Stdin, process.Stdout, process.Stderr)
			return err
		})
	}
	if err == nil {
		return status, nil
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	// It fails if the pod has gone.
	_, _ = e.stream(stopping, s, agentContainer(s), gitshelf.Process{Args: []string{names.Helper, "supervise", "--stop", id}, Stdout: io.Discard})
	return 0, cmp.Or(ctx.Err(), err)
}

func (e *Executor) helper(s *v1alpha1.Sandbox) port.Helper {
	return func(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		return e.supervise(ctx, s, gitshelf.Process{Args: []string{names.Helper, command}, Stdin: stdin, Stdout: stdout, Stderr: stderr})
	}
}

// converse lets talk use a process's stdin and stdout, and hangs up when it returns.
func (e *Executor) converse(ctx context.Context, s *v1alpha1.Sandbox, in string, process gitshelf.Process, talk func(to io.Writer, from io.Reader) error) error {
	ctx, cancel := context.WithCancel(ctx)
	stdin, to := io.Pipe()
	from, stdout := io.Pipe()
	process.Stdin, process.Stdout = stdin, stdout
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		status, err := e.stream(ctx, s, in, process)
		err = cmp.Or(err, fmt.Errorf("its exec ended with status %d", status))
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	defer func() { _, _ = to.Close(), from.Close(); cancel(); <-ended }()
	return talk(to, from)
}

func (e *Executor) stream(ctx context.Context, s *v1alpha1.Sandbox, in string, process gitshelf.Process) (int, error) {
	// client-go would log to stderr how each connection ended.
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer cancel()
	out := &output{broken: cancel}
	defer func() { _ = out.end() }()
	streams := remotecommand.StreamOptions{Stdin: process.Stdin, Stdout: out.to(process.Stdout), Stderr: out.to(process.Stderr)}
	if terminal := process.Terminal; terminal != nil {
		streams.Tty, streams.Stderr, streams.TerminalSizeQueue = true, nil, &sizes{done: ctx.Done(), next: &terminal.Size, resized: terminal.Resized}
	}
	target := e.pods.request(http.MethodPost).Name(s.Status.Pod).SubResource("exec").VersionedParams(&corev1.PodExecOptions{
		Container: in, Command: process.Args, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}, e.parameters).URL()
	websocket, websocketErr := remotecommand.NewWebSocketExecutor(e.config, http.MethodGet, target.String())
	spdy, spdyErr := remotecommand.NewSPDYExecutor(e.config, http.MethodPost, target)
	if err := errors.Join(websocketErr, spdyErr); err != nil {
		return 0, err
	}
	either, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err == nil {
		err = either.StreamWithContext(ctx, streams)
	}
	if failure := out.end(); failure != nil {
		return 0, failure
	}
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		return exit.Code, nil
	}
	// Its URL holds the process's arguments and variables.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		failed.URL = "pods/" + s.Status.Pod + "/exec"
	}
	return 0, explain(err)
}

// sizes is a remotecommand.TerminalSizeQueue.
type sizes struct {
	done    <-chan struct{}
	next    *gitshelf.TerminalSize
	resized <-chan gitshelf.TerminalSize
}

func (q *sizes) Next() *remotecommand.TerminalSize {
	size := q.next
	q.next = nil
	if size == nil {
		select {
		case <-q.done:
			return nil
		case resized, open := <-q.resized:
			if !open {
				return nil
			}
			size = &resized
		}
	}
	return &remotecommand.TerminalSize{Width: size.Columns, Height: size.Rows}
}

// output stands before an exec's writers, which client-go calls side by side
// though they may be one, and after the exec has returned.
type output struct {
	// broken is called when a write fails.
	broken func()

	mu      sync.Mutex
	ended   bool
	failure error
}

type outputWriter struct {
	*output
	to io.Writer
}

// to returns nil for nil.
func (o *output) to(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return outputWriter{o, w}
}

func (w outputWriter) Write(p []byte) (n int, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended || w.failure != nil {
		return 0, io.ErrClosedPipe
	}
	if n, w.failure = w.to.Write(p); w.failure != nil {
		w.broken()
	}
	return n, w.failure
}

// end stops all writes, and returns the failure of one.
func (o *output) end() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ended = true
	return o.failure
}
