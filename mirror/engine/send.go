package engine

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/purged"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// maxSplits bounds the pushes spent on finding which refs a remote objects to.
const maxSplits = 32

// sender is a try that has reached the remote.
type sender struct {
	*try
	far      *remote.Remote
	snapshot *repo.Snapshot
	store    *odb.Store
	// theirs are the remote's refs, as they were and as we have moved them.
	theirs map[string]odb.ID
	past   purged.Past

	// stoppedBefore is by ref what the last try stopped.
	stoppedBefore map[string]journal.StoppedRef
	stopped       []journal.StoppedRef
	splits        int
}

func (s *sender) stop(move remote.Command, why *remote.Failure, refusal *journal.PushRefusal) {
	stopped := gitshelf.StoppedRef{Ref: move.Ref, Remote: remoteValue(move), Cause: string(why.Cause), Message: why.Message}
	s.stopped = append(s.stopped, journal.StoppedRef{StoppedRef: stopped, Deleted: move.New.IsZero(), Refusal: refusal})
}

func remoteValue(move remote.Command) string {
	if move.Old.IsZero() {
		return ""
	}
	return move.Old.String()
}

func (s *sender) sendAll(ctx context.Context) ([]journal.StoppedRef, error) {
	raced, err := s.sendPlan(ctx)
	if raced {
		_, err = s.sendPlan(ctx)
	}
	slices.SortFunc(s.stopped, func(a, b journal.StoppedRef) int { return strings.Compare(a.Ref, b.Ref) })
	return s.stopped, err
}

// sendPlan reports whether a ref was refused because it had just been moved.
func (s *sender) sendPlan(ctx context.Context) (raced bool, _ error) {
	s.stopped = nil
	moves, err := s.plan(ctx)
	if err != nil {
		return false, err
	}
	diverged := len(s.stopped)
	for _, batch := range s.batches(moves) {
		if err := s.send(ctx, batch); err != nil {
			return false, err
		}
	}
	if len(s.stopped) == diverged {
		return false, nil
	}
	expected := s.theirs
	if s.theirs, err = s.far.Refs(ctx); err != nil {
		return false, err
	}
	return slices.ContainsFunc(s.stopped, func(ref journal.StoppedRef) bool { return s.theirs[ref.Ref] != expected[ref.Ref] }), nil
}

// send pushes moves, and stops those that the remote refuses.
func (s *sender) send(ctx context.Context, moves []remote.Command) error {
	refused, err := s.pushOnce(ctx, moves, s.StepBytes)
	if errors.Is(err, errLargePack) {
		if len(moves) > 1 {
			return s.sendHalves(ctx, moves)
		}
		refused, err = s.pushInSteps(ctx, moves[0])
	}
	if err != nil {
		return err
	}
	moves = slices.DeleteFunc(slices.Clone(moves), func(move remote.Command) bool { return refused[move.Ref] == nil })
	// One bad ref can have a whole push refused.
	if len(moves) > 1 && s.splits < maxSplits {
		s.splits++
		return s.sendHalves(ctx, moves)
	}
	for _, move := range moves {
		move.Old = s.theirs[move.Ref]
		s.stop(move, refused[move.Ref], s.refusalOf(move, refused[move.Ref], len(moves) == 1))
	}
	return nil
}

func (s *sender) sendHalves(ctx context.Context, moves []remote.Command) error {
	if err := s.send(ctx, moves[:len(moves)/2]); err != nil {
		return err
	}
	return s.send(ctx, moves[len(moves)/2:])
}

type refusals = map[string]*remote.Failure

// pushInSteps takes a move whose pack is large by way of earlier commits.
func (s *sender) pushInSteps(ctx context.Context, move remote.Command) (refused refusals, _ error) {
	middle, err := s.halfway(ctx, move)
	if err != nil {
		return nil, err
	}
	if middle == nil {
		return s.pushOnce(ctx, []remote.Command{move}, math.MaxInt64)
	}
	for _, step := range []remote.Command{{Ref: move.Ref, Old: move.Old, New: middle.ID}, {Ref: move.Ref, Old: middle.ID, New: move.New}} {
		if refused, err = s.pushOnce(ctx, []remote.Command{step}, s.StepBytes); errors.Is(err, errLargePack) {
			refused, err = s.pushInSteps(ctx, step)
		}
		if err != nil || len(refused) > 0 {
			break
		}
	}
	return refused, err
}

