package webhook

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const marker = "marker-of-a-secret-url"

func TestSecrets_showNowhere(t *testing.T) {
	w, r := startImpatient(t)
	ctx := t.Context()
	url := strings.Replace(r.URL, "//", "//user:"+marker+"@", 1) + "/" + marker + "?key=" + marker
	var secrets []string
	for _, scope := range []string{app, "acme"} {
		secrets = append(secrets, expect.Must(w.API.AddWebhook(ctx, scope, gitshelf.WebhookRequest{Name: "hook", URL: url})).Secret)
		secrets = append(secrets, expect.Must(w.API.RotateWebhookSecret(ctx, scope, "hook", "")).Secret)
	}
	w.write(app, "rules/a.md")
	w.awaitItem(gitshelf.AttentionOpen)
	request := r.got()[0].request
	_, password, _ := request.BasicAuth()
	expect.Equal(t, "what the receiver got", password+request.RequestURI, marker+"/"+marker+"?key="+marker)
	r.answerAll(0)
	testbed.Eventually(t, "a connection breaks", func() bool { r.CloseClientConnections(); return w.log(app)[0].Status == 0 })

	forReaders := string(expect.Must(json.Marshal(w.Events(app, "")))) + string(expect.Must(json.Marshal(w.items(""))))
	if strings.Contains(forReaders, "127.0.0.1") {
		t.Errorf("readers see the receiver's host: %s", forReaders)
	}
	shown := forReaders + w.get("/metrics") + w.shell().Shell("exec 2>&1",
		"for scope in acme acme/app; do gitshelf webhook list $scope --json; gitshelf webhook deliveries $scope hook --json; done", "gitshelf audit --json",
		"! gitshelf webhook add acme '"+url+"' hook", "! gitshelf webhook add acme new 'ftp"+url+"'", "! gitshelf webhook remove acme '"+url+"'",
		"! gitshelf webhook rotate acme hook --secret-file "+secrets[0])
	w.Stop()
	shown += w.Log()
	expect.Must(0, filepath.WalkDir(w.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			shown += string(expect.Must(os.ReadFile(path)))
		}
		return err
	}))
	for _, secret := range append(secrets, marker) {
		if at := strings.Index(shown, strings.TrimPrefix(secret, "whsec_")); at >= 0 {
			t.Errorf("a secret shows in %q", shown[max(at-200, 0):at+len(marker)])
		}
	}
	if !secretscan.Holds([]byte(secrets[0])) {
		t.Error("a shelf would take a signing secret")
	}
}

func TestRotate_keepsTheOldSecretForAWhile(t *testing.T) {
	w, r := start(t), listen(t)
	first := w.add(app, r, "push")
	given := "whsec_" + strings.Repeat("Ab1/", 8)
	expect.Equal(t, "the secret shown for a given one", expect.Must(w.API.RotateWebhookSecret(t.Context(), app, "hook", given+"\n")).Secret, "")
	w.write(app, "rules/a.md")
	w.settle(app)
	third := expect.Must(w.API.RotateWebhookSecret(t.Context(), app, "hook", "")).Secret
	w.write(app, "rules/a.md")
	for i, want := range [][]bool{{true, true, false}, {false, true, true}} {
		m := r.await(2)[i]
		expect.Equal(t, "the secrets that sign", []bool{m.signedBy(first), m.signedBy(given), m.signedBy(third)}, want)
	}
}

func TestEgress_isJudgedWhenAddingAndWhenDialling(t *testing.T) {
	w, r := start(t), listen(t)
	w.add(app, r, "push")
	allowed := w.Flags
	w.Flags = allowed[2:]
	w.Restart()
	for _, url := range []string{r.URL, strings.Replace(r.URL, "127.0.0.1", "localhost", 1)} {
		_, err := w.API.AddWebhook(t.Context(), app, gitshelf.WebhookRequest{Name: "other", URL: url})
		if !errors.Is(err, gitshelf.ErrRefused) || !strings.Contains(err.Error(), strings.Join(allowed[:2], " ")) {
			t.Errorf("adding %s got %v", url, err)
		}
	}
	w.write(app, "rules/a.md")
	testbed.Eventually(t, "it has failed", func() bool { return strings.Contains(w.status(app).LastError, "--allow-egress") })
	expect.Equal(t, "the requests", len(r.got()), 0)

	w.Flags = allowed
	w.Restart()
	expect.Equal(t, "the answer once it is allowed", r.await(1)[0].status, http.StatusNoContent)
}
