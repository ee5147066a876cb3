package replicas

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// trap holds requests while it is set, until their senders hang up.
type trap struct {
	set           atomic.Bool
	caught, freed atomic.Int64
}

func (p *trap) catches(r *http.Request) bool {
	if !p.set.Load() {
		return false
	}
	_, _ = io.Copy(io.Discard, r.Body) // or a hang-up goes unnoticed
	p.caught.Add(1)
	<-r.Context().Done()
	p.freed.Add(1)
	return true
}

// spring has cause start one request, which is held. Later ones pass.
func (p *trap) spring(t testing.TB, cause func()) {
	before := p.caught.Load()
	p.set.Store(true)
	cause()
	testbed.Eventually(t, "a request is under way", func() bool { return p.caught.Load() > before })
	p.set.Store(false)
}

func (p *trap) awaitHangUp(t testing.TB) {
	testbed.Eventually(t, "the sender hangs up", func() bool { return p.freed.Load() == p.caught.Load() })
}

// forge is a plain gitshelf server behind HTTPS, for mirrors to push to.
type forge struct {
	*testbed.Server
	trap
	front, caFile string
	down          atomic.Bool
}

func newForge(t testing.TB) *forge {
	f := &forge{Server: testbed.Start(t, testbed.Options{}), caFile: filepath.Join(t.TempDir(), "ca.pem")}
	proxy := httputil.NewSingleHostReverseProxy(expect.Value(url.Parse(f.URL))(t))
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		if f.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if !f.catches(r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	f.front = front.URL
	expect.NoError(t, os.WriteFile(f.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	return f
}

// options make a failure or a stall last, so that only a person's word ends it.
func (f *forge) options() testbed.Options {
	return testbed.Options{Flags: []string{"--allow-egress=127.0.0.1/32", "--ca-file=" + f.caFile, "--retry-delay=1h", "--stall-timeout=1h"}}
}

func (w *world) mirrorTo(f *forge) {
	f.For(w.t).Create(w.name, gitshelf.KindPlain)
	expect.Value(w.API.SetMirror(w.t.Context(), w.name, "forge", gitshelf.MirrorRequest{
		URL: f.front + "/" + w.name + ".git", MirrorSecret: gitshelf.MirrorSecret{Token: testbed.AdminToken},
	}))(w.t)
}

func (w *world) awaitMirror(state gitshelf.MirrorState) (status gitshelf.MirrorStatus) {
	testbed.Eventually(w.t, fmt.Sprint("the mirror is ", state), func() bool {
		status = expect.Value(w.API.Mirror(w.t.Context(), w.name, "forge"))(w.t)
		return status.State == state
	})
	return status
}

func (w *world) awaitMirrored(f *forge, push gitshelf.Event) {
	status := w.awaitMirror(gitshelf.MirrorSynced)
	if refs := expect.Value(f.API.ListRefs(w.t.Context(), w.name))(w.t); refs[0].ID != push.After || status.LagSeconds != 0 {
		w.t.Errorf("after a push of %s the forge has %v, and the mirror says %+v", push.After, refs, status)
	}
}

// burst pushes through every replica in turn.
func (w *world) burst() (events []gitshelf.Event) {
	for i := range 3 * len(w.replicas) {
		events = append(events, commit(w.t, w.replicas[i%len(w.replicas)], w.name, fmt.Sprintf("memory/burst-%d.md", i)))
	}
	return events
}

func aMirrorIsWorkedOnByOne(w *world, f *forge) {
	w.mirrorTo(f)
	burst := w.burst()
	w.awaitMirrored(f, burst[len(burst)-1])

	f.down.Store(true)
	last := commit(w.t, w.replicas[0], w.name, "memory/down.md")
	if status := w.awaitMirror(gitshelf.MirrorFailing); status.LagSeconds == 0 {
		w.t.Error("a mirror that is behind has no lag")
	}
	f.down.Store(false)
	expect.Value(w.replicas[1].API.SyncMirror(w.t.Context(), w.name, "forge", gitshelf.MirrorSync{}))(w.t)
	w.awaitMirrored(f, last)

	f.spring(w.t, func() { commit(w.t, w.replicas[0], w.name, "memory/removed.md") })
	expect.NoError(w.t, w.replicas[2].API.RemoveMirror(w.t.Context(), w.name, "forge"))
	f.awaitHangUp(w.t)
}

// receiver notes the sequence numbers that a webhook delivers.
type receiver struct {
	trap
	url  string
	mu   sync.Mutex
	seqs []int64
}

func newReceiver(t testing.TB) *receiver {
	x := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Data gitshelf.Event }
		if !x.catches(r) && json.NewDecoder(r.Body).Decode(&message) == nil {
			x.mu.Lock()
			defer x.mu.Unlock()
			x.seqs = append(x.seqs, message.Data.Seq)
		}
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	x.url = server.URL
	return x
}

func (w *world) addWebhook() *receiver {
	x := newReceiver(w.t)
	expect.Value(w.API.AddWebhook(w.t.Context(), w.name, gitshelf.WebhookRequest{Name: "hook", URL: x.url, Types: []string{"push"}}))(w.t)
	return x
}

// expect waits for the last of the events, and finds each delivered once, in order.
func (x *receiver) expect(t testing.TB, events ...gitshelf.Event) {
	t.Helper()
	testbed.Eventually(t, "the last event arrives", func() bool {
		x.mu.Lock()
		defer x.mu.Unlock()
		return slices.Contains(x.seqs, events[len(events)-1].Seq)
	})
	x.mu.Lock()
	defer x.mu.Unlock()
	if !slices.EqualFunc(x.seqs, events, func(seq int64, event gitshelf.Event) bool { return seq == event.Seq }) {
		t.Errorf("of %d events from %d on, the receiver got %v", len(events), events[0].Seq, x.seqs)
	}
	x.seqs = nil
}

func aWebhookIsDeliveredByOne(w *world) {
	old, moved := w.addWebhook(), newReceiver(w.t)
	old.expect(w.t, w.burst()...)

	var held gitshelf.Event
	old.spring(w.t, func() { held = commit(w.t, w.replicas[0], w.name, "memory/moved.md") })
	expect.Value(w.replicas[1].API.UpdateWebhook(w.t.Context(), w.name, "hook", gitshelf.WebhookSettings{URL: moved.url}))(w.t)
	moved.expect(w.t, held)

	moved.spring(w.t, func() { held = commit(w.t, w.replicas[0], w.name, "memory/skipped.md") })
	expect.Value(w.replicas[2].API.ReplayWebhook(w.t.Context(), w.name, "hook", gitshelf.WebhookReplay{From: held.Seq + 1, Skip: true}))(w.t)
	moved.expect(w.t, commit(w.t, w.replicas[1], w.name, "memory/after.md"))
}

func TestTakeover(t *testing.T) {
	testbed.Slow(t)
	f := newForge(t)
	// A delivery that times out before the holder dies must be tried again soon.
	options := f.options()
	options.Flags = append(options.Flags, "--retry-delay=100ms")
	storage := testbed.StartStorage(t)
	w := newWorld(t, storage.StartReplicas(t, 2, options), "app")
	w.mirrorTo(f)
	hook := w.addWebhook()
	holder, heir := w.replicas[0], w.replicas[1]
	heir.Stop()
	// The traps stay set, so that the holder finishes neither.
	f.set.Store(true)
	hook.set.Store(true)
	push := commit(t, holder, w.name, "memory/a.md")
	testbed.Eventually(t, "both are under way", func() bool { return f.caught.Load() > 0 && hook.caught.Load() > 0 })
	release, awaitRules := halfDeliverRules(t, storage, holder)
	holder.LoseDisk()
	release()
	f.set.Store(false)
	hook.set.Store(false)
	heir.Restart()
	w.awaitMirrored(f, push)
	hook.expect(t, push)
	awaitRules(heir)
}
