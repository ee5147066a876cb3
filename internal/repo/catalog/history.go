package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// maxMoves bounds the files of one landing that are compared to find those that were moved and edited at once.
const maxMoves = 200

// Version is one text that a lesson has had.
type Version struct {
	Blob, Landing odb.ID
	// Path is where it was written.
	Path string
	// Order is higher for a later landing.
	Order int
}

// Past is how a lesson came to be as it is. It follows the lesson through moves.
type Past struct {
	// Versions are oldest first, and end with the present one. Those that were undone are not among them.
	Versions []Version
	// Blobs has the undone ones too.
	Blobs []odb.ID
}

// Present returns the version that the lesson has.
func (p Past) Present() Version { return p.Versions[len(p.Versions)-1] }

// Entry is a lesson with its past.
type Entry struct {
	*Lesson
	Past
	// Twin is a near copy of it, or nil. Both are in force.
	Twin *Lesson
}

// history is the pasts as of one landing.
type history struct {
	landing, folder odb.ID
	landings        int
	pasts           map[string]Past
	// deleted has the pasts of lessons that are gone by their last blob, with which a revert brings them back.
	deleted map[odb.ID]Past
	// entries are those of the catalog of entriesOf.
	entries   []Entry
	entriesOf *Catalog
}

// Entries returns the lessons of a tip's catalog, the first written first. The caller does not change them,
// and makes one call for a project at a time. The first call reads every landing; one that is cancelled keeps its progress.
func (c *Cache) Entries(ctx context.Context, project journal.Project, objects *odb.Store, tip *odb.Node, lessons *Catalog) ([]Entry, error) {
	key := shelf{project.UID, project.Epoch}
	h, _ := c.histories.Get(key)
	var unread []*odb.Node
	landing := tip
	for ; landing != nil && (h == nil || landing.ID != h.landing); landing = landing.FirstParent() {
		unread = append(unread, landing)
	}
	if landing == nil {
		h = &history{pasts: map[string]Past{}, deleted: map[odb.ID]Past{}}
		c.histories.Add(key, h)
	}
	for _, landing := range slices.Backward(unread) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := h.read(objects, landing); err != nil {
			return nil, err
		}
	}
	if h.entriesOf != lessons {
		h.entries, h.entriesOf = h.list(lessons), lessons
	}
	return h.entries, nil
}

// read changes nothing if it fails.
func (h *history) read(objects *odb.Store, landing *odb.Node) error {
	folder, err := folderOf(objects, landing.Tree)
	if err != nil {
		return err
	}
	var written, deleted []odb.Change
	err = eachChange(objects, h.folder, folder, func(change odb.Change) error {
		if odb.IsRegular(change.New) {
			written = append(written, change)
		} else if odb.IsRegular(change.Old) {
			deleted = append(deleted, change)
		}
		return nil
	})
	if err != nil {
		return err
	}
	movedFrom, err := editedMoves(objects, written, deleted)
	if err != nil {
		return err
	}
	h.landing, h.folder, h.landings = landing.ID, folder, h.landings+1
	for _, change := range deleted {
		h.deleted[change.Old.Hash] = h.pasts[change.Path]
		delete(h.pasts, change.Path)
	}
	for _, change := range written {
		past, known := h.pasts[change.Path]
		if !known {
			blob := cmp.Or(movedFrom[change.Path], change.New.Hash)
			past = h.deleted[blob]
			delete(h.deleted, blob)
		}
		h.pasts[change.Path] = past.with(Version{Blob: change.New.Hash, Landing: landing.ID, Path: change.Path, Order: h.landings})
	}
	return nil
}

// with leaves p's slices as they are, since entries share them.
func (p Past) with(next Version) Past {
	if at := slices.IndexFunc(p.Versions, func(v Version) bool { return v.Blob == next.Blob }); at >= 0 {
		p.Versions = slices.Clip(p.Versions[:at+1])
		return p
	}
	if p.Versions = append(p.Versions, next); !slices.Contains(p.Blobs, next.Blob) {
		p.Blobs = append(p.Blobs, next.Blob)
	}
	return p
}

// editedMoves returns, for each new path, the deleted blob of which it is a near copy and no exact one.
func editedMoves(objects *odb.Store, written, deleted []odb.Change) (map[string]odb.ID, error) {
	if len(deleted) == 0 || len(written) == 0 || len(written)+len(deleted) > maxMoves {
		return nil, nil
	}
	var gone []*Lesson
	for _, change := range deleted {
		if !slices.ContainsFunc(written, func(other odb.Change) bool { return other.New.Hash == change.Old.Hash }) {
			l, err := read(objects, change.Path, change.Old.Hash)
			if err != nil {
				return nil, err
			}
			gone = append(gone, l)
		}
	}
	moves := map[string]odb.ID{}
	for _, change := range written {
		if !change.Added() || slices.ContainsFunc(deleted, func(other odb.Change) bool { return other.Old.Hash == change.New.Hash }) {
			continue
		}
		l, err := read(objects, change.Path, change.New.Hash)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(gone, l.IsNearCopy); at >= 0 {
			moves[change.Path] = gone[at].Blob
			gone = slices.Delete(gone, at, at+1)
		}
	}
	return moves, nil
}

func (h *history) list(lessons *Catalog) []Entry {
	entries := make([]Entry, len(lessons.lessons))
	for i, l := range lessons.lessons {
		entries[i] = Entry{Lesson: l, Past: h.pasts[l.Path]}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Versions[0].Order, b.Versions[0].Order) })
	var earlier []*Entry
	for i := range entries {
		entry := &entries[i]
		if lessons.isRetired(entry.Lesson) {
			continue
		}
		if at := slices.IndexFunc(earlier, func(other *Entry) bool { return entry.IsNearCopy(other.Lesson) }); at >= 0 {
			entry.Twin, earlier[at].Twin = earlier[at].Lesson, cmp.Or(earlier[at].Twin, entry.Lesson)
		}
		earlier = append(earlier, entry)
	}
	return entries
}
