package serve

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func git(t *testing.T, dir, stdin string, args ...string) string {
	t.Helper()
	cmd := command(t, "git", append([]string{"-c", "user.name=Your Name", "-c", "user.email=you@example.com"}, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v", args, err)
	}
	return string(output)
}

// halfPush is a push that the server has begun to read.
type halfPush struct {
	body *io.PipeWriter
	rest string
	// report gets the server's answer, or the error that came instead.
	report chan string
}

// beginPush sends a real pack by hand, which lets it pause in the middle.
func beginPush(t *testing.T, p *process) *halfPush {
	t.Helper()
	p.api(t, "POST", "/projects", `{"name": "acme/code", "kind": "plain"}`)
	work := t.TempDir()
	write(t, filepath.Join(work, "hello.md"), []byte("# Hello"))
	git(t, work, "", "init", "-q", "-b", "main")
	git(t, work, "", "add", ".")
	git(t, work, "", "commit", "-qm", "Say hello")
	update := fmt.Sprintf("%040d %s refs/heads/main\x00report-status", 0, strings.TrimSpace(git(t, work, "", "rev-parse", "HEAD")))
	whole := fmt.Sprintf("%04x%s0000%s", len(update)+4, update, git(t, work, "HEAD\n", "pack-objects", "-q", "--revs", "--stdout"))

	body, sender := io.Pipe()
	t.Cleanup(func() { _ = sender.Close() })
	request := p.request(t, "POST", "/acme/code.git/git-receive-pack", body)
	request.Header.Set("Content-Type", "application/x-git-receive-pack-request")
	// With this, the first write below returns only once the handler reads.
	request.Header.Set("Expect", "100-continue")
	client := &http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}}
	push := &halfPush{body: sender, rest: whole[len(whole)-40:], report: make(chan string, 1)}
	go func() { push.report <- answerOf(client, request) }()
	if _, err := io.WriteString(sender, whole[:len(whole)-40]); err != nil {
		t.Fatal(err, <-push.report)
	}
	return push
}

func answerOf(client *http.Client, request *http.Request) string {
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func TestServe_drainLetsAPushFinish(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir, "--drain-timeout", "10m")
	push := beginPush(t, p)
	watch := p.request(t, "GET", "/api/v1/projects/acme/code/events", nil)
	watch.Header.Set("Accept", "text/event-stream")
	stream, err := http.DefaultClient.Do(watch)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stream.Body.Close() }()

	p.drain(t)
	if _, err := io.ReadAll(stream.Body); err != nil {
		t.Errorf("the live stream ended with %v", err)
	}
	eventually(t, "new connections are refused", func() bool {
		return strings.Contains(answerOf(&http.Client{Transport: &http.Transport{}}, p.request(t, "GET", "/healthz", nil)), "refused")
	})
	_, _ = io.WriteString(push.body, push.rest)
	_ = push.body.Close()
	if report := <-push.report; !strings.Contains(report, "ok refs/heads/main") {
		t.Errorf("the push got %q", report)
	}
	p.expectExit(t, 0)

	if got := start(t, dir).api(t, "GET", "/projects/acme/code/files/hello.md", ""); got != "# Hello" {
		t.Errorf("after a restart the file holds %q", got)
	}
}

func TestServe_drainTimeoutCancelsAPush(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir, "--drain-timeout", "100ms", "--stall-timeout", "10m")
	beginPush(t, p)
	p.drain(t)
	p.expectExit(t, 0)
	if refs := start(t, dir).api(t, "GET", "/projects/acme/code/refs", ""); strings.Contains(refs, "main") {
		t.Errorf("refs: %s", refs)
	}
}

func TestServe_secondSignalStopsAtOnce(t *testing.T) {
	p := start(t, t.TempDir(), "--drain-timeout", "10m", "--stall-timeout", "10m")
	beginPush(t, p)
	p.drain(t)
	if err := p.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	p.expectExit(t, 1)
}
