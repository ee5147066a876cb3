package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// appendTimeout bounds an append, which goes on when the client hangs up.
	appendTimeout = time.Minute
	// purgeAppendTimeout is for renaming commits in every event of a project.
	purgeAppendTimeout = 30 * time.Minute
)

var (
	// errUnknownOutcome means that the write may be in the journal.
	errUnknownOutcome = errors.New("the outcome of the write is unknown")
	errNotStored      = errors.New("the write was not stored")
)

// isStored reports whether a write with that outcome is or may be in the journal.
func isStored(outcome error) bool { return outcome == nil || errors.Is(outcome, errUnknownOutcome) }

// store journals the attempts in one transaction, and tells those who follow the journal.
func (s *Service) store(ctx context.Context, all group) (err error) {
	var writes []journal.Write
	var staged []*odb.Pack
	for _, a := range all {
		writes, staged = append(writes, a.Write), append(staged, a.staged...)
	}
	appendAll := func() error { return s.append(ctx, writes) }
	if snapshot := all[0].snapshot; snapshot == nil {
		err = appendAll()
	} else {
		err = snapshot.Commit(ctx, writes, staged, appendAll)
	}
	if isStored(err) {
		s.copies.Recheck(all[0].Project.UID)
		for _, w := range writes {
			s.mirrors.written(w)
			s.webhooks.written(w)
		}
	}
	return err
}

func (s *Service) append(ctx context.Context, writes []journal.Write) error {
	w := writes[0]
	if err := ctx.Err(); err != nil {
		return err
	}
	timeout := appendTimeout
	if w.Purge != nil {
		timeout = purgeAppendTimeout
	}
	appendCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	start := time.Now()
	err := s.journal.Append(appendCtx, w, writes[1:]...)
	s.metrics.appendSeconds.Observe(time.Since(start).Seconds())
	if err != nil && mayBeStored(err) {
		err = s.lookUp(ctx, w, err)
	}
	if err != nil {
		return err
	}
	var positions []journal.Position
	for _, w := range writes {
		positions = append(positions, w.End())
		for _, event := range w.Events {
			s.metrics.events.WithLabelValues(string(event.Type)).Inc()
		}
	}
	s.witness.Extend(w.Project.UID, w.Project.Position(), positions...)
	return nil
}

func mayBeStored(err error) bool {
	if kind, ok := outage.Of(err); ok && kind == outage.Database {
		return false
	}
	return !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrNameTaken) && !errors.Is(err, journal.ErrDuplicateWrite)
}

// lookUp returns nil if the write was stored after all.
func (s *Service) lookUp(ctx context.Context, w journal.Write, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), appendTimeout)
	defer cancel()
	switch receipt, err := s.journal.Receipt(ctx, w.ID); {
	case err != nil || receipt.FirstSeq != w.Events[0].Seq:
		// Not finding it proves nothing while the transaction may still commit.
		return fmt.Errorf("%w: %w", errUnknownOutcome, cause)
	case w.Fingerprint != "":
		// It may be the caller's repeat on another replica, with other commits than ours.
		return fmt.Errorf("%w: %w", errUnknownOutcome, journal.ErrDuplicateWrite)
	}
	return nil
}
