package quarantine

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/semaphore"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

var errPushTooLarge = errors.New("the push is too large")

// heldRoom is for the packs of all pushes in progress, however many stall.
var heldRoom = semaphore.NewWeighted(8 << 20)

// spooler keeps what is read through it, and tells the disk's failures from
// the sender's.
type spooler struct {
	from       io.Reader
	room       int64
	quarantine *Quarantine
	diskErr    error
	// A small pack is held in memory, and any other in the file.
	held []byte
	file *os.File
}

func (s *spooler) Read(p []byte) (int, error) {
	if s.room == 0 {
		return 0, errPushTooLarge
	}
	n, err := s.from.Read(p[:min(int64(len(p)), s.room)])
	s.room -= int64(n)
	if s.diskErr = s.keep(p[:n]); s.diskErr != nil {
		return 0, s.diskErr
	}
	return n, err
}

func (s *spooler) keep(data []byte) error {
	if s.file == nil && len(s.held)+len(data) <= odb.MaxSmallPack && s.quarantine.hold(len(s.held)+len(data)) {
		s.held = append(s.held, data...)
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	_, err := s.file.Write(data)
	return err
}

// spill moves to the file, unless it has already.
func (s *spooler) spill() (err error) {
	if s.file != nil {
		return nil
	}
	if err := s.quarantine.onDisk(); err != nil {
		return err
	}
	if s.file, err = os.Create(filepath.Join(s.quarantine.dir, "incoming")); err != nil {
		return err
	}
	_, err = s.file.Write(s.held)
	s.held = nil
	s.quarantine.freeRoom()
	return err
}

func (s *spooler) close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
}

// hold grows the share of heldRoom to size, and reports whether there was room.
func (q *Quarantine) hold(size int) bool {
	more := max(int64(size)-q.heldBytes, 0)
	if !heldRoom.TryAcquire(more) {
		return false
	}
	q.heldBytes += more
	return true
}

func (q *Quarantine) freeRoom() {
	heldRoom.Release(q.heldBytes)
	q.heldBytes = 0
}
