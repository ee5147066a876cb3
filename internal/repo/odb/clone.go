package odb

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

const (
	// maxClonedObjects bounds the memory of a clone that is made in process, at about 100 bytes for each.
	maxClonedObjects = 1 << 20
	// maxSideCommits bounds the commits beside the main line, which are walked for each clone.
	maxSideCommits = 400
	// maxMadeBytes bounds the entries that are not copied, such as deltas whose bases a clone leaves out.
	maxMadeBytes = 8 << 20
)

// Clone is a pack of all that some commits reach. Its entries are still in the store's packs, and were checked.
type Clone struct {
	// Size is that of the whole pack.
	Size               int64
	objects, madeBytes int
	parts              []clonePart
}

// clonePart is some made bytes, and then a run of a stored pack.
type clonePart struct {
	made     []byte
	pack     *Pack
	from, to int64
}

// reach lists the objects of a line of first parents, in the order in which they became reachable.
// A clone then walks only the commits that are new since the last.
type reach struct {
	// turn is held to plan a clone, so that one project's clones take one core.
	turn chan struct{}
	tip  *Node
	ids  []ID
	has  map[ID]struct{}
	// counts says how many of ids each commit of the line reaches.
	counts map[ID]int
}

// Clone plans the pack for a client that has nothing. Main is the tip of a branch that is never
// rewritten. It fails with ErrNotThin or ErrUnreadable if that is work for git.
func (s *Store) Clone(ctx context.Context, main *Node, wants []*Node) (*Clone, error) {
	var line *Node
	for _, want := range wants {
		if main.HasFirstAncestor(want) && (line == nil || want.IsNewerThan(line)) {
			line = want
		}
	}
	objects := 0
	for _, pack := range s.stored {
		objects += pack.Objects()
	}
	if line == nil || objects > maxClonedObjects {
		return nil, ErrNotThin
	}
	r := &s.shared.reach
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := r.advance(ctx, s, line); err != nil {
		return nil, err
	}

	clone := &Clone{}
	j := s.newJoiner(s.stored, clone.add)
	j.selective, j.placed = true, make(map[ID]placement, r.counts[line.ID])
	for _, id := range r.ids[:r.counts[line.ID]] {
		j.placed[id] = placement{}
	}
	err := s.eachReached(ctx, wants, maxSideCommits, func(id ID) bool {
		_, known := j.placed[id]
		j.placed[id] = placement{}
		return !known
	})
	if err == nil {
		err = j.run()
	}
	// git knows the empty tree without storing it, and still sends it.
	if empty, wanted := j.placed[EmptyTree]; err == nil && wanted && empty.offset == 0 {
		err = j.write(EmptyTree, 0, appendWhole(nil, rawObject{kind: plumbing.TreeObject}, storers), extent{})
	}
	if err == nil && clone.objects < len(j.placed) {
		err = fmt.Errorf("%w: %d objects are missing", ErrCorrupt, len(j.placed)-clone.objects)
	}
	clone.Size = j.size + int64(idSize)
	return clone, err
}

// advance keeps what it has finished when it fails.
func (r *reach) advance(ctx context.Context, s *Store, to *Node) error {
	if _, known := r.counts[to.ID]; known {
		return nil
	}
	if r.tip == nil || !to.HasFirstAncestor(r.tip) {
		r.tip, r.ids, r.has, r.counts = nil, nil, map[ID]struct{}{}, map[ID]int{}
	}
	var unread []*Node
	for commit := to; commit != nil && (r.tip == nil || commit.ID != r.tip.ID); commit = commit.FirstParent() {
		unread = append(unread, commit)
	}
	for _, commit := range slices.Backward(unread) {
		before := len(r.ids)
		err := s.eachReached(ctx, []*Node{commit}, math.MaxInt, func(id ID) bool {
			_, known := r.has[id]
			if !known {
				r.has[id], r.ids = struct{}{}, append(r.ids, id)
			}
			return !known
		})
		if err != nil {
			for _, id := range r.ids[before:] {
				delete(r.has, id)
			}
			r.ids = r.ids[:before]
			return err
		}
		r.tip, r.counts[commit.ID] = commit, len(r.ids)
	}
	return nil
}

// eachReached passes add the commits that tips reach, and what each brought. It goes no further
// than a commit for which add reports that it is not new.
func (s *Store) eachReached(ctx context.Context, tips []*Node, maxCommits int, add func(ID) (isNew bool)) error {
	for todo := slices.Clone(tips); len(todo) > 0; {
		commit := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; !add(commit.ID) {
			continue
		}
		if maxCommits--; maxCommits < 0 {
			return ErrNotThin
		}
		todo = append(todo, commit.Parents...)
		add(commit.Tree)
		err := s.Introduced(commit, func(change Change) error {
			if !change.Deleted() && change.New.Mode != filemode.Submodule {
				add(change.New.Hash)
			}
			return nil
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (c *Clone) add(_ ID, made []byte, copied extent) error {
	c.objects++
	if c.madeBytes += len(made); c.madeBytes > maxMadeBytes {
		return ErrNotThin
	}
	to := copied.offset + int64(len(copied.data))
	if last := len(c.parts) - 1; last >= 0 && made == nil && c.parts[last].pack == copied.pack && c.parts[last].to == copied.offset {
		c.parts[last].to = to
	} else {
		c.parts = append(c.parts, clonePart{made: bytes.Clone(made), pack: copied.pack, from: copied.offset, to: to})
	}
	return nil
}

// Send writes the pack. The store's packs must still be held.
func (c *Clone) Send(to io.Writer) error {
	const step = 256 << 10
	sum := sha1.New()
	out := bufio.NewWriterSize(io.MultiWriter(to, sum), step)
	// A bufio.Writer keeps its first error for Flush.
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte(packMagic), uint32(c.objects)))
	var w window
	for _, part := range c.parts {
		_, _ = out.Write(part.made)
		if part.pack != nil && part.pack != w.pack {
			w = window{pack: part.pack, data: w.data[:0]}
		}
		for from := part.from; from < part.to; from += step {
			run, err := w.read(from, min(from+step, part.to))
			if err == nil {
				_, err = out.Write(run.data)
			}
			if err != nil {
				return err
			}
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}
