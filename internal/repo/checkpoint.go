package repo

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Upload puts a pack in the blob store. Each upload has a key of its own, so
// deleting an unused one can never race with another upload of the same pack.
func (m *Manager) Upload(ctx context.Context, uid string, pack *odb.Pack) (journal.Pack, error) {
	key := fmt.Sprintf("%s%s-%s.pack", blob.PacksPrefix(uid), pack.Checksum, uuid.NewString())
	if err := m.Blobs.Put(ctx, key, pack.Content(), pack.Size); err != nil {
		return journal.Pack{}, fmt.Errorf("store pack %s: %w", pack.Checksum, err)
	}
	return journal.Pack{Checksum: pack.Checksum, Size: pack.Size, BlobKey: key}, nil
}

// DeleteBlobs removes blobs that nothing refers to. One that stays only wastes
// space, so a failure is logged.
func (m *Manager) DeleteBlobs(keys ...string) {
	for _, key := range keys {
		if err := m.Blobs.Delete(context.WithoutCancel(m.ctx), key); err != nil {
			m.Log.Warn("could not delete an unused blob", "key", key, "cause", err)
		}
	}
}

// checkpointBytes of packs in the database make a checkpoint due, however few events brought them.
const checkpointBytes = 16 << 20

// checkpoint stores the whole repository if isWanted says so, which bounds both a rebuild and the packs
// that the database holds. It waits for a replica that is making one, since that may die before it has.
func (c *bareCopy) checkpoint(ctx context.Context, isWanted func(*state) bool) error {
	ctx, release, err := c.Leases.Wait(ctx, "checkpoint/"+c.uid)
	if err != nil {
		return err
	}
	defer release()
	held := c.hold()
	if held == nil {
		return nil
	}
	defer held.release()
	last, err := c.lastCheckpoint(ctx)
	if err != nil || held.at.Seq < last.Seq || !isWanted(held) {
		return err
	}
	known, err := c.storedPacks(ctx, last, held.at.Seq)
	if err != nil {
		return err
	}
	next := journal.Checkpoint{Seq: held.at.Seq, SeqUID: held.at.UID, Head: held.head, Refs: held.refs}
	var uploaded []string
	for _, pack := range held.packs {
		stored, ok := known[pack.Checksum]
		if !ok {
			if stored, err = c.uploadVerified(ctx, pack); err != nil {
				c.DeleteBlobs(uploaded...)
				return err
			}
			uploaded = append(uploaded, stored.BlobKey)
		}
		next.Packs = append(next.Packs, stored)
	}
	// What it replaces is left to the sweep: a backup may be reading it.
	err = c.Journal.AddCheckpoint(ctx, c.uid, held.epoch, next)
	if errors.Is(err, journal.ErrMoved) {
		c.DeleteBlobs(uploaded...)
		return nil
	}
	return err
}

// uploadVerified keeps damage to a disposable copy out of the durable store.
func (c *bareCopy) uploadVerified(ctx context.Context, pack *odb.Pack) (journal.Pack, error) {
	if err := pack.Verify(); err != nil {
		c.suspect.Store(true)
		return journal.Pack{}, err
	}
	return c.Upload(ctx, c.uid, pack)
}

// storedPacks finds the packs that the blob store has, and will keep for as
// long as the next checkpoint refers to them.
func (c *bareCopy) storedPacks(ctx context.Context, last journal.Checkpoint, through int64) (map[odb.ID]journal.Pack, error) {
	known := map[odb.ID]journal.Pack{}
	note := func(packs []journal.Pack) {
		for _, pack := range packs {
			if pack.BlobKey != "" {
				known[pack.Checksum] = pack
			}
		}
	}
	note(last.Packs)
	for after := last.Seq; ; {
		entries, err := c.Journal.Entries(ctx, c.uid, after, through)
		if err != nil || len(entries) == 0 {
			return known, err
		}
		for _, entry := range entries {
			note(entry.Packs)
			after = entry.Seq
		}
	}
}

// maintainLater repacks and checkpoints off the request path, when packs have
// piled up or a checkpoint may be due.
func (c *bareCopy) maintainLater(current *state) {
	small, _ := splitForRollUp(current.packs)
	if len(small) < minRollUp && !c.mayBeDue(current.at.Seq) || !c.maintaining.CompareAndSwap(false, true) {
		return
	}
	if _, err := c.pin(c.uid); err != nil {
		return
	}
	go func() {
		defer c.unpinAndMeasure(c)
		defer c.maintaining.Store(false)
		if err := c.maintain(); err != nil && !errors.Is(err, context.Canceled) {
			c.Log.Warn("could not maintain a bare copy", "uid", c.uid, "cause", err)
			c.ledger.wantDamageCheck(c.uid) // Damage would explain it.
		}
	}()
}

func (c *bareCopy) mayBeDue(seq int64) bool {
	return c.CheckpointEvery > 0 && (seq-c.checkpointed.Load() >= c.CheckpointEvery || c.inlineBytes.Load() >= checkpointBytes)
}

func (c *bareCopy) countInline(packs []journal.Pack) {
	for _, pack := range packs {
		c.inlineBytes.Add(int64(len(pack.Data)))
	}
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
		err = c.repack(c.ctx, c.rollUp)
	}
	if err == nil && due {
		err = c.checkpoint(c.ctx, func(held *state) bool { return c.mayBeDue(held.at.Seq) })
	}
	if err != nil && due {
		// Not again at the very next push.
		c.checkpointed.Store(seq - c.CheckpointEvery + c.CheckpointEvery/10)
		c.inlineBytes.Store(checkpointBytes - checkpointBytes/10)
	}
	return err
}

// lastCheckpoint is the zero value if there is none. It also brings the counts toward the next one up to date.
func (c *bareCopy) lastCheckpoint(ctx context.Context) (last journal.Checkpoint, _ error) {
	checkpoints, err := c.Journal.Checkpoints(ctx, c.uid)
	if err != nil {
		return last, err
	}
	if len(checkpoints) > 0 {
		last = checkpoints[0]
		if c.checkpointed.Swap(last.Seq) < last.Seq {
			c.counted.Store(false)
		}
	}
	if c.counted.Load() {
		return last, nil
	}
	inline, err := c.Journal.InlineBytes(ctx, c.uid, last.Seq)
	if err == nil {
		c.inlineBytes.Store(inline)
		c.counted.Store(true)
	}
	return last, err
}
