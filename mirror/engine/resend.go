package engine

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// longestResend bounds the wait before a pack is sent again whose refusal may have been the remote's own fault.
const longestResend = 6 * time.Hour

// refusalOf returns the record of a move that the remote turned down once it had
// the pack, or nil if trying again is cheap. A push of several refs does not say
// which one a lasting refusal is for.
func (s *sender) refusalOf(move remote.Command, why *remote.Failure, alone bool) *journal.PushRefusal {
	if !why.Lasting && why.Cause != remote.Refused && why.Cause != remote.Protected {
		return nil
	}
	refusal := &journal.PushRefusal{Value: move.New, Asked: s.mirror.Asked, Lasting: why.Lasting && alone, Since: s.began, At: s.Now()}
	if before, ok := s.refusedBefore(move); ok && before.Refusal.Value == move.New {
		refusal.Since = before.Refusal.Since
	}
	return refusal
}

// refusedBefore finds a move's last refusal, unless the remote's ref has moved or a person has asked for a try since.
func (s *sender) refusedBefore(move remote.Command) (journal.StoppedRef, bool) {
	before := s.stoppedBefore[move.Ref]
	return before, before.Refusal != nil && before.Refusal.Asked == s.mirror.Asked && before.Remote == remoteValue(move)
}

// wouldBeRefused reports whether sending a move now would only repeat its last refusal.
func (s *sender) wouldBeRefused(ctx context.Context, move remote.Command) (bool, error) {
	before, ok := s.refusedBefore(move)
	if !ok {
		return false, nil
	}
	refusal := before.Refusal
	if refusal.Value == move.New {
		// Waiting for as long as it has been refused doubles the wait each time.
		return refusal.Lasting || s.Now().Sub(refusal.At) < min(refusal.At.Sub(refusal.Since), longestResend), nil
	}
	if !refusal.Lasting {
		return false, nil
	}
	// Later commits take nothing out of the history that was refused.
	refused, err := s.commitOf(ctx, refusal.Value)
	if refused == nil {
		return false, err
	}
	tip, err := s.commitOf(ctx, move.New)
	return tip != nil && tip.Reaches(refused), err
}
