package browse

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

const (
	// maxTextBytes is the largest file that is read to be shown.
	maxTextBytes = 8 << 20

	rememberedDescriptions = 8192
	rememberedBlames       = 64
)

// Memo keeps what is costly to work out. It is keyed by content, so it serves
// all projects and never goes stale. It is safe for concurrent use.
type Memo struct {
	descriptions *lru.Cache[describedBlob, document.Description]
	blames       *lru.Cache[version, []odb.ID]
}

type describedBlob struct {
	id   odb.ID
	kind document.Kind
}

// NewMemo returns an empty memo.
func NewMemo() *Memo {
	// These fail only on a size below 1.
	descriptions, _ := lru.New[describedBlob, document.Description](rememberedDescriptions)
	blames, _ := lru.New[version, []odb.ID](rememberedBlames)
	return &Memo{descriptions, blames}
}

// Document is whatever a commit has at a path.
type Document struct {
	Commit, Path string
	Type         gitshelf.EntryType
	Markdown     bool
	// Content is empty for a folder.
	Content
	entry odb.Entry
}

// Open finds a file or folder.
func (b Browser) Open(ref, name string) (Document, error) {
	name = strings.Trim(name, "/")
	commit, entry, err := b.find(ref, name)
	if err != nil {
		return Document{}, err
	}
	d := Document{Commit: commit.String(), Path: name, Type: EntryType(entry), entry: entry}
	if entry.Mode != filemode.Dir {
		d.Markdown = odb.IsRegular(entry) && document.KindOf(entry) == document.Markdown
		d.Content, err = b.content(entry, maxTextBytes)
	}
	return d, err
}

// Listing is one page of a folder, its subfolders first.
type Listing struct {
	Items []Item
	// Total counts the items of all pages.
	Total int
	// Readme is the file that introduces the folder, if any.
	Readme Item
}

// Item is one name in a listing.
type Item struct {
	Name, Path string
	Type       gitshelf.EntryType
	// Size is a file's bytes, or the number of a folder's items.
	Size int64
	// Description is what a shelf's manifest says of a file.
	document.Description
}

// List lists a folder, without a shelf's manifests.
func (b Browser) List(memo *Memo, folder Document, skip, limit int) (Listing, error) {
	entries, err := b.Store.Tree(odb.Subtree(folder.entry))
	if err != nil {
		return Listing{}, err
	}
	var listing Listing
	var readme odb.Entry
	for entry := range b.visible(entries) {
		if isReadme(entry) && (readme.Name == "" || document.KindOf(entry) == document.Markdown) {
			readme = entry
		}
		listing.Total++
		if listing.Total <= skip || len(listing.Items) == limit {
			continue
		}
		item, err := b.item(memo, folder.Path, entry)
		if err != nil {
			return listing, err
		}
		listing.Items = append(listing.Items, item)
	}
	if readme.Name != "" {
		listing.Readme, err = b.item(memo, folder.Path, readme)
	}
	return listing, err
}

func isReadme(entry odb.Entry) bool {
	stem, _, _ := strings.Cut(entry.Name, ".")
	return odb.IsRegular(entry) && strings.EqualFold(stem, "readme") && strings.Count(entry.Name, ".") < 2
}

// visible yields the folders and then the files. It makes no copy, since a folder may be huge.
func (b Browser) visible(entries []odb.Entry) iter.Seq[odb.Entry] {
	return func(yield func(odb.Entry) bool) {
		for _, folders := range []bool{true, false} {
			for _, entry := range entries {
				if (entry.Mode == filemode.Dir) == folders && !b.IsGenerated(entry.Name) && !yield(entry) {
					return
				}
			}
		}
	}
}

func (b Browser) item(memo *Memo, folder string, entry odb.Entry) (item Item, err error) {
	item = Item{Name: entry.Name, Path: path.Join(folder, entry.Name), Type: EntryType(entry)}
	if entry.Mode == filemode.Dir {
		inside, err := b.Store.Tree(entry.Hash)
		for range b.visible(inside) {
			item.Size++
		}
		return item, err
	}
	if !entry.Mode.IsFile() {
		return item, nil
	}
	if item.Size, err = b.fileSize(entry); err != nil || b.Project.Kind != gitshelf.KindShelf {
		return item, err
	}
	item.Description, err = b.describe(memo, entry)
	item.Title = cmp.Or(item.Title, document.Title(entry.Name))
	return item, err
}

func (b Browser) describe(memo *Memo, entry odb.Entry) (document.Description, error) {
	key := describedBlob{entry.Hash, document.KindOf(entry)}
	if known, ok := memo.descriptions.Get(key); ok {
		return known, nil
	}
	data, err := b.Store.Blob(entry.Hash)
	if errors.Is(err, odb.ErrUnreadable) {
		return document.Description{}, nil
	} else if err != nil {
		return document.Description{}, err
	}
	description := document.Describe(key.kind, data)
	memo.descriptions.Add(key, description)
	return description, nil
}

// IsMarkdown goes by a file's name.
func IsMarkdown(name string) bool { return document.KindOf(odb.Entry{Name: name}) == document.Markdown }
