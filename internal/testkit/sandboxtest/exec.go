package sandboxtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func execPassesStreamsAndStatus(w *world) {
	ctx := w.t.Context()
	made := w.create("shelf", "runner")
	input := bytes.Repeat([]byte("binary\x00\r\n"), 100_000)
	var stdout, stderr bytes.Buffer
	status, err := w.Exec(ctx, "runner", gitshelf.Process{
		Args: []string{"sh", "-c", `cat; echo "$PWD $EXTRA $1" >&2; exit 7`, "sh", "two words"}, Env: []string{"EXTRA=given"},
		Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr,
	})
	w.check(err)
	equal(w, "the status", status, 7)
	equal(w, "stdout is stdin", bytes.Equal(stdout.Bytes(), input), true)
	equal(w, "stderr", stderr.String(), made.Work+" given two words\n")

	stderr.Reset()
	status, err = w.Exec(ctx, "runner", gitshelf.Process{Args: []string{"no-such-program"}, Stderr: &stderr})
	w.check(err)
	equal(w, "an absent program has a fix", bytes.Contains(stderr.Bytes(), []byte("\nfix: ")), true)
	equal(w, "the status of an absent program", status, 127)
	_, status = w.try("runner", "kill -TERM $$")
	equal(w, "the status after a signal", status, 143)
	equal(w, "with a child left running", w.sh("runner", "sleep 600 & echo started"), "started")

	w.refused(second(w.Exec(ctx, "runner", gitshelf.Process{})), gitshelf.ErrInvalid)
	w.refused(second(w.Exec(ctx, "runner", gitshelf.Process{Args: []string{"true"}, Agent: "a\nb"})), gitshelf.ErrInvalid)
	w.refused(second(w.Exec(ctx, "../runner", gitshelf.Process{Args: []string{"true"}})), gitshelf.ErrNotFound)
}

// screen is output that a test reads while it is written.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *screen) await(t *testing.T, text string) {
	t.Helper()
	testbed.Eventually(t, "the screen shows "+text, func() bool { return strings.Contains(s.String(), text) })
}

func execGivesATerminal(w *world) {
	w.create("shelf", "tty")
	keys, typing := io.Pipe()
	defer func() { _ = typing.Close() }()
	resized, ended := make(chan gitshelf.TerminalSize, 1), make(chan string, 1)
	var shown screen
	go func() {
		ended <- fmt.Sprint(w.Exec(w.t.Context(), "tty", gitshelf.Process{
			Args:  []string{"sh", "-c", `trap 'exit 9' INT; read word; echo "got $word"; while :; do stty size; sleep 0.1; done`},
			Stdin: keys, Stdout: &shown, Terminal: &gitshelf.Terminal{Size: gitshelf.TerminalSize{Rows: 30, Columns: 100}, Resized: resized},
		}))
	}()
	fmt.Fprint(typing, "hello\r")
	shown.await(w.t, "got hello\r\n")
	shown.await(w.t, "30 100")
	resized <- gitshelf.TerminalSize{Rows: 40, Columns: 120}
	shown.await(w.t, "40 120")
	fmt.Fprint(typing, "\x03")
	equal(w, "the end after Ctrl-C", <-ended, "9 <nil>")
}

func execEndsWithItsContext(w *world) {
	w.create("shelf", "slow")
	ctx, cancel := context.WithCancel(w.t.Context())
	var shown screen
	ended := make(chan error, 1)
	go func() {
		ended <- second(w.Exec(ctx, "slow", gitshelf.Process{Args: []string{"sh", "-c", "sleep 600 & echo $! > child; echo started; wait"}, Stdout: &shown}))
	}()
	shown.await(w.t, "started")
	cancel()
	equal(w, "the error is the context's", errors.Is(<-ended, context.Canceled), true)
	testbed.Eventually(w.t, "its child has ended, and was reaped", func() bool {
		_, status := w.try("slow", `kill -0 "$(cat child)"`)
		return status != 0
	})
}

