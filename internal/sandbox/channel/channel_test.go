package channel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

var count = Verb[string, int]{Name: "count"}

func serve(t *testing.T, answer func(context.Context, *Call, string) (int, error)) Caller {
	t.Parallel()
	caller := Caller{Socket: filepath.Join(t.TempDir(), "socket"), Slot: "app"}
	server := expect.Must(Listen(caller.Socket, count.Handle(answer)))
	served := make(chan struct{})
	go func() { server.Serve(t.Context()); close(served) }()
	t.Cleanup(func() { <-served })
	return caller
}

func TestAsk_carriesAStreamAndProgress(t *testing.T) {
	caller := serve(t, func(ctx context.Context, call *Call, word string) (int, error) {
		_, _ = io.WriteString(call.Progress, word+" "+call.Slot)
		var received bytes.Buffer
		err := call.Receive(ctx, json.RawMessage(`"x"`), &received)
		return bytes.Count(received.Bytes(), []byte(`"x"`)), err
	})
	var progress strings.Builder
	caller.Progress = &progress
	caller.Supply = func(_ context.Context, want json.RawMessage, w io.Writer) error {
		_, err := w.Write(bytes.Repeat(want, maxChunkBytes))
		return err
	}
	expect.Equal(t, "the count", expect.Must(count.Ask(t.Context(), caller, "counting")), maxChunkBytes)
	expect.Equal(t, "the progress", progress.String(), "counting app")

	caller.Supply = func(context.Context, json.RawMessage, io.Writer) error {
		return refusal.Invalid("no stream").Fix("mend it")
	}
	_, err := count.Ask(t.Context(), caller, "")
	expect.Refused(t, err, gitshelf.ErrInvalid, "no stream")
}

type full struct{}

func (full) Write([]byte) (int, error) { return 0, errors.New("full") }

func TestAsk_hearsARefusalInMidStream(t *testing.T) {
	caller := serve(t, func(ctx context.Context, call *Call, _ string) (int, error) {
		return 0, refusal.New(gitshelf.ErrTooLarge, "%v", call.Receive(ctx, nil, full{})).Fix("send less")
	})
	caller.Supply = func(_ context.Context, _ json.RawMessage, w io.Writer) (err error) {
		for chunk := make([]byte, maxChunkBytes); err == nil; {
			_, err = w.Write(chunk)
		}
		return err
	}
	for range 50 {
		_, err := count.Ask(t.Context(), caller, "")
		expect.Refused(t, err, gitshelf.ErrTooLarge, "full")
	}
}

func TestServe_endsTheWorkOfACallerThatLeft(t *testing.T) {
	asking, leave := context.WithCancel(t.Context())
	ended := make(chan struct{})
	caller := serve(t, func(ctx context.Context, _ *Call, _ string) (int, error) {
		leave()
		<-ctx.Done()
		close(ended)
		return 0, ctx.Err()
	})
	if _, err := count.Ask(asking, caller, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-ended
}

func TestServe_refusesWhatItCannotRead(t *testing.T) {
	caller := serve(t, func(context.Context, *Call, string) (int, error) { return 1, nil })
	_, err := Verb[string, int]{Name: "merge"}.Ask(t.Context(), caller, "")
	expect.Refused(t, err, gitshelf.ErrInvalid, `does not know the request "merge"`)
	_, err = Verb[int, int]{Name: "count"}.Ask(t.Context(), caller, 7)
	expect.Refused(t, err, gitshelf.ErrInvalid, "cannot read the request")

	for sent, want := range map[string]string{"Q\xff\xff\xff\xff": "over the limit", "D\x00\x00\x00\x00": "no request"} {
		conn := expect.Must(socket.DialUnix(caller.Socket))
		expect.Must(io.WriteString(conn, sent))
		expect.Contains(t, string(expect.Must((&link{conn: conn}).receive()).data), want)
		_ = conn.Close()
	}
	expect.Equal(t, "a good request afterwards", expect.Must(count.Ask(t.Context(), caller, "")), 1)
}
