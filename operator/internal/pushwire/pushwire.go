// Package pushwire carries one push between the executor and the publisher's
// container, over the stdin and stdout of an exec. The publisher listens on
// nothing, and reaches the agent's container only by asking the executor.
//
// Both sides write gob values. The executor sends an Ask, and then answers each
// of the publisher's calls with any number of chunks and one that is the last.
package pushwire

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
)

// Ask is all that the executor may choose.
type Ask struct {
	Workspace, Slot, Message string
	Force                    bool
	AllowSecrets             []string
	// MovedTo is the slot's URL in the config, if that has changed. It gets a
	// credential only from one of the publisher's Secrets whose match covers it.
	MovedTo string
	// Record is the last Done's, for a publisher that has lost its own.
	Record []byte
}

// Done is the end of a push that worked.
type Done struct {
	Result publish.Result
	Record []byte
}

// call has one field set.
type call struct {
	Export *export.Request
	Note   *export.Receipt
	Done   *sandbox.Reply[Done]
}

type chunk struct {
	Data []byte
	// Last is set on the end of an answer, with the call's failure if it had one.
	Last    bool
	Outcome sandbox.Reply[bool]
}

// Drive is the executor's side. Once the exec has ended, the caller makes its
// writes fail and its reads end.
func Drive(ctx context.Context, toPublisher io.Writer, fromPublisher io.Reader, ask Ask, from publish.Sandbox) (Done, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	calls := make(chan call, 1)
	defer close(calls)
	// Apart from the reading, since the publisher may give up in mid-stream.
	go answer(ctx, gob.NewEncoder(toPublisher), ask, calls, from)
	for in := gob.NewDecoder(fromPublisher); ; {
		var next call
		if err := in.Decode(&next); err != nil {
			return Done{}, fmt.Errorf("hear from the publisher: %w", err)
		}
		if next.Done != nil {
			return next.Done.Result, next.Done.Err()
		}
		calls <- next
	}
}

// answer ignores its writes' errors, as Drive learns why from what it reads.
func answer(ctx context.Context, out *gob.Encoder, ask Ask, calls <-chan call, from publish.Sandbox) {
	_ = out.Encode(ask)
	for next := range calls {
		failure := refusal.Failure("the publisher asked for something unknown").
			Fix("use the gitshelf release that the cluster runs")
		switch {
		case next.Export != nil:
			failure = from.Export(ctx, *next.Export, chunker{out})
		case next.Note != nil:
			failure = from.Note(ctx, *next.Note)
		}
		_ = out.Encode(chunk{Last: true, Outcome: sandbox.NewReply(true, failure)})
	}
}

type chunker struct{ out *gob.Encoder }

func (c chunker) Write(p []byte) (int, error) { return len(p), c.out.Encode(chunk{Data: p}) }

// Serve is the publisher's side. The push's context ends when the executor goes.
func Serve(ctx context.Context, stdin io.Reader, stdout io.Writer, push func(context.Context, Ask, publish.Sandbox) (Done, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in := gob.NewDecoder(stdin)
	var ask Ask
	if err := in.Decode(&ask); err != nil {
		return refusal.Failure("read the request: %w", err).Fix("publish a slot with: gitshelf workspace push")
	}
	executor := &remote{out: gob.NewEncoder(stdout), chunks: make(chan chunk)}
	go func() {
		defer cancel()
		for next := (chunk{}); in.Decode(&next) == nil; next = (chunk{}) {
			select {
			case executor.chunks <- next:
			case <-ctx.Done():
				return
			}
		}
	}()
	reply := sandbox.NewReply(push(ctx, ask, executor))
	return executor.out.Encode(call{Done: &reply})
}

// remote is the agent's container, by way of the executor.
type remote struct {
	out    *gob.Encoder
	chunks chan chunk
}

func (r *remote) Export(ctx context.Context, request export.Request, stream io.Writer) error {
	if err := r.out.Encode(call{Export: &request}); err != nil {
		return err
	}
	return r.receive(ctx, stream)
}

func (r *remote) Note(ctx context.Context, receipt export.Receipt) error {
	if err := r.out.Encode(call{Note: &receipt}); err != nil {
		return err
	}
	return r.receive(ctx, io.Discard)
}

func (r *remote) receive(ctx context.Context, w io.Writer) error {
	for {
		select {
		case next := <-r.chunks:
			if next.Last {
				return next.Outcome.Err()
			}
			if _, err := w.Write(next.Data); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
