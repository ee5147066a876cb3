// Package webhook tests the real server's webhooks against receivers on loopback.
package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const app = "acme/app"

// world is a server with one shelf, which may connect to loopback and retries quickly.
type world struct {
	*testbed.Server
	t *testing.T
}

func start(t *testing.T, flags ...string) world {
	t.Parallel()
	flags = append([]string{"--allow-egress", "127.0.0.1/32", "--retry-delay", "2ms"}, flags...)
	w := world{testbed.Start(t, testbed.Options{Flags: flags}), t}
	w.Create(app, gitshelf.KindShelf)
	return w
}

// add makes a webhook named hook, and returns its secret.
func (w world) add(scope string, to *receiver, types ...string) string {
	return expect.Must(w.API.AddWebhook(w.t.Context(), scope, gitshelf.WebhookRequest{Name: "hook", URL: to.URL, Types: types})).Secret
}

// write returns the seq of the push.
func (w world) write(project string, paths ...string) int64 {
	request := gitshelf.CommitRequest{Message: "Write"}
	for _, path := range paths {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: path, Content: []byte(time.Now().String())})
	}
	return expect.Must(w.API.Commit(w.t.Context(), project, request)).Seq
}

func (w world) replay(scope string, replay gitshelf.WebhookReplay) {
	expect.Must(w.API.ReplayWebhook(w.t.Context(), scope, "hook", replay))
}

func (w world) status(scope string) gitshelf.WebhookStatus {
	return expect.Must(w.API.ListWebhooks(w.t.Context(), scope))[0]
}

// settle waits until the scope's webhooks have nothing left to do.
func (w world) settle(scope string) {
	w.t.Helper()
	testbed.Eventually(w.t, "all is delivered", func() bool {
		return !slices.ContainsFunc(expect.Must(w.API.ListWebhooks(w.t.Context(), scope)), func(s gitshelf.WebhookStatus) bool {
			return s.Backlog > 0 || s.State != gitshelf.WebhookOK
		})
	})
}

func (w world) log(scope string) []gitshelf.WebhookDelivery {
	return expect.Must(w.API.ListWebhookDeliveries(w.t.Context(), scope, "hook", 0))
}

func (w world) get(path string) string {
	response, err := http.Get(w.URL + path)
	if err != nil {
		w.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	return string(expect.Must(io.ReadAll(response.Body)))
}

// shell is a folder in which gitshelf acts as admin.
func (w world) shell() *testbed.Repo {
	r := testbed.NewRepo(w.t)
	r.Env = append(r.Env, "GITSHELF_URL="+w.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	return r
}

// message is a request that a receiver got.
type message struct {
	SpecVersion, ID, Source, Type, Subject, DataContentType, Project string

	Time time.Time
	Data gitshelf.Event

	request *http.Request
	body    []byte
	status  int
}

func (m message) signedBy(secret string) bool {
	return expect.Must(standardwebhooks.NewWebhook(secret)).Verify(m.body, m.request.Header) == nil
}

type receiver struct {
	*httptest.Server
	t *testing.T

	mu       sync.Mutex
	messages []message
	// answer returns the status, or 0 to give none until the sender hangs up.
	answer func(message) int
}

func listen(t *testing.T) *receiver {
	r := &receiver{t: t}
	r.answerAll(http.StatusNoContent)
	r.Server = httptest.NewServer(r)
	t.Cleanup(func() { r.CloseClientConnections(); r.Close() })
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	m := message{request: request, body: body}
	if err := json.Unmarshal(body, &m); err != nil {
		r.t.Errorf("%v: %s", err, body)
	}
	r.mu.Lock()
	m.status = r.answer(m)
	r.messages = append(r.messages, m)
	r.mu.Unlock()
	if m.status == 0 {
		<-request.Context().Done()
		panic(http.ErrAbortHandler)
	}
	if m.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "600")
	}
	w.WriteHeader(m.status)
	_, _ = io.WriteString(w, request.RequestURI) // as error pages do
}

func (r *receiver) answerBy(answer func(message) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *receiver) answerAll(status int) { r.answerBy(func(message) int { return status }) }

func (r *receiver) got() []message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messages)
}

// await waits for that many requests in all.
func (r *receiver) await(count int) []message {
	r.t.Helper()
	testbed.Eventually(r.t, "the receiver is called", func() bool { return len(r.got()) >= count })
	return r.got()
}

// taken lists the seqs of a project that were answered with success.
func (r *receiver) taken(project string) (seqs []int64) {
	for _, m := range r.got() {
		if m.Project == project && m.status/100 == 2 {
			seqs = append(seqs, m.Data.Seq)
		}
	}
	return seqs
}

func span(first, last int64) (seqs []int64) {
	for seq := first; seq <= last; seq++ {
		seqs = append(seqs, seq)
	}
	return seqs
}
