package service

import (
	"context"
	"errors"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/upkeep/archive"
)

// recheckBytes is how much of a backup is sent between looks at the caller's access.
const recheckBytes = 16 << 20

// MayBackUp refuses a caller whom Backup would.
func (s *Service) MayBackUp(ctx context.Context, call Call) error {
	return s.permit(ctx, call, auth.ManageServer, auth.Target{})
}

// Backup writes the server as of one moment. Once nothing more can be refused,
// it gives begin the length and gets from it where to write. dataDir holds a
// copy of the journal meanwhile.
func (s *Service) Backup(ctx context.Context, call Call, dataDir string, options gitshelf.BackupOptions, begin func(bytes int64) io.Writer) (err error) {
	// First, since whoever cuts a backup short has still seen its start.
	_, err = s.record(ctx, change{call: call, action: auth.ManageServer, decide: func(c *journal.Change) error {
		c.Event.Type = gitshelf.EventBackupStarted
		return nil
	}})
	if err != nil {
		return err
	}
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	held, release, err := s.leases.Wait(ctx, lease.Blobs)
	if err != nil {
		return err
	}
	defer release()
	taken, err := archive.Take(held, archive.Source{Journal: s.journal, Blobs: s.config.Blobs, DataDir: dataDir, SkipMissing: options.SkipMissing}, s.now())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, taken.Close()) }()
	check := func() error { return s.MayBackUp(held, call) }
	if err := check(); err != nil {
		return err
	}
	return taken.Write(held, &checkedWriter{to: begin(taken.Bytes()), check: check})
}

// checkedWriter ends a long transfer to someone who has lost their access.
type checkedWriter struct {
	to        io.Writer
	check     func() error
	unchecked int
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	if w.unchecked += len(p); w.unchecked > recheckBytes {
		if err := w.check(); err != nil {
			return 0, err
		}
		w.unchecked = 0
	}
	return w.to.Write(p)
}
