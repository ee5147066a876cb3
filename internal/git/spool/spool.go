// Package spool lets git end before a slow client has read its output, which
// waits in a file meanwhile.
//
// A spool never fails for lack of room. When the disk, the open-file limit or
// the owner's share of either has none, the client paces the writer again.
package spool

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"

	"github.com/gitshelf/gitshelf/internal/git"
)

const pieceBytes = 64 << 10

// Through runs produce, and sends all that it writes to out, even if it fails.
// What out has not yet taken waits in dir, and counts against the owner's share.
func Through(ctx context.Context, dir string, owner git.Owner, out io.Writer, produce func(io.Writer) error) (err error) {
	s := &spool{dir: dir, owner: owner, out: out}
	s.changed.L = &s.mu
	var sender sync.WaitGroup
	sender.Go(func() { s.send(ctx) })
	defer func() {
		s.end()
		sender.Wait()
		s.close()
		err = cmp.Or(err, s.failure)
	}()
	return produce(s)
}

type spool struct {
	dir   string
	owner git.Owner
	out   io.Writer

	mu      sync.Mutex
	changed sync.Cond
	// file is made at the first write, so that a command in the queue holds none.
	file       *os.File
	size, sent int64
	ended      bool
	// failure is why the sender gave up.
	failure error
}

func (s *spool) Write(p []byte) (int, error) {
	switch kept, err := s.keepOrDrain(p); {
	case err != nil:
		return 0, err
	case kept:
		return len(p), nil
	}
	return s.out.Write(p)
}

// keepOrDrain adds p to the file, or else waits until the client has all that came before p.
func (s *spool) keepOrDrain(p []byte) (kept bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil && s.keep(p) {
		return true, nil
	}
	for s.sent < s.size && s.failure == nil {
		s.changed.Wait()
	}
	s.close()
	return false, s.failure
}

// keep adds p to the file, if there is room.
func (s *spool) keep(p []byte) bool {
	needed := usage{bytes: int64(len(p))}
	if s.file == nil {
		needed.files = 1
	}
	if !shares.take(s.owner, needed, s.dir) {
		return false
	}
	if s.append(p) != nil {
		shares.giveBack(s.owner, usage{bytes: needed.bytes})
		if s.file == nil {
			shares.giveBack(s.owner, usage{files: 1})
		}
		return false
	}
	s.size += needed.bytes
	s.changed.Broadcast()
	return true
}

func (s *spool) append(p []byte) (err error) {
	if s.file == nil {
		if s.file, err = Unnamed(s.dir); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(p, s.size)
	return err
}

func (s *spool) send(ctx context.Context) {
	var buffer []byte
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.failure == nil && (s.sent < s.size || !s.ended) {
		if s.sent == s.size {
			s.changed.Wait()
			continue
		}
		if buffer == nil {
			buffer = make([]byte, pieceBytes)
		}
		file, at, piece := s.file, s.sent, buffer[:min(s.size-s.sent, pieceBytes)]
		s.mu.Unlock()
		_, err := file.ReadAt(piece, at)
		if err = cmp.Or(ctx.Err(), err); err == nil {
			_, err = s.out.Write(piece)
		}
		s.mu.Lock()
		s.sent, s.failure = at+int64(len(piece)), err
		s.changed.Broadcast()
	}
}

func (s *spool) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.changed.Broadcast()
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing reads it any more
		shares.giveBack(s.owner, usage{files: 1, bytes: s.size})
		s.file, s.size, s.sent = nil, 0, 0
	}
}
