package manifest

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A folder with too many entries for one manifest lists them in pages, and its manifest lists
// those. A page is PagesFolder/KEY/MANIFEST.md, so that whatever knows a manifest by its name,
// such as a clone's merge driver or a .gitattributes, knows a page too.

// PagesFolder is reserved in every folder.
const PagesFolder = "MANIFEST.pages"

// pageBudget is the size that every manifest stays under.
const pageBudget = 32 << 10

// pageUp leads from a page to its folder.
const pageUp = "../../"

// line is a document's row, or a link to a subfolder or a page.
type line struct {
	// order is the name of the folder's first entry that it stands for, with a slash if that is a folder.
	order string
	row   string
	// page is the key of the page that it links to.
	page string
	// inPage is its text in a page, once that is known.
	inPage string
	// kept is set on a line that stands for all those of a page of the previous tree.
	kept *oldPage
}

func (l line) first() string { return strings.TrimSuffix(l.order, "/") }

// render writes the line into a manifest from which up leads to the folder at path.
func (l line) render(path, up string) string {
	switch {
	case l.row != "":
		return l.row
	case up == pageUp && l.inPage != "":
		return l.inPage
	case l.page != "":
		return formatLink(path, up, PagesFolder, l.page) + ": from " + pathSpan(l.first()) + "\n"
	}
	return formatLink(path, up, l.first()) + "\n"
}

// listing is one manifest's text. The lines are all pages, or else rows and subfolders.
func (u *update) listing(path, up string, lines []line) (string, error) {
	lines, err := u.unfold(path, lines, func(int) bool { return true })
	var rows, links []string
	heading := foldersHeading
	for _, l := range lines {
		if l.row != "" {
			rows = append(rows, l.row)
			continue
		}
		if links = append(links, l.render(path, up)); l.page != "" {
			heading = pagesHeading
		}
	}
	parts := []string{folderHeader(path)}
	if len(rows) > 0 {
		parts = append(append(parts, tableHeader), rows...)
	}
	if len(links) > 0 {
		parts = append(append(parts, heading), links...)
	}
	return strings.Join(parts, ""), err
}

func pageAt(path, key string) string { return path + PagesFolder + "/" + key + "/" + Name }

// asItWas stands for the text of a page that the previous tree has at the same path.
const asItWas = "\x00"

// paginate returns a folder's manifest, and its pages by their paths.
func (u *update) paginate(path string, lines []line) (text string, pages map[string]string, err error) {
	room := pageBudget - 1 - len(folderHeader(path)) - len(tableHeader) - max(len(foldersHeading), len(pagesHeading))
	pages = map[string]string{}
	for level := 0; ; level++ {
		offsets, count := make([]int, len(lines)+1), 0
		for i, l := range lines {
			if l.kept != nil {
				offsets[i+1], count = offsets[i]+l.kept.size, count+l.kept.lines
				continue
			}
			lines[i].inPage = l.render(path, pageUp)
			offsets[i+1], count = offsets[i]+len(lines[i].inPage), count+1
		}
		starts := pageStarts(lines, offsets, level, room)
		// Only lines that each fill a page can fail to become fewer.
		if offsets[len(lines)] <= room || len(starts) == count {
			text, err = u.listing(path, "", lines)
			return text, pages, err
		}
		var index []line
		for i, start := range starts {
			within := lines[start:]
			if i+1 < len(starts) {
				within = lines[start:starts[i+1]]
			}
			key := ""
			for number := uint32(rank(within[0].first(), level)); key == "" || pages[pageAt(path, key)] != ""; number++ {
				key = fmt.Sprintf("%08x", number)
			}
			if text = asItWas; len(within) > 1 || within[0].kept == nil || within[0].kept.key != key {
				if text, err = u.listing(path, pageUp, within); err != nil {
					return "", nil, err
				}
			}
			pages[pageAt(path, key)], index = text, append(index, line{order: within[0].order, page: key})
		}
		lines = index
	}
}

// pageStarts cuts lines that do not fit before the one of the highest rank, and then each part likewise.
// A rank depends only on a name, so a new line changes its own page, and seldom splits it.
func pageStarts(lines []line, offsets []int, level, room int) []int {
	count := len(lines)
	ranks := make([]uint64, count)
	for i, l := range lines {
		ranks[i] = rank(l.first(), level)
	}
	// The part that a line would cut lies between its nearest neighbours of higher rank.
	starts, waiting := []int{0}, []int{0}
	for next := 1; next <= count; next++ {
		for len(waiting) > 1 && (next == count || ranks[next] > ranks[waiting[len(waiting)-1]]) {
			cut := waiting[len(waiting)-1]
			if waiting = waiting[:len(waiting)-1]; offsets[next]-offsets[waiting[len(waiting)-1]] > room {
				starts = append(starts, cut)
			}
		}
		waiting = append(waiting, next)
	}
	slices.Sort(starts)
	return starts
}

func rank(name string, level int) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name)) // a hash does not fail
	// FNV alone ranks names that differ in their last digit nearly in order.
	mixed := (hash.Sum64() + uint64(level)) * 0x9e3779b97f4a7c15
	return (mixed ^ mixed>>32) * 0x9e3779b97f4a7c15
}

// manifestsUnder adds those in and below a tree to found, by their paths.
func (u *update) manifestsUnder(path string, id plumbing.Hash, found map[string]object.TreeEntry) error {
	entries, err := u.readTree(path, id)
	for _, entry := range entries {
		switch {
		case err != nil:
			return err
		case entry.Mode == filemode.Dir:
			err = u.manifestsUnder(path+entry.Name+"/", entry.Hash, found)
		case entry.Name == Name:
			found[path+Name] = entry
		}
	}
	return err
}

// readPages returns the texts of a folder's previous pages.
func (u *update) readPages(f *folder, previous plumbing.Hash) (texts []string, _ error) {
	found := map[string]object.TreeEntry{}
	if err := u.manifestsUnder(f.path+PagesFolder+"/", previous, found); err != nil {
		return nil, err
	}
	for path, entry := range found {
		content, err := u.readBlob(path, entry.Hash)
		if err != nil {
			return nil, err
		}
		text := string(content)
		texts, u.knownIDs[text] = append(texts, text), entry.Hash
	}
	return texts, nil
}

// setPages makes those of an open folder the wanted ones.
func (u *update) setPages(f *folder, wanted map[string]string) error {
	if f.pages.IsZero() && len(wanted) == 0 {
		return nil
	}
	present := map[string]object.TreeEntry{}
	if err := u.manifestsUnder(f.path+PagesFolder+"/", f.pages, present); err != nil {
		return err
	}
	u.replacePages(present, wanted)
	return nil
}

func (u *update) replacePages(present map[string]object.TreeEntry, wanted map[string]string) {
	for path, text := range wanted {
		if text == asItWas {
			delete(wanted, path)
			delete(present, path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		u.writeOver(present[path], path, wanted[path])
		delete(present, path)
	}
	for _, path := range slices.Sorted(maps.Keys(present)) {
		u.edits = append(u.edits, File{Path: path})
	}
}
