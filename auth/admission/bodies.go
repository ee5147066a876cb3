package admission

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	// smallBodyBytes is the most that a request may hold in memory unasked.
	smallBodyBytes = 256 << 10
	// bodyPatience is how long a large body waits for room.
	bodyPatience = 30 * time.Second
)

// ErrBodyCutShort refuses a request whose body did not all arrive.
var ErrBodyCutShort = refusal.Invalid("the request body stalled or was cut short").
	Fix("send the request again")

// Bodies bounds the memory that one kind of request body takes. A large body
// goes to disk as it arrives and only then waits for room, so a slow sender
// delays nobody.
type Bodies struct {
	limit    int64
	dir      string
	tooLarge error
	room     *semaphore.Weighted
}

// NewBodies applies limit to each body, and to the sum of the large ones. They
// wait in dir, or in $TMPDIR if that is empty.
func NewBodies(limit int64, dir string, tooLarge error) *Bodies {
	return &Bodies{limit: limit, dir: dir, tooLarge: tooLarge, room: semaphore.NewWeighted(limit)}
}

// Receive takes in the whole body. The caller may hold it in memory until it
// calls release. length is -1 when the client declared none.
func (b *Bodies) Receive(ctx context.Context, body io.Reader, length int64) (whole io.Reader, release func(), err error) {
	if length > b.limit {
		return nil, nil, b.tooLarge
	}
	body = io.LimitReader(body, b.limit+1)
	head, err := io.ReadAll(io.LimitReader(body, smallBodyBytes+1))
	switch {
	case err != nil:
		return nil, nil, ErrBodyCutShort
	case int64(len(head)) > b.limit:
		return nil, nil, b.tooLarge
	case len(head) <= smallBodyBytes:
		return bytes.NewReader(head), func() {}, nil
	}
	return b.receiveLarge(ctx, io.MultiReader(bytes.NewReader(head), body))
}

func (b *Bodies) receiveLarge(ctx context.Context, body io.Reader) (io.Reader, func(), error) {
	file, err := os.CreateTemp(b.dir, ".request-body-*")
	if err != nil {
		return nil, nil, fmt.Errorf("spool a request's body: %w", err)
	}
	size, err := b.spool(file, body)
	if err == nil {
		err = b.waitForRoom(ctx, size)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), func() {
		_ = file.Close()
		b.room.Release(size)
	}, nil
}

func (b *Bodies) spool(file *os.File, body io.Reader) (size int64, err error) {
	// Unlinked, it goes with the descriptor however the server ends.
	if err := os.Remove(file.Name()); err != nil {
		return 0, fmt.Errorf("spool a request's body: %w", err)
	}
	size, err = io.Copy(file, body)
	_, diskFailed := errors.AsType[*fs.PathError](err)
	switch {
	case diskFailed:
		return 0, fmt.Errorf("spool a request's body: %w", err)
	case err != nil:
		return 0, ErrBodyCutShort
	case size > b.limit:
		return 0, b.tooLarge
	}
	return size, nil
}

func (b *Bodies) waitForRoom(ctx context.Context, size int64) error {
	patience, cancel := context.WithTimeout(ctx, bodyPatience)
	defer cancel()
	if b.room.Acquire(patience, size) == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return refusal.New(gitshelf.ErrUnavailable, "the server is busy with other large commits").
		Fix("try again in a few seconds, or push with git")
}
