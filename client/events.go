package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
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
		w := watch{client: c, project: project, query: q, yield: yield}
		if err := w.run(ctx); err != nil {
			yield(gitshelf.Event{}, err)
		}
	}
}

// watch is one pass over a project's events, across any number of connections.
type watch struct {
	client  *Client
	project string
	query   gitshelf.EventQuery // After, UID and Epoch advance with each event
	yield   func(gitshelf.Event, error) bool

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

	r := eventsRequest(w.project, w.query)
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
	if w.query.Epoch == 0 {
		// So that a restore is noticed even if it comes before the first event.
		w.query.Epoch, _ = strconv.ParseInt(response.Header.Get(wire.EpochHeader), 10, 64)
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
		if message.kind != "" && message.kind != "message" {
			continue
		}
		var event gitshelf.Event
		if json.Unmarshal(message.data, &event) != nil {
			return w.garbled()
		}
		if event.Seq <= w.query.After {
			continue
		}
		w.query.After, w.query.UID, w.query.Epoch = event.Seq, event.UID, event.Epoch
		w.failures = 0
		if !w.yield(event, nil) {
			return nil
		}
	}
	return w.client.connectionFailure(ctx.Err())
}

func (w *watch) garbled() error {
	return refusal.New(gitshelf.ErrInternal, "%s sent a garbled event after number %d", w.client.url, w.query.After).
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
