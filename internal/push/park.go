package push

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// park judges a command on parked work, which is no push of the demand's.
func (s *decision) park(ctx context.Context, command Command, work *odb.Node) (verdict, error) {
	if s.refs.Get(command.Ref) == command.New {
		return verdict{}, nil
	}
	if err := s.checkMovable(command); err != nil {
		return verdict{}, err
	}
	event := gitshelf.Event{Type: gitshelf.EventWorkUnparked}
	if !command.New.IsZero() {
		event.Type = gitshelf.EventWorkParked
		if work == nil || work.ID != command.New {
			return verdict{}, refusal.New(gitshelf.ErrRefused, "parked work must be a commit").Fix("commit it, and push that commit")
		}
		if s.draft.Project.Kind == gitshelf.KindShelf {
			if err := s.judge.CheckParked(ctx, s.freshRange(command.Ref, work)); err != nil {
				return verdict{}, err
			}
		}
	}
	change := journal.RefChange{Name: command.Ref, Old: command.Old, New: command.New, Owner: s.judge.Caller.Owner()}
	return verdict{record: func() { s.draft.MoveRef(change, event) }}, nil
}