func commandRunsOnceAttached(w *world) {
	ctx := w.t.Context()
	w.redefine("fix", func(d *workspace.Definition) {
		d.Command = []string{"sh", "-ec", `cat "app/$GITSHELF_BRANCH/README.md"; git -C "$GITSHELF_SHELF" pull -q; until [ -e go ]; do sleep 0.1; done; exit 3`}
	})
	if made := w.create("fix", "job"); made.ExitStatus != nil {
		w.t.Fatalf("the command has ended with %d", *made.ExitStatus)
	}
	w.sh("job", "touch go")
	ended := w.await("job", func(s gitshelf.Sandbox) bool { return s.ExitStatus != nil })
	equal(w, "the exit status", *ended.ExitStatus, 3)
	equal(w, "the state", ended.State, gitshelf.SandboxReady)

	equal(w, "the exit status when suspended", *w.ok(w.Suspend(ctx, "job", workspace.StopOptions{})).ExitStatus, 3)
	equal(w, "the exit status when resumed", w.ok(w.Resume(ctx, "job", workspace.ResumeOptions{})).ExitStatus, nil)
	testbed.Eventually(w.t, "the log has both runs", func() bool {
		var log strings.Builder
		w.check(w.Logs(ctx, "job", &log))
		// A pod's log goes with it.
		return log.String() == "acme/app\nacme/app\n" || w.onCluster() && log.String() == "acme/app\n"
	})

	var states []gitshelf.SandboxState
	for sandbox, err := range w.Watch(ctx, "job") {
		w.check(err)
		if states = append(states, sandbox.State); len(states) == 1 {
			w.ok(w.Delete(ctx, "job", workspace.StopOptions{Force: true}))
		}
	}
	// A save changes the sandbox, and not its state.
	equal(w, "what a watcher saw", fmt.Sprint(slices.Compact(states)), "[ready deleted]")
}

func definitionReachesTheSandbox(w *world) {
	group := os.Getgid()
	if os.Getuid() == 0 {
		group = 4321
	}
	w.redefine("fix", func(d *workspace.Definition) {
		d.Env, d.Inputs, d.WorkGroup = map[string]string{"MODE": "careful"}, map[string]workspace.Input{"task": {}}, &group
		d.Secrets = []workspace.SecretFile{{Secret: "model-key", Path: "/secrets/model"}}
		if w.Image != "" {
			d.User = "1000:1000"
		}
	})
	asked := request("fix", "furnished")
	asked.Inputs = map[string]string{"task": "it's $HOME\ntwice"}
	w.refused(second(w.Create(w.t.Context(), asked, nil)), gitshelf.ErrNotFound, "model-key")
	w.writeSecret("model-key", "key", []byte("sample"))
	w.ok(w.Create(w.t.Context(), asked, nil))

	equal(w, "what it sees", w.sh("furnished", `printf '%s|' "$MODE" "$GITSHELF_INPUT_TASK"; cat "$GITSHELF_SECRET_MODEL_KEY/key"`), "careful|it's $HOME\ntwice|sample")
	equal(w, "the group of a new file", strings.Fields(w.sh("furnished", "touch new; ls -ln new"))[3], strconv.Itoa(group))
	w.sh("furnished", inApp+commit("a.txt")+"git fetch -q; "+inShelf+commit("memory/a.md")+"git push -q")
	w.push("furnished")
	if w.Image != "" {
		equal(w, "its user and paths", w.sh("furnished", `echo $(id -u) $PWD $GITSHELF_SHELF $GITSHELF_TOKEN_FILE $(cat /secrets/model/key)`),
			"1000 /work /project /var/run/gitshelf/token sample")
	}
}

func noProjectNeedsNoServer(w *world) {
	ctx := w.t.Context()
	w.reconfigure(func() { w.config.Project, w.options.Server = "", nil })
	for _, name := range []string{"one", "two"} {
		equal(w, "the shelf's path", w.create("fix", name).Project, "")
	}
	w.sh("one", `touch mine "$HOME/mine"; `+inApp+commit("a.txt"))
	w.sh("two", `test ! -e mine; test ! -e "$HOME/mine"; test -z "$GITSHELF_TOKEN_FILE"; `+inApp+"test ! -e a.txt")
	w.push("one")
	w.ok(w.Delete(ctx, "one", workspace.StopOptions{}))

	empty := w.create("shelf", "empty")
	equal(w, "its branch and slots", fmt.Sprint(empty.Branch, empty.Slots), "[]")
	equal(w, "its work folder", w.sh("empty", "ls -A"), "")

	if w.onCluster() {
		return
	}
	asked := request("shelf", "needy")
	asked.Project = w.project
	w.refused(second(w.Create(ctx, asked, nil)), gitshelf.ErrUnavailable, "needs a server")
}

func namesAreTaken(w *world) {
	other, err := workspace.NewManager(w.t.Context(), w.config, w.options)
	w.check(err)
	defer func() { w.check(other.Close()) }()
	outcomes := make(chan error)
	for _, manager := range []*workspace.Manager{w.Manager, other} {
		go func() { outcomes <- second(manager.Create(w.t.Context(), request("shelf", "same"), nil)) }()
	}
	first, last := <-outcomes, <-outcomes
	equal(w, "one of the two succeeded", first == nil || last == nil, true)
	w.refused(errors.Join(first, last), gitshelf.ErrConflict, "gitshelf workspace delete same")
	equal(w, "live tokens", len(w.liveTokens()), 1)

	w.ok(other.Delete(w.t.Context(), "same", workspace.StopOptions{}))
	w.create("shelf", "same")
	all, err := other.List(w.t.Context())
	w.check(err)
	equal(w, "sandboxes", len(all), 1)
}
