package push

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// update judges a command under git's ordinary rules.
func (s *decision) update(ctx context.Context, command Command) (verdict, error) {
	current := s.refs.Get(command.Ref)
	if current == command.New {
		return verdict{}, nil
	}
	if err := s.checkMovable(command); err != nil {
		return verdict{}, err
	}
	if current.IsZero() {
		if err := s.checkRoomForRef(ctx); err != nil {
			return verdict{}, err
		}
	}
	before, err := s.commitAt(ctx, current)
	if err != nil {
		return verdict{}, err
	}
	after, err := s.commitAt(ctx, command.New)
	if err != nil {
		return verdict{}, err
	}
	extends := before != nil && after != nil && after.Reaches(before)
	if !current.IsZero() && (!extends || plumbing.ReferenceName(command.Ref).IsTag()) {
		if err := s.checkOwner(ctx, command.Ref); err != nil {
			return verdict{}, err
		}
	}
	if err := s.checkPaths(ctx, command, before, after); err != nil {
		return verdict{}, err
	}
	if after != nil && s.draft.Project.Kind == gitshelf.KindShelf {
		fresh := s.freshRange(command.Ref, after)
		if err := s.judge.CheckAuthors(fresh); err != nil {
			return verdict{}, err
		}
		if err := s.judge.CheckLFS(ctx, fresh); err != nil {
			return verdict{}, err
		}
	}
	event, err := s.describeUpdate(before, after)
	if err != nil {
		return verdict{}, err
	}
	event.Forced = !current.IsZero() && !command.New.IsZero() && !extends
	if current.IsZero() {
		s.created = append(s.created, command.Ref)
	}
	return verdict{record: func() { s.recordPush(command.Ref, current, command.New, event) }}, nil
}

func (s *decision) checkMovable(command Command) error {
	switch current := s.refs.Get(command.Ref); {
	case current != command.Old:
		return s.judge.RefuseStale(command.Ref)
	case current.IsZero():
		if other := s.inTheWay(command.Ref); other != "" {
			return s.judge.RefuseName(refusal.New(gitshelf.ErrConflict, "%s exists, and one ref cannot be a folder of another", other))
		}
	}
	return nil
}

// inTheWay returns a ref that cannot exist beside name, or "".
func (s *decision) inTheWay(name string) string {
	if below := s.refs.Under(name + "/"); len(below) > 0 {
		return below[0].Name
	}
	for at, c := range name {
		if c == '/' && !s.refs.Get(name[:at]).IsZero() {
			return name[:at]
		}
	}
	at := slices.IndexFunc(s.created, func(other string) bool {
		return strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/")
	})
	if at >= 0 {
		return s.created[at]
	}
	return ""
}

func (s *decision) checkOwner(ctx context.Context, ref string) error {
	if !s.judge.Caller.IsDemand() {
		return nil
	}
	owner, err := s.Journal.RefOwner(ctx, s.draft.Project.UID, ref)
	if err == nil && owner != s.judge.Caller.Owner() {
		return s.judge.RefuseRewrite(ref)
	}
	return err
}

func (s *decision) recordPush(ref string, before, after odb.ID, event gitshelf.Event) {
	s.draft.MoveRef(journal.RefChange{Name: ref, Old: before, New: after, Owner: s.judge.Caller.Owner()}, event)
	if s.demand != nil {
		s.demand.PushCount++
		s.demand.LastPushAt = s.draft.Now
	}
}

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
	if command.Old.IsZero() {
		if err := s.takeRoomToPark(); err != nil {
			return verdict{}, err
		}
	}
	change := journal.RefChange{Name: command.Ref, Old: command.Old, New: command.New, Owner: s.judge.Caller.Owner()}
	return verdict{record: func() { s.draft.MoveRef(change, event) }}, nil
}
