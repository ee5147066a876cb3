package repo

import (
	"context"
	"errors"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// maintainLater repacks and checkpoints off the request path, when packs have
// piled up or a checkpoint may be due.
func (c *bareCopy) maintainLater(current *state) {
	small, _ := splitForRollUp(current.packs)
	if len(small) < minRollUp && !c.mayBeDue(current.at.Seq) || !c.maintaining.CompareAndSwap(false, true) {
		return
	}
	if _, err := c.use(c.uid); err != nil {
		return
	}
	go func() {
		defer c.done(c)
		defer c.maintaining.Store(false)
		if err := c.maintain(); err != nil && !errors.Is(err, context.Canceled) {
			c.Log.Warn("could not maintain a bare copy", "uid", c.uid, "cause", err)
			c.ledger.wantCheck(c.uid) // Damage would explain it.
		}
	}()
}

func (c *bareCopy) mayBeDue(seq int64) bool {
	return c.CheckpointEvery > 0 && seq-c.checkpointed.Load() >= c.CheckpointEvery
}

func (c *bareCopy) maintain() error {
	held := c.hold()
	if held == nil {
		return nil
	}
	seq := held.at.Seq
	small, _ := splitForRollUp(held.packs)
	held.release()
	_, err := c.lastCheckpoint(c.ctx)
	due := c.mayBeDue(seq)
	if err == nil && (len(small) >= minRollUp || due && len(small) > 1) {
		err = c.repack()
	}
	if err == nil && due {
		err = c.checkpointUnderLease()
	}
	if err != nil && due {
		// Not again at the very next push.
		c.checkpointed.Store(seq - c.CheckpointEvery + c.CheckpointEvery/10)
	}
	return err
}

// checkpointUnderLease waits for a replica that is making one, since it may die before it has.
func (c *bareCopy) checkpointUnderLease() error {
	ctx, release, err := c.Leases.Wait(c.ctx, "checkpoint/"+c.uid)
	if err != nil {
		return err
	}
	defer release()
	return c.checkpoint(ctx)
}

// lastCheckpoint is the zero value if there is none.
func (c *bareCopy) lastCheckpoint(ctx context.Context) (last journal.Checkpoint, _ error) {
	checkpoints, err := c.Journal.Checkpoints(ctx, c.uid)
	if len(checkpoints) > 0 {
		last = checkpoints[0]
		c.checkpointed.Store(last.Seq)
	}
	return last, err
}
