package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/socketpath"
)

const (
	maxRequest     = 4 << 10
	maxConnections = 128
	// pulse is the time between signs of life, and that which a peer has to speak or read.
	pulse = 5 * time.Second
)

// Answer is a reply, and what follows it.
type Answer struct {
	mount.Reply
	// Then may be nil. It is called even if the peer has gone, so it can release what it holds.
	Then func(requests io.Reader, answers io.Writer)
}

// Handler answers a request. Its error goes into the reply.
type Handler func(context.Context, mount.Request) (Answer, error)

// Listener is a socket that any user may connect to. The folders above it keep others out.
type Listener struct{ unix *net.UnixListener }

// ListenAt replaces the socket at path, once the new one listens.
func ListenAt(path string) (Listener, error) {
	var l Listener
	staged := strings.TrimSuffix(path, mount.SocketSuffix)
	_ = os.Remove(staged) // A process that was killed may have left it.
	err := socketpath.Shorten(staged, func(short string) (err error) {
		l.unix, err = net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
		return err
	})
	if err != nil {
		return l, fmt.Errorf("listen at %q: %w", path, err)
	}
	l.unix.SetUnlinkOnClose(false)
	if err = os.Chmod(staged, 0o666); err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		return l, errors.Join(err, l.unix.Close(), os.Remove(staged))
	}
	return l, nil
}

// Serve answers until ctx ends.
func (l Listener) Serve(ctx context.Context, handle Handler) {
	var answering sync.WaitGroup
	defer answering.Wait()
	context.AfterFunc(ctx, func() { _ = l.unix.Close() })

	places := make(chan struct{}, maxConnections)
	for ctx.Err() == nil {
		conn, err := l.unix.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // stopping, or out of descriptors for now
			continue
		}
		places <- struct{}{}
		answering.Go(func() {
			defer func() { _ = conn.Close(); <-places }()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			respond(ctx, conn, handle)
		})
	}
}

func respond(ctx context.Context, conn net.Conn, handle Handler) {
	var request mount.Request
	var answer Answer
	requests := bufio.NewReaderSize(conn, maxRequest)
	_ = conn.SetReadDeadline(time.Now().Add(pulse))
	line, _ := requests.ReadSlice('\n')
	err := json.Unmarshal(line, &request)
	if err != nil || request.Object != nil && !request.Object.Valid() {
		request = mount.Request{} // The handler says what it does answer.
	}
	pulsing(conn, func() { answer, err = handle(ctx, request) })
	if err != nil {
		answer.Error = strings.TrimSpace(err.Error())
	}
	if ctx.Err() == nil { // Otherwise the sandbox goes on to the next keeper.
		_ = conn.SetWriteDeadline(time.Now().Add(pulse))
		_ = json.NewEncoder(conn).Encode(answer.Reply)
	}
	if answer.Then != nil {
		_ = conn.SetDeadline(time.Time{})
		answer.Then(requests, conn)
	}
}

// pulsing does the work whether or not the peer stays, since others may share it.
func pulsing(conn net.Conn, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return
		case <-time.After(pulse):
			_ = conn.SetWriteDeadline(time.Now().Add(pulse))
			_, _ = io.WriteString(conn, "\n")
		}
	}
}
