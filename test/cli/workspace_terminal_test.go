package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// terminal runs a shell line as a person at a terminal would.
type terminal struct {
	t   *testing.T
	tty *os.File

	mu     sync.Mutex
	screen bytes.Buffer
}

func openTerminal(t *testing.T, config, line string) *terminal {
	bin, dir := testbed.InstrumentedBin(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "gitshelf.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-c", line+`; echo "ended with $?"; read -r _`)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + dir, "TERM=vt100", "GORACE=atexit_sleep_ms=0"}
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	console := &terminal{t: t, tty: tty}
	go func() { _, _ = tty.WriteTo(console) }()
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		_ = tty.Close()
		deleteSandboxes(t, bin, cmd.Env)
		if t.Failed() {
			t.Log(console.shown())
		}
	})
	return console
}

func (c *terminal) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.Write(data)
}

func (c *terminal) shown() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.String()
}

func (c *terminal) await(text string) {
	c.t.Helper()
	testbed.Eventually(c.t, "the terminal shows "+text, func() bool {
		shown := c.shown()
		if _, end, ended := strings.Cut(shown, "ended with"); ended && strings.Contains(end, "\n") && !strings.Contains(shown, text) {
			c.t.Fatalf("it ended before showing %q", text)
		}
		return strings.Contains(shown, text)
	})
}

func (c *terminal) press(keys string) {
	if _, err := c.tty.WriteString(keys); err != nil {
		c.t.Fatal(err)
	}
}

func (c *terminal) mode() *term.State {
	state, err := term.GetState(int(c.tty.Fd()))
	if err != nil {
		c.t.Fatal(err)
	}
	return state
}

func TestExec_onATerminal(t *testing.T) {
	t.Parallel()
	console := openTerminal(t, "{isolation: none, workspaces: {bare: {}}}", `gitshelf workspace create bare --name a && echo created && read -r _ &&
		gitshelf workspace exec a -- sh -c 'trap "exit 7" INT; while :; do echo "$TERM $(stty size)"; sleep 0.1; done'`)
	console.await("created")
	before := console.mode()
	console.press("\n")
	console.await("vt100 30 100")
	if err := pty.Setsize(console.tty, &pty.Winsize{Rows: 40, Cols: 120}); err != nil {
		t.Fatal(err)
	}
	console.await("vt100 40 120")
	console.press("\x03")
	console.await("ended with 7")
	if !reflect.DeepEqual(console.mode(), before) {
		t.Error("the terminal was left raw")
	}
}

func TestUp_offersEachKeyOnATerminal(t *testing.T) {
	t.Parallel()
	console := openTerminal(t, `
git: {credentials: [{match: a.example, sshKey: first}, {match: b.example, sshKey: second}]}
workspaces: {w: {inputs: {r: {}}, repos: {a: {url: {input: r}}}}}`, "gitshelf up")
	console.await("The Secret first has no SSH key. Make one?")
	console.press("y\n")
	console.await("ssh-ed25519 ")
	console.await("The Secret second has no SSH key. Make one?")
	console.press("\n")
	console.await("ended with 0")
	if shown := console.shown(); strings.Contains(shown, "first has no identity") || !strings.Contains(shown, "second has no identity") {
		t.Error("only the first key was to be made")
	}
}
