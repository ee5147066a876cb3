// Package mailbox carries a connection through a shared folder. It is for a pod whose
// runtime, such as gVisor or Kata, shares the node's files but not its sockets.
//
// Each direction of a call is a row of numbered files, which the reader deletes. An empty
// one ends it. The caller's first file names the socket that it wants. The pod can put
// anything in the folder, so no link is followed, and no name or size is believed.
package mailbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
)

// Dir is where a pod has its mailbox.
const Dir = "/var/run/gitshelf-mailbox"

const (
	chunkBytes = 64 << 10
	// window is how many chunks may wait in each direction, which bounds the folder's size.
	window       = 4
	pollInterval = 5 * time.Millisecond
	// pickupPatience is how long a call waits to be answered, and stallPatience how long it may carry nothing.
	pickupPatience = 3 * time.Second
	stallPatience  = 2 * time.Minute
	// lingering is the time that a caller has to read the last chunks.
	lingering = 30 * time.Second

	up, down = "up", "down"
)

var firstChunk = regexp.MustCompile(`^([A-Z2-7]{26})\.` + up + `\.0$`)

// Conn is the other end of a call.
type Conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// call is one side of one.
type call struct {
	dir, id string
	// movedAt is when a chunk last went either way, in Unix nanoseconds.
	movedAt atomic.Int64
}

func newCall(dir, id string) *call {
	c := &call{dir: dir, id: id}
	c.moved()
	return c
}

func (c *call) moved() { c.movedAt.Store(time.Now().UnixNano()) }

func (c *call) chunk(direction string, number int) string {
	return filepath.Join(c.dir, fmt.Sprintf("%s.%s.%d", c.id, direction, number))
}

// await polls until the file is there, or until it has gone.
func (c *call) await(ctx context.Context, file string, there bool) error {
	for {
		if _, err := os.Lstat(file); (err == nil) == there {
			return nil
		}
		quiet := time.Since(time.Unix(0, c.movedAt.Load()))
		if quiet > stallPatience {
			return os.ErrDeadlineExceeded
		}
		if err := timing.Sleep(ctx, min(max(quiet/10, pollInterval), 10*pollInterval)); err != nil {
			return err
		}
	}
}

func (c *call) put(file string, data []byte) error {
	staged, err := os.OpenFile(file+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = staged.Write(data)
	if err := errors.Join(err, staged.Close()); err != nil {
		return err
	}
	c.moved()
	return os.Rename(staged.Name(), file)
}

func (c *call) take(file string) ([]byte, error) {
	data, err := Read(file, chunkBytes)
	c.moved()
	return data, errors.Join(err, os.Remove(file))
}

// Read returns the start of a file that the other side wrote, unless it is a link, a pipe or the like.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "open", Path: path, Err: fs.ErrInvalid}
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// send copies until from ends. Chunks are numbered from 1.
func (c *call) send(ctx context.Context, direction string, from io.Reader) error {
	buffer := make([]byte, chunkBytes)
	for number := 1; ; number++ {
		size, _ := io.ReadAtLeast(from, buffer, 1) // A failure ends the stream too.
		if err := c.await(ctx, c.chunk(direction, number-window), false); err != nil {
			return err
		}
		if err := c.put(c.chunk(direction, number), buffer[:size]); err != nil || size == 0 {
			return err
		}
	}
}

func (c *call) receive(ctx context.Context, direction string, to io.Writer) error {
	for number := 1; ; number++ {
		if err := c.await(ctx, c.chunk(direction, number), true); err != nil {
			return err
		}
		data, err := c.take(c.chunk(direction, number))
		if err != nil || len(data) == 0 {
			return err
		}
		if _, err := to.Write(data); err != nil {
			return err
		}
	}
}

// Call returns a socket whose other end is the one that the node has for that path.
func Call(dir, socket string) (*os.File, error) {
	c := newCall(dir, rand.Text())
	if err := c.put(c.chunk(up, 0), []byte(socket)); err != nil {
		return nil, err
	}
	pickup, cancel := context.WithTimeout(context.Background(), pickupPatience)
	defer cancel()
	if c.await(pickup, c.chunk(up, 0), false) != nil {
		return nil, errors.Join(errors.New("nothing reads the mailbox"), os.Remove(c.chunk(up, 0)))
	}
	near, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	go func() { _ = c.send(ctx, up, far) }() // The node then ends the call, for want of chunks.
	go func() {
		defer hangUp()
		_ = c.receive(ctx, down, far) // The reader sees its stream cut short.
		_ = far.Close()
	}()
	return near, nil
}

func socketPair() (near, far *os.File, _ error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	for _, fd := range pair {
		syscall.CloseOnExec(fd)
		err = errors.Join(err, syscall.SetNonblock(fd, true))
	}
	return os.NewFile(uintptr(pair[0]), "mailbox"), os.NewFile(uintptr(pair[1]), "mailbox"), err
}

// Incoming is a call that has been picked up.
type Incoming struct {
	// Socket is the path that the pod asked for, as the pod has it.
	Socket string
	call   *call
}

// IsCall reports whether a file of that name begins one.
func IsCall(name string) bool { return firstChunk.MatchString(name) }

// PickUp takes up to limit new calls. Each must be answered.
func PickUp(dir string, limit int) (calls []Incoming) {
	entries, _ := os.ReadDir(dir) // The pod has gone.
	for _, entry := range entries {
		found := firstChunk.FindStringSubmatch(entry.Name())
		if found == nil || len(calls) == limit {
			continue
		}
		c := newCall(dir, found[1])
		if socket, err := c.take(c.chunk(up, 0)); err == nil {
			calls = append(calls, Incoming{string(socket), c})
		}
	}
	return calls
}

// Answer joins the call to conn until that has said all, and closes it. A nil conn hangs up.
func (in Incoming) Answer(ctx context.Context, conn Conn) {
	c := in.call
	defer time.AfterFunc(lingering, c.clear)
	if conn == nil {
		_ = c.put(c.chunk(down, 1), nil) // The caller gives up anyway.
		return
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		if c.receive(ctx, up, conn) != nil || conn.CloseWrite() != nil {
			_ = conn.Close()
		}
	}()
	_ = c.send(ctx, down, conn) // The caller has gone.
}

func (c *call) clear() {
	left, _ := filepath.Glob(filepath.Join(c.dir, c.id+".*"))
	for _, file := range left {
		_ = os.Remove(file)
	}
}
