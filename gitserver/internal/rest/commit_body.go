package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

const (
	// smallBodyBytes is the most that a commit may hold in memory unasked.
	smallBodyBytes = 256 << 10
	// bodyPatience is how long a large body waits for its turn.
	bodyPatience = 30 * time.Second
)

// commitBodies bounds the memory that commits take. A large body goes to disk
// as it arrives and only then waits for room, so a slow sender delays nobody.
type commitBodies struct {
	limit int64
	dir   string
	room  *semaphore.Weighted
}

func newCommitBodies(limit int64, dir string) *commitBodies {
	return &commitBodies{limit: limit, dir: dir, room: semaphore.NewWeighted(limit)}
}

// receive takes in the whole body. The caller may hold it in memory until it
// calls release. length is -1 when the client declared none.
func (c *commitBodies) receive(ctx context.Context, body io.Reader, length int64) (whole io.Reader, release func(), err error) {
	if length > c.limit {
		return nil, nil, c.tooLarge()
	}
	body = io.LimitReader(body, c.limit+1)
	head, err := io.ReadAll(io.LimitReader(body, smallBodyBytes+1))
	switch {
	case err != nil:
		return nil, nil, errBodyCutShort
	case int64(len(head)) > c.limit:
		return nil, nil, c.tooLarge()
	case len(head) <= smallBodyBytes:
		return bytes.NewReader(head), func() {}, nil
	}
	return c.receiveLarge(ctx, io.MultiReader(bytes.NewReader(head), body))
}

func (c *commitBodies) receiveLarge(ctx context.Context, body io.Reader) (io.Reader, func(), error) {
	file, err := os.CreateTemp(c.dir, ".commit-body-*")
	if err != nil {
		return nil, nil, fmt.Errorf("spool commit body: %w", err)
	}
	size, err := c.spool(file, body)
	if err == nil {
		err = c.waitForRoom(ctx, size)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), func() {
		_ = file.Close()
		c.room.Release(size)
	}, nil
}

func (c *commitBodies) spool(file *os.File, body io.Reader) (size int64, err error) {
	// Unlinked, it goes with the descriptor however the server ends.
	if err := os.Remove(file.Name()); err != nil {
		return 0, fmt.Errorf("spool commit body: %w", err)
	}
	size, err = io.Copy(file, body)
	_, diskFailed := errors.AsType[*fs.PathError](err)
	switch {
	case diskFailed:
		return 0, fmt.Errorf("spool commit body: %w", err)
	case err != nil:
		return 0, errBodyCutShort
	case size > c.limit:
		return 0, c.tooLarge()
	}
	return size, nil
}

func (c *commitBodies) waitForRoom(ctx context.Context, size int64) error {
	patience, cancel := context.WithTimeout(ctx, bodyPatience)
	defer cancel()
	if c.room.Acquire(patience, size) == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return refusal.New(gitshelf.ErrUnavailable, "the server is busy with other large commits").
		Fix("try again in a few seconds, or push with git")
}

func (c *commitBodies) tooLarge() error {
	return refusal.New(gitshelf.ErrTooLarge, "the commit's body is over %s", humanize.IBytes(uint64(c.limit))).
		Fix("split it into several commits, or push with git; an operator can raise --max-commit-body")
}
