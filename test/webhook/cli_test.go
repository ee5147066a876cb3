package webhook

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestCLI_managesAWebhook(t *testing.T) {
	w, r := start(t), listen(t)
	sh := w.shell()
	matches := func(pattern string, commands ...string) {
		t.Helper()
		if output := sh.Shell(commands...); !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("%s printed:\n%s", commands, output)
		}
	}
	matches("No webhooks", "gitshelf webhook list acme/app")
	matches("not shown again", "echo "+r.URL+"/path | gitshelf webhook add ACME/App hook - --type push,'token.*' --path memory/ >secret")
	matches("^$", "gitshelf webhook add acme hook "+r.URL+" --type demand.closed --secret-file secret 2>notices")
	w.write(app, "memory/a.md")
	w.settle(app)
	if !r.got()[0].signedBy(strings.TrimSpace(sh.Read("secret"))) {
		t.Error("the printed secret does not sign")
	}
	matches(`hook +`+r.URL+` +push, token\.\* +memory/ +ok +0 +-\n`, "gitshelf webhook list acme/app")
	matches(`hook +`+r.URL+` +- +- +ok`, "gitshelf webhook update acme/app hook --type '' --path ''", "gitshelf webhook list acme/app")
	matches("from event 1 on", "gitshelf webhook replay acme/app hook --from 1")
	w.settle(app)
	matches(`^TIME.*\n.* acme/app +6 +webhook.replayed +\d+ms +delivered \(204\)\n$`, "gitshelf webhook deliveries acme/app hook --limit 1")
	matches(`"keyVersion":2,.*"secret":"whsec_`, "gitshelf webhook rotate acme/app hook --json")
	matches("hook", "gitshelf __complete webhook remove acme ''")
	matches("--from is missing", "! gitshelf webhook replay acme/app hook")
	matches("nothing to change", "! gitshelf webhook update acme/app hook")
	matches("no secret to read", "! gitshelf webhook add acme new - --secret-file - <<<"+r.URL)
	matches("No webhooks", "gitshelf webhook remove acme/app hook", "gitshelf webhook list acme/app")
}

func TestRefusals(t *testing.T) {
	w, r := start(t), listen(t)
	ctx := t.Context()
	w.add(app, r)
	w.add("acme", r)
	w.Create("acme/other", gitshelf.KindPlain)
	w.Create("else/app", gitshelf.KindPlain)
	add := func(name string, change func(*gitshelf.WebhookRequest)) error {
		request := gitshelf.WebhookRequest{Name: name, URL: r.URL}
		change(&request)
		_, err := w.API.AddWebhook(ctx, app, request)
		return err
	}
	replay := func(scope, name, project string, from int64) error {
		_, err := w.API.ReplayWebhook(ctx, scope, name, gitshelf.WebhookReplay{Project: project, From: from})
		return err
	}
	asIs := func(*gitshelf.WebhookRequest) {}
	for i, c := range []struct {
		err  error
		code gitshelf.Code
		says string
	}{
		{add("My hook", asIs), gitshelf.ErrInvalid, "no name"},
		{add("a", func(r *gitshelf.WebhookRequest) { r.URL = "example.com/hook" }), gitshelf.ErrInvalid, "https or http"},
		{add("a", func(r *gitshelf.WebhookRequest) { r.URL += "99999" }), gitshelf.ErrInvalid, "https or http"},
		{add("a", func(r *gitshelf.WebhookRequest) { r.Secret = "whsec_AAAA" }), gitshelf.ErrInvalid, "24 to 64 bytes"},
		{add("a", func(r *gitshelf.WebhookRequest) { r.Types = []string{"pushes"} }), gitshelf.ErrInvalid, "no event type"},
		{add("a", func(r *gitshelf.WebhookRequest) { r.Paths = []string{"memory/*"} }), gitshelf.ErrInvalid, "without patterns"},
		{replay(app, "none", "", 1), gitshelf.ErrNotFound, "webhook list acme/app"},
		{replay(app, "hook", "", 0), gitshelf.ErrInvalid, "1 to 2"},
		{replay(app, "hook", "", 4), gitshelf.ErrInvalid, "1 to 2"},
		{replay(app, "hook", "acme/other", 1), gitshelf.ErrInvalid, "--project acme/app"},
		{replay("acme", "hook", "", 1), gitshelf.ErrInvalid, "--project acme/NAME"},
		{replay("acme", "hook", "else/app", 1), gitshelf.ErrInvalid, "--project acme/NAME"},
	} {
		if !errors.Is(c.err, c.code) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("case %d: got %v, want %s with %q", i, c.err, c.code, c.says)
		}
	}

	mend := func(name string, code gitshelf.Code) {
		err := add(name, asIs)
		if !errors.Is(err, code) {
			t.Fatalf("adding %s got %v", name, err)
		}
		w.shell().Shell(err.Error()[strings.LastIndex(err.Error(), "gitshelf webhook"):])
		expect.Must(0, add(name, asIs))
	}
	mend("hook", gitshelf.ErrConflict)
	for i := range 19 {
		expect.Must(0, add(fmt.Sprint("hook-", i), asIs))
	}
	mend("one-more", gitshelf.ErrRefused)
}
