// Package witness notices when the database goes back in time, as it does when a
// standby that lagged is promoted, or an older file or snapshot is put back.
//
// A database cannot tell that it has lost writes, so each server keeps a list,
// outside the database, of the positions that it has seen in each project. A
// position joins the list only while the journal still holds the one before it.
// The list is therefore one line of history, of which the journal holds a prefix.
//
// The lists are not synced, and a failure to write one is ignored. They only
// serve to report a loss. The journal's compare-and-swap and the bare copies
// check positions by themselves.
package witness

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// maxListBytes is room for over a thousand positions. A longer list is thinned.
const maxListBytes = 64 << 10

// Witness is safe for concurrent use.
type Witness struct {
	dir     string
	journal journal.Journal

	// mu guards the files too. It is never held while the journal is read.
	mu sync.Mutex
	// last has the end of each project's list, once that has been read.
	last map[string]journal.Position
}

// New keeps its lists in dir, one file for each project.
func New(dir string, j journal.Journal) *Witness {
	return &Witness{dir: dir, journal: j, last: map[string]journal.Position{}}
}

// Loss is a stretch of a project's history that the journal had, and has no longer.
type Loss struct {
	// After is the number of the last event that is known to have survived. Some
	// later ones may have too, since a server does not see every position.
	After int64
	// First and Last are the lost positions that this server saw first and last.
	First, Last journal.Position
}

// Observe notes a position that the caller has just read from a project's row.
// If the journal has lost one that was noted earlier, it returns that loss
// instead, and does so at every call until Accept.
func (w *Witness) Observe(ctx context.Context, uid string, at journal.Position) (*Loss, error) {
	for {
		w.mu.Lock()
		last := w.end(uid)
		w.mu.Unlock()
		if at == last {
			return nil, nil
		}
		held, err := journal.Holds(ctx, w.journal, uid, last)
		if err != nil {
			return nil, err
		}
		if !held {
			return w.Measure(ctx, uid, last)
		}
		// A row that is behind the list was read before somebody else's write.
		if at.Seq <= last.Seq || w.Extend(uid, last, at) {
			return nil, nil
		}
	}
}

// EndsAt reports whether the position is the last that was noted.
func (w *Witness) EndsAt(uid string, at journal.Position) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.end(uid) == at
}

// Extend adds positions that follow from, and reports whether the list ended there.
func (w *Witness) Extend(uid string, from journal.Position, next ...journal.Position) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.end(uid) != from {
		return false
	}
	w.last[uid] = next[len(next)-1]
	if size := w.write(uid, os.O_APPEND, next); size > maxListBytes {
		w.write(uid, os.O_TRUNC, thin(w.read(uid)))
	}
	return true
}

// thin drops every other position of the older half, so that the gaps grow with age.
func thin(list []journal.Position) (kept []journal.Position) {
	for i, at := range list {
		if i%2 == 0 || i >= len(list)/2 {
			kept = append(kept, at)
		}
	}
	return kept
}

// Measure finds where the loss of a position that the journal lacks began.
func (w *Witness) Measure(ctx context.Context, uid string, lost journal.Position) (*Loss, error) {
	w.mu.Lock()
	earlier := slices.DeleteFunc(w.read(uid), func(at journal.Position) bool { return at.Seq >= lost.Seq })
	w.mu.Unlock()
	loss := &Loss{First: lost, Last: lost}
	for len(earlier) > 0 {
		middle := len(earlier) / 2
		held, err := journal.Holds(ctx, w.journal, uid, earlier[middle])
		if err != nil {
			return nil, err
		}
		if held {
			loss.After, earlier = earlier[middle].Seq, earlier[middle+1:]
		} else {
			loss.First, earlier = earlier[middle], earlier[:middle]
		}
	}
	return loss, nil
}

// Accept cuts a loss off the list, once it has been reported.
func (w *Witness) Accept(uid string, loss Loss) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.end(uid) != loss.Last {
		return // Another caller has accepted it.
	}
	kept := slices.DeleteFunc(w.read(uid), func(at journal.Position) bool { return at.Seq > loss.After })
	w.write(uid, os.O_TRUNC, kept)
	w.last[uid] = endOf(kept)
}

// Forget removes the list of a project that the journal does not have.
func (w *Witness) Forget(uid string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.last, uid)
	_ = os.Remove(filepath.Join(w.dir, uid))
}

// Projects returns the uids of those that have a list.
func (w *Witness) Projects() []string {
	files, _ := os.ReadDir(w.dir)
	w.mu.Lock()
	defer w.mu.Unlock()
	uids := slices.Collect(maps.Keys(w.last))
	for _, file := range files {
		if _, known := w.last[file.Name()]; !known {
			uids = append(uids, file.Name())
		}
	}
	return uids
}

// end is called with mu held.
func (w *Witness) end(uid string) journal.Position {
	last, known := w.last[uid]
	if !known {
		last = endOf(w.read(uid))
		w.last[uid] = last
	}
	return last
}

func endOf(list []journal.Position) journal.Position {
	if len(list) == 0 {
		return journal.Position{}
	}
	return list[len(list)-1]
}

// read passes over lines that a power cut or the disk has damaged.
func (w *Witness) read(uid string) (list []journal.Position) {
	text, _ := os.ReadFile(filepath.Join(w.dir, uid))
	for line := range strings.Lines(string(text)) {
		if at, ok := Parse(strings.TrimSpace(line)); ok {
			list = append(list, at)
		}
	}
	return list
}

// write appends to the file or replaces it, and returns its size.
func (w *Witness) write(uid string, mode int, list []journal.Position) (size int64) {
	path, flags := filepath.Join(w.dir, uid), os.O_CREATE|os.O_WRONLY|mode
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil && os.MkdirAll(w.dir, 0o700) == nil {
		file, err = os.OpenFile(path, flags, 0o600)
	}
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	var lines strings.Builder
	for _, at := range list {
		lines.WriteString(Format(at) + "\n")
	}
	if _, err := file.WriteString(lines.String()); err != nil {
		return 0
	}
	size, _ = file.Seek(0, io.SeekCurrent)
	return size
}

// Format writes a position with a checksum, so that a bad byte on the disk is
// never taken for a history that the journal has lost.
func Format(at journal.Position) string {
	text := fmt.Sprintf("%d:%s", at.Seq, at.UID)
	return fmt.Sprintf("%s:%08x", text, crc32.ChecksumIEEE([]byte(text)))
}

// Parse reads what Format wrote.
func Parse(text string) (at journal.Position, ok bool) {
	fields := strings.Split(text, ":")
	if len(fields) != 3 {
		return at, false
	}
	at.Seq, _ = strconv.ParseInt(fields[0], 10, 64) // A bad number fails the comparison.
	at.UID = fields[1]
	return at, Format(at) == text
}
