package webhooks

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/keylock"
	"github.com/gitshelf/gitshelf/internal/base/version"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	// maxPerReceiver keeps an organisation's many projects from flooding one host.
	maxPerReceiver = 8
	// Standard Webhooks recommends 15 to 30 seconds.
	defaultTimeout = 20 * time.Second
	maxAnswerBytes = 64 << 10
	// drainTimeout is how long an answer's body is read, to keep its connection.
	drainTimeout = time.Second
)

// Sender is safe for concurrent use.
type Sender struct {
	client  *http.Client
	now     func() time.Time
	timeout time.Duration
	// sending bounds the requests to each receiver. A transport's own bound would
	// count the wait against a request's timeout, and let its signature age.
	sending keylock.Set
}

// Outcome is how one attempt went.
type Outcome struct {
	// Status is 0 when there was no answer.
	Status int
	// Failure is "" after a delivery. It holds nothing of the URL or the answer's
	// text, so that any reader of the project may see it.
	Failure    string
	RetryAfter time.Duration
	Took       time.Duration
}

// NewSender returns a sender that connects through guard.
func NewSender(guard egress.Guard, now func() time.Time) *Sender {
	transport := guard.Transport()
	transport.MaxIdleConnsPerHost, transport.MaxResponseHeaderBytes = maxPerReceiver, maxAnswerBytes
	transport.DisableCompression = true
	return &Sender{sending: keylock.Set{Holders: maxPerReceiver}, client: egress.Client(transport), now: now, timeout: defaultTimeout}
}

// Close ends the idle connections.
func (s *Sender) Close() { s.client.CloseIdleConnections() }

// Send makes one attempt. An error means that ctx ended, or that the endpoint
// is damaged, and says nothing about the receiver.
func (s *Sender) Send(ctx context.Context, to Endpoint, message Message) (Outcome, error) {
	done, err := s.sending.Lock(ctx, to.Origin())
	if err != nil {
		return Outcome{}, err
	}
	defer done()
	attempt, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	request, err := s.newRequest(attempt, to, message)
	if err != nil {
		return Outcome{}, errors.New("the webhook's stored URL or secret is damaged")
	}
	start := time.Now()
	response, err := s.client.Do(request)
	if err != nil {
		return Outcome{Failure: describe(err), Took: time.Since(start)}, ctx.Err()
	}
	defer func() { _ = response.Body.Close() }()
	outcome := s.judge(response)
	outcome.Took = time.Since(start)
	defer time.AfterFunc(drainTimeout, cancel).Stop()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes) // the status has said it all
	return outcome, nil
}

func (s *Sender) newRequest(ctx context.Context, to Endpoint, message Message) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, bytes.NewReader(message.Body))
	if err != nil {
		return nil, err
	}
	now := s.now()
	signature, err := to.sign(message, now)
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "gitshelf/"+version.String())
	request.Header.Set(standardwebhooks.HeaderWebhookID, message.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, err
}

func (s *Sender) judge(response *http.Response) Outcome {
	outcome := Outcome{Status: response.StatusCode}
	if outcome.Status/100 == 2 {
		return outcome
	}
	outcome.Failure = fmt.Sprint("the receiver answered ", outcome.Status)
	if outcome.Status/100 == 3 {
		outcome.Failure += ", and redirects are not followed"
	}
	outcome.RetryAfter = egress.RetryAfter(response.Header, s.now())
	return outcome
}

// describe uses its own words, as Go's quote the URL or what the receiver sent.
func describe(err error) string {
	if proxy, ok := errors.AsType[*egress.ProxyError](err); ok {
		return proxy.Error()
	}
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, gitshelf.ErrRefused):
		return "the receiver's address is not public, and the server's --allow-egress does not cover it"
	case errors.As(err, new(*net.DNSError)):
		return "the receiver's host name did not resolve"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the receiver's certificate is expired, for another name, or from an authority that the server's --ca-file lacks"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the receiver speaks http, and its URL says https"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the receiver refused the connection"
	case timeout != nil && timeout.Timeout():
		return "the receiver did not answer in time"
	}
	return "the connection to the receiver failed, or its answer was not HTTP"
}

const contentType = wire.WebhookType + "; charset=utf-8"

// Message is one event, ready to be signed.
type Message struct {
	ID   string
	Body []byte
}

// NewMessage gives an event the same id and source whenever it is sent.
func NewMessage(project gitshelf.Project, event gitshelf.Event) (Message, error) {
	// With the time, since a restored backup gives out sequence numbers again.
	id := fmt.Sprintf("%s_%d_%d", project.UID, event.Seq, event.Time.UnixMilli())
	body, err := json.Marshal(wire.WebhookEnvelope{
		SpecVersion: "1.0", ID: id, Source: "urn:uuid:" + project.UID, Type: wire.WebhookEventPrefix + string(event.Type),
		Subject: event.Ref, Time: event.Time, DataContentType: "application/json",
		Project: project.Name, ProjectUID: project.UID, Data: event,
	})
	return Message{ID: id, Body: body}, err
}
