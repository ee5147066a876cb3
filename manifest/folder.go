package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// folder is a folder of the new tree, with what is known of it from the
// previous one. Nothing is read until it is opened.
type folder struct {
	path        string // ends in a slash; empty for the root
	id          plumbing.Hash
	oldID       plumbing.Hash // zero if the folder is new
	hadManifest bool
	// oldPage is the previous manifest that covered this folder. If that was
	// the folder's own, it is nil until the folder is opened.
	oldPage *page

	opened   bool
	items    []item           // in git order
	manifest object.TreeEntry // zero if the tree holds none here
	pages    plumbing.Hash    // the tree of PagesFolder, or zero

	revised  bool
	revision *revision // nil if the folder must be opened
}

// item is a subfolder or a document.
type item struct {
	entry object.TreeEntry
	sub   *folder // nil for a document
	row   string  // a document's table row, once known
}

func (f *folder) unchanged() bool { return f.id == f.oldID }

// knownInline reports whether oldPage holds all of the folder's rows.
func (f *folder) knownInline() bool { return f.unchanged() && !f.hadManifest }

// knownLinked reports whether the folder holds a right manifest of its own,
// which implies at least one document.
func (f *folder) knownLinked() bool { return f.unchanged() && f.hadManifest }

// rootFolder pairs tree with previous, unless previous's root manifest is one
// that cannot be built upon.
func (u *update) rootFolder(previous, tree plumbing.Hash) (*folder, error) {
	root := &folder{id: tree, oldPage: &page{}}
	entries, err := u.readTree("", previous)
	if err != nil {
		return nil, err
	}
	text, err := u.readManifest("", entries)
	if err != nil {
		return nil, err
	}
	if isCurrentRoot(text) {
		root.oldID, root.hadManifest, root.oldPage = previous, true, parsePage(text)
	}
	return root, nil
}

// open reads the folder's entries and pairs them with the previous ones.
func (u *update) open(f *folder) error {
	if f.opened {
		return nil
	}
	entries, err := u.readTree(f.path, f.id)
	if err != nil {
		return err
	}
	old, err := u.readPrevious(f, entries)
	if err != nil {
		return err
	}
	f.opened, f.items = true, make([]item, 0, len(entries))
	for _, entry := range entries {
		// Most entries are as they were, and in the same order.
		at, found := 0, len(old) > 0 && old[0] == entry
		if !found {
			at, found = slices.BinarySearchFunc(old, entry, inGitOrder)
		}
		var was object.TreeEntry
		if old = old[at:]; found {
			was, old = old[0], old[1:]
		}
		f.add(entry, was)
	}
	return nil
}

func inGitOrder(a, b object.TreeEntry) int { return strings.Compare(orderOf(a), orderOf(b)) }

// orderOf is what git sorts an entry by.
func orderOf(entry object.TreeEntry) string {
	if entry.Mode == filemode.Dir {
		return entry.Name + "/"
	}
	return entry.Name
}

// readPrevious loads f.oldPage and returns the folder's previous entries.
func (u *update) readPrevious(f *folder, entries []object.TreeEntry) ([]object.TreeEntry, error) {
	if !f.unchanged() {
		var err error
		if entries, err = u.readTree(f.path, f.oldID); err != nil {
			return nil, err
		}
	}
	if f.oldPage == nil {
		text, err := u.readManifest(f.path, entries)
		var pages []string
		if at, found := slices.BinarySearchFunc(entries, object.TreeEntry{Name: PagesFolder, Mode: filemode.Dir}, inGitOrder); err == nil && found {
			pages, err = u.readPages(f, entries[at].Hash)
		}
		if err != nil {
			return nil, err
		}
		f.oldPage = parsePage(append(pages, text)...)
	}
	return entries, nil
}

func (f *folder) add(entry, old object.TreeEntry) {
	switch {
	case entry.Name == Name:
		if entry.Mode != filemode.Dir {
			f.manifest = entry
		}
	case entry.Name == PagesFolder && entry.Mode == filemode.Dir:
		f.pages = entry.Hash
	case entry.Mode == filemode.Dir:
		f.items = append(f.items, item{entry: entry, sub: f.subfolder(entry, old)})
	case isGitDotFile(entry.Name):
	case entry == old:
		f.items = append(f.items, item{entry: entry, row: f.oldPage.row(f.path + entry.Name)})
	default:
		f.items = append(f.items, item{entry: entry})
	}
}

func (f *folder) subfolder(entry, old object.TreeEntry) *folder {
	sub := &folder{path: f.path + entry.Name + "/", id: entry.Hash}
	if old.Mode == filemode.Dir {
		sub.oldID, sub.hadManifest = old.Hash, f.oldPage.linked[sub.path]
	}
	if !sub.hadManifest {
		sub.oldPage = f.oldPage
	}
	return sub
}

func isGitDotFile(name string) bool {
	return name == ".gitattributes" || name == ".gitignore" || name == ".gitkeep"
}

func (u *update) readTree(path string, id plumbing.Hash) ([]object.TreeEntry, error) {
	if id.IsZero() {
		return nil, nil
	}
	entries, err := u.src.Tree(id)
	if err != nil {
		return nil, fmt.Errorf("read folder %q: %w", "/"+path, err)
	}
	return entries, nil
}

// readManifest returns the manifest among a folder's entries, or "" if there is none.
func (u *update) readManifest(path string, entries []object.TreeEntry) (string, error) {
	for _, entry := range entries {
		if entry.Name == Name && entry.Mode == filemode.Regular {
			content, err := u.readBlob(path+Name, entry.Hash)
			return string(content), err
		}
	}
	return "", nil
}

func (u *update) readBlob(path string, id plumbing.Hash) ([]byte, error) {
	content, err := u.src.Blob(id)
	if err != nil {
		return nil, fmt.Errorf("read file %q: %w", path, err)
	}
	return content, nil
}
