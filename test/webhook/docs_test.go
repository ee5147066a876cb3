package webhook

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestDocs_receiverWorks(t *testing.T) {
	testbed.Slow(t)
	w, dir := start(t), t.TempDir()
	source, program, printed := filepath.Join(dir, "main.go"), filepath.Join(dir, "receiver"), filepath.Join(dir, "log")
	code := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(expect.Must(os.ReadFile("../../docs/webhooks.md")))[1]
	expect.Must(0, os.WriteFile(source, code, 0o600))
	if output, err := exec.Command("go", "build", "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	free := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	expect.Must(0, free.Close())
	issued := expect.Must(w.API.AddWebhook(t.Context(), app, gitshelf.WebhookRequest{Name: "hook", URL: "http://" + free.Addr().String()}))

	log := expect.Must(os.Create(printed))
	receiver := exec.CommandContext(t.Context(), program)
	receiver.Env, receiver.Stderr = []string{"SECRET=" + issued.Secret, "LISTEN=" + free.Addr().String()}, log
	expect.Must(0, receiver.Start())
	t.Cleanup(func() { _, _ = receiver.Wait(), log.Close() })
	w.write(app, "rules/a.md")
	testbed.Eventually(t, "it prints the push", func() bool { return strings.Contains(string(expect.Must(os.ReadFile(printed))), "acme/app 3 push") })
}
