package webhooks

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/egress"
)

var (
	noon     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	loopback = egress.Guard{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	hello    = Message{ID: "id", Body: []byte("{}")}
)

func newSender(t *testing.T, guard egress.Guard) *Sender {
	sender := NewSender(guard, func() time.Time { return noon })
	t.Cleanup(sender.Close)
	return sender
}

func endpointAt(url string) Endpoint {
	secret, _ := SecretOrNew("")
	return Endpoint{URL: url + "/hidden", Secret: secret}
}

func serve(t *testing.T, handler http.HandlerFunc) Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return endpointAt(server.URL)
}

func send(t *testing.T, sender *Sender, to Endpoint) Outcome {
	t.Helper()
	outcome, err := sender.Send(t.Context(), to, hello)
	if err != nil || strings.Contains(outcome.Failure, "hidden") || strings.Contains(outcome.Failure, "127.0.0.1") {
		t.Errorf("got %+v, %v", outcome, err)
	}
	return outcome
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestSender_Send_followsNoRedirect(t *testing.T) {
	target := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	outcome := send(t, newSender(t, loopback), serve(t, http.RedirectHandler(target.URL, http.StatusTemporaryRedirect).ServeHTTP))
	if outcome.Failure != "the receiver answered 307, and redirects are not followed" {
		t.Errorf("got %+v", outcome)
	}
}

func TestSender_Send_readsRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "999999": time.Hour, "-1": 0, "soon": 0,
		noon.Add(time.Minute).Format(http.TimeFormat): time.Minute, noon.Add(-time.Minute).Format(http.TimeFormat): 0,
	} {
		outcome := send(t, newSender(t, loopback), serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
		if outcome.RetryAfter != want {
			t.Errorf("%q: got %s", header, outcome.RetryAfter)
		}
	}
}

func TestSender_Send_doesNotWaitForABody(t *testing.T) {
	sender := newSender(t, loopback)
	sender.timeout = time.Hour
	for name, handler := range map[string]http.HandlerFunc{
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<10))
			}
		},
		"stalled": func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			hang(w, r)
		},
	} {
		if outcome := send(t, sender, serve(t, handler)); outcome.Failure != "" {
			t.Errorf("%s: got %+v", name, outcome)
		}
	}
}

func TestSender_Send_namesTheCause(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	trusting := loopback
	trusting.RootCAs = x509.NewCertPool()
	trusting.RootCAs.AddCert(secure.Certificate())
	if outcome := send(t, newSender(t, trusting), endpointAt(secure.URL)); outcome.Failure != "" {
		t.Errorf("with its authority: %+v", outcome)
	}

	impatient, plain := newSender(t, loopback), serve(t, hang)
	impatient.timeout = time.Millisecond
	closed := httptest.NewServer(nil)
	closed.Close()
	for want, outcome := range map[string]Outcome{
		"refused the connection": send(t, newSender(t, loopback), endpointAt(closed.URL)),
		"--ca-file":              send(t, newSender(t, loopback), endpointAt(secure.URL)),
		"--allow-egress":         send(t, newSender(t, egress.Guard{}), plain),
		"speaks http":            send(t, newSender(t, loopback), endpointAt(strings.Replace(plain.URL, "http", "https", 1))),
		"in time":                send(t, impatient, plain),
		"connection to":          send(t, newSender(t, loopback), serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })),
	} {
		if !strings.Contains(outcome.Failure, want) || outcome.Status != 0 {
			t.Errorf("got %+v, want %q", outcome, want)
		}
	}
}

func TestSender_Send_boundsRequestsToOneReceiver(t *testing.T) {
	sender, arrived := newSender(t, loopback), make(chan struct{}, maxPerReceiver+1)
	sender.timeout = time.Hour
	busy := serve(t, func(w http.ResponseWriter, r *http.Request) { arrived <- struct{}{}; hang(w, r) })
	ctx, cancel := context.WithCancel(t.Context())
	var sending sync.WaitGroup
	for range maxPerReceiver + 1 {
		sending.Go(func() {
			if _, err := sender.Send(ctx, busy, hello); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
	for range maxPerReceiver {
		<-arrived
	}
	other := send(t, sender, serve(t, func(http.ResponseWriter, *http.Request) {}))
	if other.Failure != "" || len(arrived) > 0 {
		t.Errorf("another receiver: %+v; requests over the bound: %d", other, len(arrived))
	}
	cancel()
	sending.Wait()
}

func TestEndpoint_Rotate_endsTheOldSecretAfterADay(t *testing.T) {
	endpoint := endpointAt("")
	endpoint.Rotate(endpointAt("").Secret, noon)
	for after, want := range map[time.Duration]int{23 * time.Hour: 2, 24 * time.Hour: 1} {
		if signatures, err := endpoint.sign(hello, noon.Add(after)); err != nil || len(strings.Fields(signatures)) != want {
			t.Errorf("after %s: %q, %v", after, signatures, err)
		}
	}
}
