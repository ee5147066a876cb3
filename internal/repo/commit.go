package repo

import (
	"context"
	"errors"
	"slices"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// After returns the moment that would follow a write that is not yet stored.
// Only its Store sees the staged packs; git does not.
func (s *Snapshot) After(write journal.Write, staged []*odb.Pack) (*Snapshot, error) {
	next, err := s.Hold()
	if err != nil {
		return nil, err
	}
	for _, pack := range staged {
		pack.Retain()
	}
	next.tentative, next.state.packs = true, append(next.state.packs, staged...)
	next.state.applyWrite(write)
	return next, nil
}

// IsTentative reports whether the snapshot came from After.
func (s *Snapshot) IsTentative() bool { return s.tentative }

func (s *state) applyWrite(write journal.Write) {
	s.at, s.refs = write.End(), s.refs.with(write.Refs)
	s.applyHead(write.Result())
}

// LockedCopy is a bare copy that nobody else may change until Unlock.
type LockedCopy struct {
	snapshot *Snapshot
	Unlock   func()
}

// LockCopy locks the snapshot's copy for a write that is about to be stored.
func (s *Snapshot) LockCopy(ctx context.Context) (LockedCopy, error) {
	unlock, err := s.copy.lock(ctx)
	return LockedCopy{snapshot: s, Unlock: unlock}, err
}

// Apply follows writes that the journal has stored, and moves their packs in
// from staged. That only spares the copy a replay, which happens after all if
// Apply fails, so there is no error to return.
func (l LockedCopy) Apply(writes []journal.Write, staged []*odb.Pack) {
	s, c, project := l.snapshot, l.snapshot.copy, writes[0].Project
	next := c.hold()
	if next == nil {
		return
	}
	defer next.release()
	if next.epoch != project.Epoch || next.at != s.state.at || !c.intact() {
		return
	}
	if err := c.apply(next, writes, staged); err != nil {
		c.Log.Warn("could not move a write into its bare copy", "project", project.Name, "cause", err)
		return
	}
	c.publish(next.clone())
	c.maintainLater(next)
}

func (c *bareCopy) apply(next *state, writes []journal.Write, staged []*odb.Pack) error {
	if err := c.moveIn(next, staged); err != nil {
		return err
	}
	savedHead := next.head
	for _, write := range writes {
		next.applyWrite(write)
		c.countInline(write.Packs)
	}
	return next.save(c.gitDir, savedHead)
}

// moveIn joins the small packs that are in memory, since each file costs every reader and git reads no thin one.
func (c *bareCopy) moveIn(next *state, packs []*odb.Pack) error {
	isSmall := func(pack *odb.Pack) bool { return pack.InMemory() && pack.Size <= journal.MaxInlinePack }
	small := slices.DeleteFunc(slices.Clone(packs), func(pack *odb.Pack) bool { return !isSmall(pack) })
	if len(small) == 1 && !small[0].IsThin() {
		small = nil
	}
	for _, pack := range packs {
		if slices.Contains(small, pack) {
			continue
		}
		if err := c.addPack(next, pack); err != nil {
			return err
		}
	}
	if len(small) == 0 {
		return nil
	}
	return c.joinIn(next, small)
}

func (c *bareCopy) joinIn(next *state, packs []*odb.Pack) error {
	joined, err := odb.NewStore(c.cache, next.facts, slices.Concat(next.packs, packs)).Join(packs...)
	if half := len(packs) / 2; half > 0 && errors.Is(err, odb.ErrTooLarge) {
		if err := c.joinIn(next, packs[:half]); err != nil {
			return err
		}
		return c.joinIn(next, packs[half:])
	}
	if err != nil {
		return err
	}
	defer joined.Recycle()
	return c.addPack(next, joined.Open())
}

func (c *bareCopy) addPack(next *state, pack *odb.Pack) error {
	if next.hasPack(pack.Checksum) {
		return nil
	}
	moved, err := pack.MoveTo(packDir(c.gitDir))
	if err == nil {
		next.packs = append(next.packs, moved)
	}
	return err
}
