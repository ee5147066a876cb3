package manifest

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A change to a folder that has pages is made without opening the folder, or the pages that it leaves alone.
//
// Each such page stands as one line, with the rank of its first and the size of all. That gives the
// same cuts as its own lines would: every other line in a page ranks below the page's first and
// below the next page's first, so it is no cut and bounds none, while those two stay.

// revision is a folder's lines after a change.
type revision struct {
	// changed has only the items that differ from the previous tree's.
	changed *folder
	lines   []line
	// pages are the previous tree's, by their paths.
	pages map[string]*oldPage
}

// outline is what is remembered of a page.
type outline struct {
	blob plumbing.Hash
	// order is that of its first line.
	order string
	// lines counts them, size is their bytes, and leastWeight a lower bound on their documents' rows.
	lines, size, leastWeight int
}

type oldPage struct {
	outline
	key string
}

// revise returns nil unless f had pages that nobody has touched, and still weighs more than the budget.
func (u *update) revise(f *folder) (_ *revision, err error) {
	if !f.revised && f.hadManifest && !f.unchanged() {
		f.revision, err = u.makeRevision(f)
		f.revised = true
	}
	return f.revision, err
}

func (u *update) makeRevision(f *folder) (*revision, error) {
	pages, err := u.src.Find(f.oldID, PagesFolder)
	if err != nil || pages.Mode != filemode.Dir {
		return nil, err
	}
	var changes [][2]object.TreeEntry
	touched := false
	err = u.src.Align([]plumbing.Hash{f.oldID, f.id}, func(name string, entries []object.TreeEntry) error {
		changes, touched = append(changes, [2]object.TreeEntry(entries)), touched || name == Name || name == PagesFolder
		return nil
	})
	if err != nil || touched {
		return nil, err
	}
	r := &revision{changed: &folder{path: f.path, oldPage: &page{linked: map[string]bool{}}}, pages: map[string]*oldPage{}}
	if r.changed.manifest, err = u.src.Find(f.oldID, Name); err != nil {
		return nil, err
	}
	if err := u.listOldPages(r, pages.Hash); err != nil || len(r.lines) == 0 {
		return nil, err
	}
	if err := u.applyChanges(r, changes); err != nil || leastWeightOf(f.path, r.lines) < budget {
		return nil, err
	}
	return r, nil
}

// listOldPages gives the revision one line for each page that has entries of the folder.
func (u *update) listOldPages(r *revision, pagesTree plumbing.Hash) error {
	path := r.changed.path
	folders, err := u.readTree(path+PagesFolder, pagesTree)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		old := &oldPage{key: folder.Name}
		if old.outline, err = u.outlineOf(path, folder); err != nil {
			return err
		}
		r.pages[pageAt(path, old.key)] = old
		if old.lines > 0 {
			r.lines = append(r.lines, line{order: old.order, kept: old})
		}
	}
	slices.SortFunc(r.lines, byOrder)
	return nil
}

func byOrder(a, b line) int { return strings.Compare(a.order, b.order) }

func (u *update) outlineOf(path string, page object.TreeEntry) (outline, error) {
	if known, ok := u.builder.outlines.Get(page.Hash); ok {
		return known, nil
	}
	file, err := u.src.Find(page.Hash, Name)
	if err != nil {
		return outline{}, err
	}
	lines, err := u.readLines(path, file.Hash)
	if err != nil {
		return outline{}, err
	}
	o := outline{blob: file.Hash, lines: len(lines), leastWeight: leastWeightOf(path, lines)}
	for _, l := range lines {
		o.size += len(l.inPage)
	}
	if len(lines) > 0 {
		o.order = strings.Clone(lines[0].order)
	}
	u.builder.outlines.Add(page.Hash, o)
	return o, nil
}

// readLines returns a page's rows and links to subfolders, in git order. A page of pages has none.
func (u *update) readLines(path string, page plumbing.Hash) ([]line, error) {
	content, err := u.readBlob(path+PagesFolder, page)
	lines := make([]line, 0, bytes.Count(content, []byte("\n")))
	for text := range strings.Lines(string(content)) {
		if rest, ok := strings.CutPrefix(text, rowPrefix); ok {
			lines = append(lines, line{order: strings.TrimPrefix(parsePathSpan(rest), path), row: text, inPage: text})
		} else if rest, ok := strings.CutPrefix(text, linkPrefix); ok {
			if order := strings.TrimSuffix(strings.TrimPrefix(parsePathSpan(rest), path), Name); !strings.HasPrefix(order, PagesFolder+"/") {
				lines = append(lines, line{order: order, inPage: text})
			}
		}
	}
	slices.SortFunc(lines, byOrder)
	return lines, err
}

// unfold puts their own lines in the place of the chosen lines that stand for pages.
func (u *update) unfold(path string, lines []line, chosen func(at int) bool) ([]line, error) {
	count := len(lines)
	for at, l := range lines {
		if l.kept != nil && chosen(at) {
			count += l.kept.lines
		}
	}
	unfolded := make([]line, 0, count)
	for at, l := range lines {
		if l.kept == nil || !chosen(at) {
			unfolded = append(unfolded, l)
			continue
		}
		own, err := u.readLines(path, l.kept.blob)
		if err != nil {
			return nil, err
		}
		unfolded = append(unfolded, own...)
	}
	return unfolded, nil
}

// applyChanges takes each entry that differs, as it was and as it is.
func (u *update) applyChanges(r *revision, changes [][2]object.TreeEntry) (err error) {
	f, affected, replaced := r.changed, map[int]bool{}, map[string]bool{}
	for _, change := range changes {
		order := orderOf(cmp.Or(change[0], change[1]))
		at, isFirst := slices.BinarySearchFunc(r.lines, line{order: order}, byOrder)
		// The page before ends at a page's first line, which may go.
		affected[max(at-1, 0)], replaced[order] = true, true
		if isFirst {
			affected[at] = true
		}
	}
	if r.lines, err = u.unfold(f.path, r.lines, func(at int) bool { return affected[at] }); err != nil {
		return err
	}
	r.lines = slices.DeleteFunc(r.lines, func(l line) bool {
		if replaced[l.order] && l.row == "" {
			f.oldPage.linked[f.path+l.order] = true
		}
		return replaced[l.order]
	})
	for _, change := range changes {
		if change[1].Mode != filemode.Empty {
			f.add(change[1], change[0])
		}
	}
	added, err := u.linesOf(f)
	r.lines = append(r.lines, added...)
	slices.SortStableFunc(r.lines, byOrder)
	return err
}

func leastWeightOf(path string, lines []line) (total int) {
	for _, l := range lines {
		if l.kept != nil {
			total += l.kept.leastWeight
		} else {
			total += max(len(l.row), rowOverhead+len(path)+len(l.order))
		}
	}
	return total
}

// syncRevised is split for a revision.
func (u *update) syncRevised(r *revision) error {
	f := r.changed
	if err := u.syncSubfolders(f); err != nil {
		return err
	}
	text, pages, err := u.paginate(f.path, r.lines)
	if err != nil {
		return err
	}
	u.writeOver(f.manifest, f.path+Name, text)
	present := make(map[string]object.TreeEntry, len(r.pages))
	for path, old := range r.pages {
		present[path] = object.TreeEntry{Mode: filemode.Regular, Hash: old.blob}
	}
	u.replacePages(present, pages)
	return nil
}
