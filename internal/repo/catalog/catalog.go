// Package catalog knows a shelf's lessons as a set: which retire which, which are
// near copies, and what became of each over time.
//
// A Catalog is made from a tree alone and never changes, so every replica gives the
// same answers. The Cache makes the next one from what differs between two trees.
package catalog

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/keylock"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// rememberedShelves is how many projects have their catalog in memory, at under 1 KiB a lesson.
	rememberedShelves = 256
	// maxRead is how much of a lesson is compared with others.
	maxRead = 32 << 10
)

// Lesson is one file as a tree has it.
type Lesson struct {
	Path string
	Blob odb.ID
	// Sources are those that name their repository, and so can be checked.
	Sources []Source
	// uncheckable is a path that it cites without a repository, or "".
	uncheckable string
	supersedes  []string
	words       wordSet
}

// Source is a lesson's source with its id.
type Source struct {
	ID string
	gitshelf.LessonSource
}

// Catalog is the lessons of one tree. It is safe for concurrent use.
type Catalog struct {
	folder odb.ID
	// lessons are sorted by path.
	lessons    []*Lesson
	succession func() succession
}

// Cache is safe for concurrent use.
type Cache struct {
	catalogs  *lru.Cache[shelf, *Catalog]
	histories *lru.Cache[shelf, *history]
	// locks keep two requests from both reading a large shelf.
	locks keylock.Set
}

// shelf has the epoch, since a purge or a restore replaces the objects.
type shelf struct {
	uid   string
	epoch int64
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	catalogs, _ := lru.New[shelf, *Catalog](rememberedShelves) // the size is positive
	histories, _ := lru.New[shelf, *history](rememberedShelves)
	return &Cache{catalogs: catalogs, histories: histories}
}

// Forget empties the cache, as after a purge.
func (c *Cache) Forget() {
	c.catalogs.Purge()
	c.histories.Purge()
}

// Of returns the catalog of a project's root tree.
func (c *Cache) Of(ctx context.Context, project journal.Project, objects *odb.Store, tree odb.ID) (*Catalog, error) {
	folder, err := folderOf(objects, tree)
	if err != nil {
		return nil, err
	}
	unlock, err := c.locks.Lock(ctx, project.UID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	key := shelf{project.UID, project.Epoch}
	last, known := c.catalogs.Get(key)
	switch {
	case known && last.folder == folder:
		return last, nil
	case !known:
		last = &Catalog{}
	}
	next, err := last.advance(objects, folder)
	if err == nil {
		c.catalogs.Add(key, next)
	}
	return next, err
}

func folderOf(objects *odb.Store, tree odb.ID) (odb.ID, error) {
	entry, err := objects.Find(tree, lesson.Folder)
	return odb.Subtree(entry), err
}

// advance reads only the lessons that it does not have.
func (c *Catalog) advance(objects *odb.Store, folder odb.ID) (*Catalog, error) {
	from, kept := c.folder, c.lessons
	// A reader with an older snapshot lacks the tree of a newer catalog.
	if !from.IsZero() && !objects.Has(from) {
		from, kept = odb.ID{}, nil
	}
	next := &Catalog{folder: folder}
	next.lessons = make([]*Lesson, 0, len(kept)+1)
	// Git's order is that of full paths.
	err := eachChange(objects, from, folder, func(change odb.Change) (err error) {
		before, replaces := slices.BinarySearchFunc(kept, change.Path, byPath)
		if next.lessons, kept = append(next.lessons, kept[:before]...), kept[before:]; replaces {
			kept = kept[1:]
		}
		if !odb.IsRegular(change.New) {
			return nil
		}
		l := c.Find(change.Path)
		if l == nil || l.Blob != change.New.Hash {
			l, err = read(objects, change.Path, change.New.Hash)
		}
		next.lessons = append(next.lessons, l)
		return err
	})
	if err != nil {
		return nil, err
	}
	next.lessons = append(next.lessons, kept...)
	next.succession = sync.OnceValue(next.resolve)
	return next, nil
}

// eachChange visits the lessons that differ between two versions of their folder, by their full paths.
func eachChange(objects *odb.Store, from, to odb.ID, visit func(odb.Change) error) error {
	return objects.Diff(from, to, func(change odb.Change) error {
		if change.Path = lesson.Folder + "/" + change.Path; change.IsFolder() || !lesson.Is(change.Path) {
			return nil
		}
		return visit(change)
	})
}

func read(objects *odb.Store, name string, blob odb.ID) (*Lesson, error) {
	text, err := Text(objects, blob, maxRead)
	l := Parse(name, text)
	l.Blob = blob
	return l, err
}

// Text returns up to limit bytes of a lesson, with LF line endings. It is "" for a file that is no UTF-8 text.
func Text(objects *odb.Store, blob odb.ID, limit int) (string, error) {
	content, err := objects.Blob(blob)
	if _, isPointer := lfspointer.Parse(content); isPointer || errors.Is(err, odb.ErrUnreadable) {
		return "", nil
	}
	text, _ := document.Text(document.Markdown, content, limit)
	return text, err
}

// Parse reads a lesson that need not be stored.
func Parse(name, text string) *Lesson {
	matter, rest := lesson.Split(text)
	l := &Lesson{Path: name, supersedes: matter.Supersedes, words: wordsOf(rest)}
	for _, source := range matter.Sources {
		if source.Repository != "" {
			l.Sources = append(l.Sources, Source{lesson.SourceID(source), source})
		} else {
			l.uncheckable = source.Path
		}
	}
	for _, other := range matter.OtherSources() {
		if path.Ext(other) != "" && !strings.ContainsAny(other, " :") {
			l.uncheckable = other
		}
	}
	return l
}

func byPath(l *Lesson, name string) int { return strings.Compare(l.Path, name) }

// Find returns the lesson at a path, retired or not, or nil.
func (c *Catalog) Find(name string) *Lesson {
	at, found := slices.BinarySearchFunc(c.lessons, name, byPath)
	if !found {
		return nil
	}
	return c.lessons[at]
}

// All returns every lesson, by path. The caller does not change the slice.
func (c *Catalog) All() []*Lesson { return c.lessons }

// Sources returns, once each, what the lessons in force cite.
func (c *Catalog) Sources() (sources []Source) {
	seen := map[string]bool{}
	for _, l := range c.lessons {
		for _, source := range l.Sources {
			if !seen[source.ID] && !c.isRetired(l) {
				seen[source.ID], sources = true, append(sources, source)
			}
		}
	}
	return sources
}
