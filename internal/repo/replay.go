package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// errSource marks a failure to read the journal or the blob store, which says
// nothing against the copy.
var errSource = errors.New("read the journal")

// isTransient reports whether a rebuild would only meet the same failure.
func isTransient(err error) bool {
	return isServerTrouble(err) || errors.Is(err, errSource) && !errors.Is(err, journal.ErrCompacted)
}

// isServerTrouble reports whether err says nothing against a copy or a checkpoint.
func isServerTrouble(err error) bool {
	_, isOutage := outage.Of(err)
	return isOutage || errors.Is(err, git.ErrBusy) || errors.Is(err, context.Canceled)
}

// rebuild makes the copy anew from the latest checkpoint that can be read.
func (c *bareCopy) rebuild(project journal.Project) (*state, error) {
	checkpoints, err := c.Journal.Checkpoints(c.ctx, c.uid)
	if err != nil {
		return nil, err
	}
	if err := c.discard(); err != nil {
		return nil, err
	}
	var failures []error
	// The empty checkpoint stands for replaying from the first entry.
	for _, checkpoint := range append(checkpoints, journal.Checkpoint{}) {
		if err := errors.Join(c.erase(), createRepository(c.gitDir)); err != nil {
			return nil, err
		}
		next := &state{
			generation: c.generation, build: builds.Add(1), epoch: project.Epoch,
			at: journal.Position{Seq: checkpoint.Seq}, refs: checkpoint.Refs, facts: odb.NewFacts(),
		}
		err := c.install(next, checkpoint.Packs)
		if err == nil {
			err = c.replay(next, project)
		}
		if err == nil {
			if len(failures) > 0 {
				c.Log.Error("a checkpoint is unreadable; used an earlier one", "project", project.Name, "cause", errors.Join(failures...))
			}
			c.OnRebuild()
			return next, nil
		}
		next.release()
		failures = append(failures, fmt.Errorf("from event %d: %w", checkpoint.Seq, err))
		if isServerTrouble(err) || errors.Is(err, errOvertaken) {
			break
		}
	}
	return nil, errors.Join(failures...)
}

// replay applies packs, then refs, then the marker. It never merges or judges.
func (c *bareCopy) replay(next *state, project journal.Project) error {
	var changes []journal.RefChange
	for next.at.Seq < project.RepoSeq {
		entries, err := c.Journal.Entries(c.ctx, c.uid, next.at.Seq, project.RepoSeq)
		if err != nil {
			return fmt.Errorf("%w: %w", errSource, err)
		}
		if len(entries) == 0 {
			return fmt.Errorf("the journal ends at entry %d, before %d", next.at.Seq, project.RepoSeq)
		}
		var packs []journal.Pack
		for _, entry := range entries {
			packs, changes, next.at.Seq = append(packs, entry.Packs...), append(changes, entry.Refs...), entry.Seq
		}
		c.countInline(packs)
		if err := c.install(next, packs); err != nil {
			return fmt.Errorf("replay entries %d to %d: %w", entries[0].Seq, next.at.Seq, err)
		}
	}
	if err := c.identify(next, project); err != nil {
		return err
	}
	savedHead := next.head
	next.refs = next.refs.with(changes)
	next.applyHead(project)
	return next.save(c.gitDir, savedHead)
}

// identify completes the position that a replay has reached. It does so last: if
// the journal still holds the row, then all that was read since is of the row's history.
func (c *bareCopy) identify(next *state, project journal.Project) (err error) {
	next.at.UID = project.SeqUID
	if next.at.Seq != project.Seq {
		next.at.UID, err = c.Journal.EventUID(c.ctx, c.uid, next.at.Seq)
	}
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return fmt.Errorf("%w: %w", errSource, err)
	}
	held, err := journal.Holds(c.ctx, c.Journal, c.uid, project.Position())
	if err != nil {
		return fmt.Errorf("%w: %w", errSource, err)
	}
	if !held {
		return errOvertaken
	}
	return nil
}

// install spares small packs a process, since a writer may be catching up under the project's lock.
func (c *bareCopy) install(next *state, packs []journal.Pack) error {
	var small []*odb.Pack
	held := 0
	for _, pack := range packs {
		if next.hasPack(pack.Checksum) {
			continue
		}
		// A thin pack's bases are in the packs before it.
		made, err := odb.NewStore(c.cache, next.facts, slices.Concat(next.packs, small)).Reindex(pack.Data)
		if err == nil {
			small, held = append(small, made.Open()), held+len(made.Data)
		}
		// git must see the earlier packs too.
		if err != nil || held > maxHeldBytes || len(small) == maxHeldPacks {
			if err := c.moveIn(next, small); err != nil {
				return err
			}
			small, held = nil, 0
		}
		if err != nil {
			if err := c.indexWithGit(next, pack); err != nil {
				return fmt.Errorf("index pack %s: %w", pack.Checksum, err)
			}
		}
	}
	return c.moveIn(next, small)
}

// These bound the packs that wait in memory to be joined.
const maxHeldBytes, maxHeldPacks = 8 << 20, 128

func (c *bareCopy) indexWithGit(next *state, pack journal.Pack) error {
	content := &source{from: bytes.NewReader(pack.Data)}
	if pack.BlobKey != "" {
		stored, err := c.Blobs.Open(c.ctx, pack.BlobKey)
		if err != nil {
			return fmt.Errorf("%w: %w", errSource, err)
		}
		defer func() { _ = stored.Close() }()
		content.from = stored
	}
	said, err := c.Git.Output(c.ctx, git.Command{GitDir: c.gitDir, Args: []string{"index-pack", "--stdin", "--fix-thin"}, Stdin: content})
	if err != nil {
		c.removeUnfinishedPacks()
		if failure := content.failure.Load(); failure != nil {
			return fmt.Errorf("%w: %w", errSource, *failure)
		}
		return err
	}
	// A thin pack gets another checksum as it is completed.
	checksum := pack.Checksum
	if pack.BlobKey == "" {
		checksum = plumbing.NewHash(strings.TrimSpace(strings.TrimPrefix(string(said), "pack")))
	}
	if next.hasPack(checksum) {
		return nil
	}
	opened, err := odb.OpenPack(packDir(c.gitDir), checksum)
	if err == nil {
		next.packs = append(next.packs, opened)
	}
	return err
}

// source keeps a failure to read, which git can only take for a damaged pack.
type source struct {
	from    io.Reader
	failure atomic.Pointer[error]
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure.Store(&err)
	}
	return n, err
}

// removeUnfinishedPacks keeps each try during an outage from taking more of the disk.
func (c *bareCopy) removeUnfinishedPacks() {
	files, _ := os.ReadDir(packDir(c.gitDir))
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "tmp_") {
			_ = os.Remove(filepath.Join(packDir(c.gitDir), file.Name())) // or it goes when the copy is next opened
		}
	}
}
