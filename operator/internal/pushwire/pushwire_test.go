package pushwire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
)

// endless is a sandbox whose stream ends only when its reader has gone.
type endless struct{}

func (endless) Export(_ context.Context, request export.Request, stream io.Writer) (err error) {
	for err == nil {
		_, err = io.WriteString(stream, request.Slot)
	}
	return err
}

func (endless) Note(context.Context, export.Receipt) error {
	return &gitshelf.Error{Code: gitshelf.ErrConflict, Message: "no", Fix: "do this"}
}

func exchange(t *testing.T, push func(context.Context, Ask, publish.Sandbox) (Done, error)) (Done, error) {
	stdin, toPublisher := io.Pipe()
	fromPublisher, stdout := io.Pipe()
	defer func() { _ = toPublisher.Close() }()
	go func() {
		err := Serve(t.Context(), stdin, stdout, push)
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	return Drive(t.Context(), toPublisher, fromPublisher, Ask{Slot: "app"}, endless{})
}

// full takes so many bytes, and then fails.
type full struct {
	bytes.Buffer
	room int
}

func (f *full) Write(p []byte) (int, error) {
	if f.Len() >= f.room {
		return 0, &gitshelf.Error{Code: gitshelf.ErrTooLarge, Message: f.String(), Fix: "send less"}
	}
	return f.Buffer.Write(p)
}

func TestDrive_hearsARefusalInMidStream(t *testing.T) {
	_, err := exchange(t, func(ctx context.Context, ask Ask, from publish.Sandbox) (Done, error) {
		return Done{}, from.Export(ctx, export.Request{Slot: ask.Slot}, &full{room: 6})
	})
	if !errors.Is(err, gitshelf.ErrTooLarge) || err.Error() != "appapp\nfix: send less" {
		t.Errorf("got %v", err)
	}
}

func TestDrive_carriesTheSandboxsRefusalAndTheResult(t *testing.T) {
	done, err := exchange(t, func(ctx context.Context, _ Ask, from publish.Sandbox) (Done, error) {
		return Done{Result: publish.Result{Notes: []string{from.Note(ctx, export.Receipt{Slot: "app"}).Error()}}}, nil
	})
	if err != nil || len(done.Result.Notes) != 1 || done.Result.Notes[0] != "no\nfix: do this" {
		t.Errorf("got %+v, %v", done, err)
	}
}
