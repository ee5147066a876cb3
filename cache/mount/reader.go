package mount

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// The verbs of a Reader.
const (
	// ListSubmodules is answered with the URLs of those that may be read.
	ListSubmodules = "submodules"
	// Read is answered, after the reply, by git's upload-pack, or with the bytes of an Object.
	Read = "read"
)

// ErrUnlisted means that a repository is none that the sandbox may read through the cache.
var ErrUnlisted = errors.New("the cache does not serve it to this sandbox")

// Reader is a socket of one sandbox's own, through which it reads the
// repositories that it does not mount: submodules, and those of its reads.
type Reader struct {
	Socket string
	// Patience is how long to wait for the socket, whose process may be starting.
	Patience time.Duration
}

// Stream is what follows the reply to a Read.
type Stream struct {
	io.Reader
	// Stale is git's error if the repository is served as the cache has it.
	Stale string
	// Submodules are all that the cache now knows of, which include this repository's own.
	Submodules []string
	conn       *os.File
}

// Close hangs up.
func (s *Stream) Close() error { return s.conn.Close() }

// Send passes on all that a client says, and then tells the other end that no more will come.
func (s *Stream) Send(requests io.Reader) {
	_, _ = io.Copy(s.conn, requests) // Reading tells of a failure.
	if raw, err := s.conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_WR) })
	}
}

// Submodules lists those that the cache knows of so far.
func (r Reader) Submodules(ctx context.Context) ([]string, error) {
	stream, err := r.ask(ctx, Request{Verb: ListSubmodules})
	if err != nil {
		return nil, err
	}
	return stream.Submodules, stream.Close()
}

// Repository brings the cache of a repository up to date, and connects to its upload-pack.
func (r Reader) Repository(ctx context.Context, url string) (*Stream, error) {
	return r.ask(ctx, Request{Verb: Read, URL: url})
}

// Object returns the bytes of one of a repository's LFS objects.
func (r Reader) Object(ctx context.Context, url string, object lfspointer.Pointer) (*Stream, error) {
	return r.ask(ctx, Request{Verb: Read, URL: url, Object: &object})
}

func (r Reader) ask(ctx context.Context, request Request) (*Stream, error) {
	conn, err := reach(r.Socket)
	for began := time.Now(); err != nil && time.Since(began) < r.Patience && timing.Sleep(ctx, 50*time.Millisecond) == nil; {
		conn, err = reach(r.Socket)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	answers := bufio.NewReader(conn)
	reply, err := converse(ctx, conn, answers, request)
	switch {
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrUnreachable, err)
	case reply.Unlisted:
		err = ErrUnlisted
	case reply.Error != "":
		err = errors.New(reply.Error)
	default:
		return &Stream{Reader: answers, Stale: reply.Stale, Submodules: reply.Submodules, conn: conn}, nil
	}
	_ = conn.Close()
	return nil, err
}
