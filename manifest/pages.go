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

// line is a document's row, or a link to a subfolder or a page.
type line struct {
	// first is the name of the folder's first entry that it stands for.
	first string
	row   string
	// target is the folder of a link's manifest, within the one that is listed.
	target []string
}

// render writes the line into a manifest from which up leads to the folder at path.
func (l line) render(path, up string) string {
	switch {
	case l.row != "":
		return l.row
	case l.target[0] == PagesFolder:
		return formatLink(path, up, l.target...) + ": from " + pathSpan(l.first) + "\n"
	}
	return formatLink(path, up, l.target...) + "\n"
}

// listing is one manifest's text. The lines are all pages, or else rows and subfolders.
func listing(path string, lines []line, texts []string) string {
	parts := append(make([]string, 0, len(lines)+3), folderHeader(path), tableHeader)
	for i, l := range lines {
		if l.row != "" {
			parts = append(parts, texts[i])
		}
	}
	if len(parts) == 2 {
		parts = parts[:1]
	}
	headed := false
	for i, l := range lines {
		switch {
		case l.row != "":
			continue
		case headed:
		case l.target[0] == PagesFolder:
			parts = append(parts, pagesHeading)
		default:
			parts = append(parts, foldersHeading)
		}
		parts, headed = append(parts, texts[i]), true
	}
	return strings.Join(parts, "")
}

func renderAll(lines []line, path, up string) (texts []string, size int) {
	texts = make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.render(path, up)
		size += len(texts[i])
	}
	return texts, size
}

// paginate returns a folder's manifest, and its pages by their paths.
func paginate(path string, lines []line) (string, map[string]string) {
	room := pageBudget - 1 - len(folderHeader(path)) - len(tableHeader) - max(len(foldersHeading), len(pagesHeading))
	pages := map[string]string{}
	pathOf := func(key string) string { return path + PagesFolder + "/" + key + "/" + Name }
	for level := 0; ; level++ {
		texts, size := renderAll(lines, path, "../../")
		starts := pageStarts(lines, texts, level, room)
		// Only lines that each fill a page can fail to become fewer.
		if size <= room || len(starts) == len(lines) {
			texts, _ = renderAll(lines, path, "")
			return listing(path, lines, texts), pages
		}
		var index []line
		for i, start := range starts {
			end := len(lines)
			if i+1 < len(starts) {
				end = starts[i+1]
			}
			key := ""
			for number := uint32(rank(lines[start].first, level)); key == "" || pages[pathOf(key)] != ""; number++ {
				key = fmt.Sprintf("%08x", number)
			}
			pages[pathOf(key)] = listing(path, lines[start:end], texts[start:end])
			index = append(index, line{first: lines[start].first, target: []string{PagesFolder, key}})
		}
		lines = index
	}
}

// pageStarts cuts lines that do not fit before the one of the highest rank, and then each part likewise.
// A rank depends only on a name, so a new line changes its own page, and seldom splits it.
func pageStarts(lines []line, texts []string, level, room int) []int {
	count := len(lines)
	ranks, offsets := make([]uint64, count), make([]int, count+1)
	for i, l := range lines {
		ranks[i], offsets[i+1] = rank(l.first, level), offsets[i]+len(texts[i])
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
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		u.writeOver(present[path], path, wanted[path])
		delete(present, path)
	}
	for _, path := range slices.Sorted(maps.Keys(present)) {
		u.edits = append(u.edits, File{Path: path})
	}
	return nil
}
