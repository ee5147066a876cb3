package channel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
)

const (
	// maxCalls bounds what one sandbox can make its publisher do at once. More wait their turn.
	maxCalls = 4
	// peerPatience is the time that a sandbox has to send its request, and to take each frame.
	peerPatience = time.Minute
	acceptPause  = 50 * time.Millisecond
)

// Handler answers one verb.
type Handler struct {
	verb   string
	answer func(context.Context, *Call, json.RawMessage) (json.RawMessage, error)
}

// Handle makes the verb's Handler. Its context ends when the sandbox hangs up.
func (v Verb[Args, Result]) Handle(answer func(context.Context, *Call, Args) (Result, error)) Handler {
	return Handler{verb: v.Name, answer: func(ctx context.Context, call *Call, text json.RawMessage) (json.RawMessage, error) {
		var args Args
		if err := json.Unmarshal(text, &args); err != nil {
			return nil, malformed(err)
		}
		result, err := answer(ctx, call, args)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}}
}

func malformed(cause error) error {
	return refusal.Invalid("the publisher cannot read the request: %v", cause).Fix("ask with the sandbox's own gitshelf-sandbox")
}

// Call is a request that is being answered. Nothing that comes through it is trusted.
type Call struct {
	Slot string
	// Progress reaches the caller's.
	Progress io.Writer

	link   *link
	frames chan frame
}

// Receive asks the caller's Supply for a stream, and copies it to w.
func (c *Call) Receive(ctx context.Context, want json.RawMessage, w io.Writer) error {
	if err := c.link.send(wantFrame, want); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case next := <-c.frames:
			if next.kind != dataFrame {
				var end sandbox.Reply[bool]
				if err := json.Unmarshal(next.data, &end); err != nil {
					return malformed(err)
				}
				return end.Err()
			}
			if _, err := w.Write(next.data); err != nil {
				return err
			}
		}
	}
}

// Server is the publisher's end.
type Server struct {
	listener *os.File
	handlers []Handler
}

// Listen replaces the socket at path.
func Listen(path string, handlers ...Handler) (*Server, error) {
	listener, err := socket.ListenUnix(path)
	if err != nil {
		return nil, fmt.Errorf("listen for the sandbox's requests: %w", err)
	}
	return &Server{listener: listener, handlers: handlers}, nil
}

// Serve answers until ctx ends, and returns once every handler has.
func (s *Server) Serve(ctx context.Context) {
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })
	var workers sync.WaitGroup
	for range maxCalls {
		workers.Go(func() {
			for ctx.Err() == nil {
				if conn, err := socket.Accept(s.listener); err == nil {
					s.serve(ctx, conn)
				} else {
					_ = timing.Sleep(ctx, acceptPause) // out of descriptors, or closed
				}
			}
		})
	}
	workers.Wait()
}

func (s *Server) serve(ctx context.Context, conn *os.File) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	l := &link{conn: impatient{conn, cancel}}
	_ = conn.SetReadDeadline(time.Now().Add(peerPatience))
	first, err := l.receive()
	_ = conn.SetReadDeadline(time.Time{})
	var r request
	switch {
	case err != nil:
	case first.kind != requestFrame:
		err = errors.New("it is no request")
	default:
		err = json.Unmarshal(first.data, &r)
	}
	if err != nil {
		_ = sendJSON(l, replyFrame, sandbox.NewReply[json.RawMessage](nil, malformed(err)))
		return
	}
	call := &Call{Slot: r.Slot, Progress: stream{l, progressFrame}, link: l, frames: make(chan frame)}
	go func() {
		defer cancel()
		for next, err := l.receive(); err == nil; next, err = l.receive() {
			select {
			case call.frames <- next:
			case <-ctx.Done():
				return
			}
		}
	}()
	if err := sendJSON(l, replyFrame, sandbox.NewReply(s.answer(ctx, call, r))); err != nil {
		_ = sendJSON(l, replyFrame, sandbox.NewReply[json.RawMessage](nil, err)) // The result was too large, or the sandbox has gone.
	}
}

func (s *Server) answer(ctx context.Context, call *Call, r request) (json.RawMessage, error) {
	at := slices.IndexFunc(s.handlers, func(h Handler) bool { return h.verb == r.Verb })
	if at < 0 {
		return nil, refusal.Invalid("the publisher does not know the request %.40q", r.Verb).
			Fix("from outside, suspend and resume the sandbox, so that it and its publisher are of one release")
	}
	return s.handlers[at].answer(ctx, call, r.Args)
}

// impatient hangs up on a sandbox that stops reading, which could otherwise hold a slot's lock for ever.
type impatient struct {
	*os.File
	hangUp func()
}

func (i impatient) Write(p []byte) (int, error) {
	_ = i.SetWriteDeadline(time.Now().Add(peerPatience))
	n, err := i.File.Write(p)
	if err != nil {
		i.hangUp()
	}
	return n, err
}