// pushOnce sends the LFS objects, notes the new values, and only then moves the refs.
func (s *sender) pushOnce(ctx context.Context, moves []remote.Command, maxPackBytes int64) (refusals, error) {
	pack, err := s.pack(ctx, moves, maxPackBytes)
	if err != nil {
		return nil, err
	}
	defer pack.discard()
	if err := s.uploadLargeFiles(ctx, moves); err != nil {
		return refuseAll(moves, err)
	}
	if err := s.awaitTurn(ctx, s.mirror, s.progress.PushedAt); err != nil {
		return nil, err
	}
	s.progress.PushedAt = s.Now()
	for _, move := range moves {
		s.claims.add(move.Ref, move.New)
	}
	if err := s.save(ctx); err != nil {
		return nil, err
	}
	refused, err := s.far.Push(ctx, moves, pack.content())
	if err != nil {
		return refuseAll(moves, err)
	}
	for _, move := range moves {
		if refused[move.Ref] == nil {
			s.theirs[move.Ref] = move.New
			s.claims.settle(move.Ref, move.New)
		}
	}
	return refused, nil
}

// refuseAll lays a failure on the refs if other refs might fare better.
func refuseAll(moves []remote.Command, err error) (refusals, error) {
	failure, ok := errors.AsType[*remote.Failure](err)
	if !ok || !slices.Contains([]remote.Cause{remote.LFS, remote.Refused, causeMissingLFS}, failure.Cause) {
		return nil, err
	}
	refused := refusals{}
	for _, move := range moves {
		refused[move.Ref] = failure
	}
	return refused, nil
}

var errLargePack = errors.New("the pack is too large for one step")

// spool holds a pack on disk, so that no git process waits for a remote.
type spool struct {
	file       *os.File
	size, most int64
	overflowed bool
}

func (p *spool) Write(data []byte) (int, error) {
	p.overflowed = int64(len(data)) > p.most-p.size
	if p.overflowed {
		return 0, errLargePack
	}
	n, err := p.file.Write(data)
	p.size += int64(n)
	return n, err
}

func (p *spool) content() *io.SectionReader { return io.NewSectionReader(p.file, 0, p.size) }

func (p *spool) discard() {
	_ = p.file.Close()
	_ = os.RemoveAll(filepath.Dir(p.file.Name()))
}

// pack gathers the objects that moves need. Deletions alone take no pack.
func (s *sender) pack(ctx context.Context, moves []remote.Command, maxBytes int64) (*spool, error) {
	dir, err := s.Copies.Scratch()
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "pack"))
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	pack := &spool{file: file, most: maxBytes}
	if slices.ContainsFunc(moves, func(move remote.Command) bool { return !move.New.IsZero() }) {
		err = s.Git.For(git.Owner{Project: s.project.UID, Caller: "mirror"}).Run(ctx, git.Command{
			GitDir: s.snapshot.GitDir(), Args: s.packArgs(), Stdin: s.revisions(moves), Stdout: pack, Lengthy: true,
		})
	}
	if pack.overflowed {
		err = errLargePack
	}
	if err != nil {
		pack.discard()
		return nil, err
	}
	return pack, nil
}

func (s *sender) packArgs() []string {
	args := []string{"pack-objects", "--revs", "--stdout", "--quiet"}
	if s.far.TakesThinPacks() {
		args = append(args, "--thin")
	}
	if s.far.TakesOffsets() {
		args = append(args, "--delta-base-offset")
	}
	return args
}

func (s *sender) revisions(moves []remote.Command) io.Reader {
	var lines strings.Builder
	for _, move := range moves {
		if !move.New.IsZero() {
			lines.WriteString(move.New.String() + "\n")
		}
	}
	for _, id := range s.shared() {
		lines.WriteString("^" + id.String() + "\n")
	}
	return strings.NewReader(lines.String())
}
