package mailbox

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// echo answers with what it is told.
type echo struct {
	*io.PipeReader
	*io.PipeWriter
}

func (e echo) CloseWrite() error { return e.PipeWriter.Close() }
func (e echo) Close() error      { return e.PipeReader.Close() }

func TestCall_carriesMoreThanItsWindowBothWays(t *testing.T) {
	dir, asked := t.TempDir(), make(chan string, 1)
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(pollInterval) {
			for _, call := range PickUp(dir, 1) {
				asked <- call.Socket
				reader, writer := io.Pipe()
				call.Answer(t.Context(), echo{reader, writer})
			}
		}
	}()
	socket := expect.Value(Call(dir, "/repos/app/keeper.sock"))(t)
	expect.Equal(t, "the socket", <-asked, "/repos/app/keeper.sock")
	sent := make([]byte, 3*window*chunkBytes+1)
	rand.Read(sent)
	go func() {
		_, _ = socket.Write(sent)
		raw, _ := socket.SyscallConn()
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_WR) })
	}()
	if got := expect.Value(io.ReadAll(socket))(t); !bytes.Equal(got, sent) {
		t.Errorf("%d bytes came back, which are not the %d that were sent", len(got), len(sent))
	}
	expect.NoError(t, socket.Close())
}

func TestPickUp_takesOnlyPlainFiles(t *testing.T) {
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "private")
	first := func() string { return newCall(dir, rand.Text()).chunk(up, 0) }
	expect.NoError(t, os.WriteFile(elsewhere, []byte("private"), 0o600))
	expect.NoError(t, os.Symlink(elsewhere, first()))
	expect.NoError(t, syscall.Mkfifo(first(), 0o600))
	expect.NoError(t, os.WriteFile(first(), make([]byte, 2*chunkBytes), 0o600))
	calls := PickUp(dir, 3)
	if len(calls) != 1 || len(calls[0].Socket) != chunkBytes {
		t.Errorf("it took %d calls", len(calls))
	}
	expect.Equal(t, "the link's target", string(expect.Value(os.ReadFile(elsewhere))(t)), "private")
}
