package packcache

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/git"
)

// entry is one answer, which may still be growing.
type entry struct {
	key      Key
	estimate int64
	file     *os.File
	owners   git.Owners
	stop     context.CancelFunc
	expiry   *time.Timer
	// readers and withdrawn belong to the cache's mutex.
	readers   int
	withdrawn bool
	// err is set before ended is closed.
	err   error
	ended chan struct{}

	mu       sync.Mutex
	size     int64
	diskFull bool
	grown    chan struct{}
}

func (e *entry) Write(p []byte) (int, error) {
	n, err := e.file.Write(p)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.diskFull = err != nil
	if !e.diskFull {
		e.size += int64(n)
		close(e.grown)
		e.grown = make(chan struct{})
	}
	return n, err
}

func (e *entry) progress() (size int64, grown <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.size, e.grown
}

func (e *entry) length() int64 {
	size, _ := e.progress()
	return size
}

// toCome is the room that is kept for the rest of the answer.
func (e *entry) toCome() int64 {
	if e.hasEnded() {
		return 0
	}
	return max(e.estimate-e.length(), 0)
}

func (e *entry) hasEnded() bool {
	select {
	case <-e.ended:
		return true
	default:
		return false
	}
}

type chunk [128 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func (e *entry) sendTo(ctx context.Context, out io.Writer) error {
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	for sent := int64(0); ; {
		ended := e.hasEnded()
		size, grown := e.progress()
		n, err := io.CopyBuffer(out, io.NewSectionReader(e.file, sent, size-sent), buffer[:])
		switch sent += n; {
		case err != nil:
			return err
		case ended && e.diskFull && sent == 0:
			return ErrBypass
		case ended:
			return e.err
		}
		select {
		case <-grown:
		case <-e.ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
