// Package channel carries a sandbox's requests to its publisher, over a socket in
// a folder that the sandbox has read-only. One connection is one request.
//
// A request is a verb, a slot's name and the verb's arguments. It cannot name a
// URL, a branch or a credential: the publisher has those from whoever started it.
// Whatever reaches the socket speaks for the sandbox, so there is no secret to steal.
package channel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
)

const (
	// dialPatience covers a publisher's container that starts after the agent's, and a change of keepers.
	dialPatience = 15 * time.Second
	dialInterval = 100 * time.Millisecond
)

// Verb is one thing that a sandbox may ask for. Its arguments and result travel as JSON.
type Verb[Args, Result any] struct{ Name string }

type request struct {
	Verb string          `json:"verb"`
	Slot string          `json:"slot"`
	Args json.RawMessage `json:"args"`
}

// Caller is the sandbox's side of a request.
type Caller struct {
	// Socket is the spec's Publisher.
	Socket string
	Slot   string
	// Progress may be nil.
	Progress io.Writer
	// Supply writes what the publisher wants with Call.Receive. It is nil for a verb that sends no stream.
	Supply func(ctx context.Context, want json.RawMessage, w io.Writer) error
}

// Ask waits for the publisher's answer. A refusal keeps its code and fix.
func (v Verb[Args, Result]) Ask(ctx context.Context, from Caller, args Args) (none Result, _ error) {
	text, err := json.Marshal(args)
	if err != nil {
		return none, err
	}
	conn, err := dial(ctx, from.Socket)
	if err != nil {
		return none, cmp.Or(ctx.Err(), unreachable(err))
	}
	if text, err = from.converse(ctx, conn, request{Verb: v.Name, Slot: from.Slot, Args: text}); err != nil {
		return none, cmp.Or(ctx.Err(), err)
	}
	var reply sandbox.Reply[Result]
	if err := json.Unmarshal(text, &reply); err != nil {
		return none, fmt.Errorf("read the publisher's answer: %w", err)
	}
	return reply.Result, reply.Err()
}

func dial(ctx context.Context, path string) (*os.File, error) {
	if path == "" {
		return nil, errors.New("the sandbox was started without one")
	}
	for began := time.Now(); ; {
		conn, err := socket.DialUnix(path)
		if err == nil || time.Since(began) > dialPatience || timing.Sleep(ctx, dialInterval) != nil {
			return conn, err
		}
	}
}

func unreachable(cause error) error {
	return refusal.New(gitshelf.ErrUnavailable, "the sandbox's publisher does not answer: %v", cause).
		Fix("try again; if it stays away, gitshelf workspace resume starts it again, from outside the sandbox")
}

// converse returns the reply's text, and closes conn.
func (c Caller) converse(ctx context.Context, conn *os.File, r request) ([]byte, error) {
	var supplies sync.WaitGroup
	defer supplies.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	l := &link{conn: conn}
	if err := sendJSON(l, requestFrame, r); err != nil {
		return nil, fmt.Errorf("send the request: %w", err)
	}
	for {
		switch next, err := l.receive(); {
		case err != nil:
			return nil, unreachable(err)
		case next.kind == replyFrame:
			return next.data, nil
		case next.kind == progressFrame:
			_, _ = cmp.Or(c.Progress, io.Discard).Write(next.data)
		case next.kind == wantFrame && c.Supply != nil:
			// Apart from the reading, since the publisher may refuse in mid-stream.
			supplies.Go(func() {
				failure := c.Supply(ctx, next.data, stream{l, dataFrame})
				_ = sendJSON(l, endFrame, sandbox.NewReply(true, failure)) // The reading learns why.
			})
		default:
			return nil, fmt.Errorf("the publisher sent a frame of the kind %q", next.kind)
		}
	}
}
