package access

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// interruption runs when a request's body is read up to it.
type interruption func()

func (i interruption) Read([]byte) (int, error) {
	i()
	return 0, io.EOF
}

func TestPush_inFlight(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for name, test := range map[string]struct {
		meanwhile func(email string) error
		want      string
	}{
		"stays":   {func(string) error { return nil }, "ok refs/heads/stays"},
		"removed": {func(email string) error { return w.API.RemovePerson(ctx, email) }, "was removed"},
		"leaves":  {func(email string) error { return w.API.RemoveMember(ctx, app, client.Grantee{Person: email}) }, "no member"},
	} {
		token := w.member(name, app, gitshelf.AccessWrite)
		repo := w.Clone(app, token)
		tip := strings.TrimSpace(repo.Git("rev-parse", "HEAD"))
		command := strings.Repeat("0", 40) + " " + tip + " refs/heads/" + name + "\x00report-status side-band-64k"
		emptyPack := expect.Must(repo.Command("git", "pack-objects", "--stdout", "-q").Output())

		// The server asks for the body only once it has let the caller in.
		admitted := make(chan struct{})
		body := io.MultiReader(strings.NewReader(fmt.Sprintf("%04x%s0000", len(command)+4, command)), interruption(func() {
			<-admitted
			if err := test.meanwhile(name + "@example.com"); err != nil {
				t.Error(err)
			}
		}), bytes.NewReader(emptyPack))
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got100Continue: func() { close(admitted) }})
		request := expect.Must(http.NewRequestWithContext(traced, http.MethodPost, w.CloneURL(app)+"/git-receive-pack", body))
		request.SetBasicAuth("git", token)
		request.Header.Set("Content-Type", "application/x-git-receive-pack-request")
		request.Header.Set("Expect", "100-continue")
		response, err := http.DefaultClient.Do(request)
		expect.NoError(w.t, err)
		if report := string(expect.Must(io.ReadAll(response.Body))); !strings.Contains(report, test.want) {
			t.Errorf("%s: got %q, want %q", name, report, test.want)
		}
		expect.NoError(w.t, response.Body.Close())
	}
	if pushes := w.Events(app, gitshelf.EventPush); len(pushes) != 1 {
		t.Errorf("got %d pushes, want 1", len(pushes))
	}
}
