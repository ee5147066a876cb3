package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const eventStreamType = "text/event-stream"

// Events returns one page of events.
func (c *Client) Events(ctx context.Context, project string, q gitshelf.EventQuery) (gitshelf.EventPage, error) {
	return call[gitshelf.EventPage](ctx, c, eventsRequest(project, q))
}

func eventsRequest(project string, q gitshelf.EventQuery) request {
	return to(routes.ListEvents, project).where(query{
		"after": number(q.After), "uid": q.UID, "epoch": number(q.Epoch),
		"limit": number(q.Limit), "type": string(q.Type), "demand": q.Demand,
	})
}

// WatchEvents yields every event after the given sequence number, in order,
// and then each new one. Once it has reached the server it outlasts any
// outage, resuming without loss or repeat. It ends by yielding an error: ctx's,
// or the refusal that stopped it, which is [gitshelf.ErrConflict] if the journal
// has lost the last event, as after a restore.
func (c *Client) WatchEvents(ctx context.Context, project string, after int64) iter.Seq2[gitshelf.Event, error] {
	return c.WatchMatchingEvents(ctx, project, gitshelf.EventQuery{After: after})
}

// WatchMatchingEvents is [Client.WatchEvents] for the events that q selects.
// It ignores q.Limit.
func (c *Client) WatchMatchingEvents(ctx context.Context, project string, q gitshelf.EventQuery) iter.Seq2[gitshelf.Event, error] {
	q.Limit = 0
	return func(yield func(gitshelf.Event, error) bool) {
		q := q // After, UID and Epoch advance with each event.
		w := watch{client: c, request: func() request { return eventsRequest(project, q) }}
		w.opened = func(header http.Header) {
			if q.Epoch == 0 {
				// So that a restore is noticed even if it comes before the first event.
				q.Epoch, _ = strconv.ParseInt(header.Get(wire.EpochHeader), 10, 64)
			}
		}
		w.place = func() int64 { return q.After }
		w.take = func(m message) (more bool, _ error) {
			var event gitshelf.Event
			switch {
			case !m.isPlain():
				return true, nil
			case json.Unmarshal(m.data, &event) != nil:
				return false, w.garbled()
			case event.Seq <= q.After:
				return true, nil
			}
			q.After, q.UID, q.Epoch, w.failures = event.Seq, event.UID, event.Epoch, 0
			return yield(event, nil), nil
		}
		if err := w.run(ctx); err != nil {
			yield(gitshelf.Event{}, err)
		}
	}
}

// watch is one pass over a live stream, across any number of connections.
type watch struct {
	client *Client
	// request asks for what follows place, the number of the last message taken.
	request func() request
	place   func() int64
	// opened may be nil.
	opened func(http.Header)
	take   func(message) (more bool, _ error)

	reached  bool // the server has accepted this watch at least once
	failures int  // since the stream last worked
}

// run returns nil when the consumer stops.
func (w *watch) run(ctx context.Context) error {
	for {
		err := w.connect(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failed, ok := errors.AsType[*failure](err)
		if !ok {
			return err
		}
		w.failures++
		if resumable := w.reached && failed.transient; !resumable && !failed.worthRetrying(w.failures) {
			return failed.refusal
		}
		if err := failed.wait(ctx, w.failures); err != nil {
			return err
		}
	}
}

// connect reads one stream to its end.
func (w *watch) connect(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(maxSilence, cancel)
	defer silence.Stop()

	r := w.request()
	r.header.Set("Accept", eventStreamType)
	token, _ := w.client.token(ctx) // send reports the error
	response, err := w.client.send(ctx, r)
	if err != nil {
		return err
	}
	defer closeBody(response)
	if mediaType(response) != eventStreamType {
		return w.client.foreignAnswer(response)
	}
	w.reached = true
	if w.opened != nil {
		w.opened(response.Header)
	}
	err = w.deliver(ctx, newStream(response.Body, silence))
	if failed, ok := errors.AsType[*failure](err); ok && errors.Is(err, gitshelf.ErrUnauthenticated) {
		// The stream outlived its token; there may be a newer one.
		current, err := w.client.token(ctx)
		failed.transient = err == nil && current != token
	}
	return err
}

func (w *watch) deliver(ctx context.Context, messages *stream) error {
	for ctx.Err() == nil {
		message, err := messages.next()
		if err != nil {
			return w.client.connectionFailure(err)
		}
		if message.kind == "error" {
			if problem, ok := parseProblem(message.data); ok {
				return refused(problem)
			}
			return w.garbled()
		}
		if more, err := w.take(message); !more {
			return err
		}
	}
	return w.client.connectionFailure(ctx.Err())
}

func (w *watch) garbled() error {
	return refusal.New(gitshelf.ErrInternal, "%s sent a garbled event after number %d", w.client.url, w.place()).
		Fix("make any proxy in front of the server pass %s through unchanged", eventStreamType)
}

// maxSilence is several of the server's heartbeats. A stream that is quiet for
// longer has lost its connection without being told.
const maxSilence = 90 * time.Second

// message is one server-sent event.
type message struct {
	kind string
	data []byte
}

func (m message) isPlain() bool { return m.kind == "" || m.kind == "message" }

// stream reads server-sent events of any size.
type stream struct {
	lines *bufio.Reader
}

// newStream runs the silence timer only while it waits for the server, so a
// slow consumer does not trip it.
func newStream(body io.Reader, silence *time.Timer) *stream {
	return &stream{lines: bufio.NewReader(timedReader{body, silence})}
}

// next drops a message that the connection's end cut short.
func (s *stream) next() (message, error) {
	var m message
	for {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return message{}, err
		}
		line = bytes.TrimRight(line, "\r\n")
		if len(line) == 0 {
			if m.data != nil {
				return m, nil
			}
			m = message{}
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			m.kind = string(value)
		case "data":
			m.data = append(append(m.data, value...), '\n')
		}
	}
}

type timedReader struct {
	io.Reader
	timer *time.Timer
}

func (r timedReader) Read(p []byte) (int, error) {
	r.timer.Reset(maxSilence)
	defer r.timer.Stop()
	return r.Reader.Read(p)
}
