package mount

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/cache/mailbox"
	"github.com/gitshelf/gitshelf/internal/base/socketpath"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// Refresh is the one verb of a mount's socket.
const Refresh = "refresh"

// SocketSuffix ends the name of a socket that is listening.
const SocketSuffix = ".sock"

// patience is how long a keeper may be silent. It sends blank lines as it works.
const patience = 30 * time.Second

// ErrUnreachable means that no keeper answered.
var ErrUnreachable = errors.New("the cache's socket cannot be reached")

// Request is one line of JSON.
type Request struct {
	Verb string `json:"verb"`
	// Object narrows the refresh to one LFS object, which a file of the
	// repository must point to.
	Object *lfspointer.Pointer `json:"object,omitempty"`
	// Change narrows it to one ChangeRef.
	Change string `json:"change,omitempty"`
	// URL is the repository to Read.
	URL string `json:"url,omitempty"`
}

// Reply comes once the work is done.
type Reply struct {
	// Error is "" after a success.
	Error string `json:"error,omitempty"`

	// The others are for a Reader.
	Unlisted   bool     `json:"unlisted,omitempty"`
	Stale      string   `json:"stale,omitempty"`
	Submodules []string `json:"submodules,omitempty"`
}

// SocketDir holds a socket for each keeper, named so that the newest sorts last.
func (m Mount) SocketDir() string { return m.Path("keepers") }

// Sockets lists them, the newest first. A keeper that was killed leaves its own.
func (m Mount) Sockets() (paths []string) {
	entries, _ := os.ReadDir(m.SocketDir())
	for _, entry := range slices.Backward(entries) {
		if strings.HasSuffix(entry.Name(), SocketSuffix) {
			paths = append(paths, filepath.Join(m.SocketDir(), entry.Name()))
		}
	}
	return paths
}

// Ask puts a request to the newest keeper that answers. The error is git's, or
// ErrUnreachable.
func (m Mount) Ask(ctx context.Context, request Request) error {
	failure := errors.New("no process keeps it")
	for _, socket := range m.Sockets() {
		reply, err := ask(ctx, socket, request)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			failure = err
		case reply.Error != "":
			return errors.New(reply.Error)
		default:
			return nil
		}
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, failure)
}

func ask(ctx context.Context, socket string, request Request) (reply Reply, err error) {
	conn, err := reach(socket)
	if err != nil {
		return reply, err
	}
	defer func() { _ = conn.Close() }()
	return converse(ctx, conn, bufio.NewReader(conn), request)
}

// converse reads no further than the reply's line.
func converse(ctx context.Context, conn *os.File, answers *bufio.Reader, request Request) (reply Reply, _ error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return reply, err
	}
	for {
		if err := conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
			return reply, err
		}
		line, err := answers.ReadBytes('\n')
		if err != nil {
			return reply, err
		}
		if len(line) > 1 {
			return reply, errors.Join(json.Unmarshal(line, &reply), conn.SetReadDeadline(time.Time{}))
		}
	}
}

// reach goes through the pod's mailbox if a socket is there but cannot be connected to.
func reach(socket string) (*os.File, error) {
	conn, err := Dial(socket)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return conn, err
	}
	if conn, failure := mailbox.Call(mailbox.Dir, socket); failure == nil {
		return conn, nil
	}
	return nil, err
}

// Dial connects to a socket, however long its path.
func Dial(socket string) (*os.File, error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	if err = syscall.SetNonblock(fd, true); err == nil {
		err = socketpath.Shorten(socket, func(short string) error { return syscall.Connect(fd, &syscall.SockaddrUnix{Name: short}) })
	}
	if err != nil {
		_ = syscall.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}
