package push

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// mark is the byte order mark that a file starts with, if any.
type mark string

const (
	markUTF8    mark = "\xef\xbb\xbf"
	markUTF16LE mark = "\xff\xfe"
	markUTF16BE mark = "\xfe\xff"
)

func markOf(content []byte) mark {
	for _, m := range []mark{markUTF8, markUTF16LE, markUTF16BE} {
		if bytes.HasPrefix(content, []byte(m)) {
			return m
		}
	}
	return ""
}

// utf16 is nil for the other marks.
func (m mark) utf16() encoding.Encoding {
	switch m {
	case markUTF16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case markUTF16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// save is the reverse of textfile.Decode.
func (m mark) save(text string) ([]byte, error) {
	if utf16 := m.utf16(); utf16 != nil {
		return utf16.NewEncoder().Bytes([]byte(text))
	}
	return []byte(string(m) + text), nil
}

// lineFile is a file that merges line by line. Like git, that takes in text of
// an unknown encoding, whose bytes stay as they are.
type lineFile struct {
	text string
	mark mark
	// readable is false for such an encoding.
	readable bool
}

// linesAt reports false for what can only be kept whole: a binary or LFS file,
// a link, a folder or nothing.
func linesAt(store *odb.Store, entry odb.Entry) (_ lineFile, ok bool, _ error) {
	if !odb.IsRegular(entry) {
		return lineFile{}, false, nil
	}
	if _, isPointer, err := lfs.PointerAt(store, entry); err != nil || isPointer {
		return lineFile{}, false, err
	}
	content, err := store.Blob(entry.Hash)
	if err != nil {
		return lineFile{}, false, err
	}
	text, readable := textfile.Decode(content)
	if strings.Contains(text, "\x00") {
		return lineFile{}, false, nil
	}
	return lineFile{text: text, mark: markOf(content), readable: readable}, true, nil
}

// versions are one file as each side has it, and as both started from it.
type versions struct{ base, main, kept odb.Entry }

// hunks is the merge of a file that is text on both sides. The text that is
// shown and the result of each side both come from it, so they always agree.
type hunks struct {
	regions []linediff.Region
	mode    filemode.FileMode
	mark    mark
}

// hunks returns nil for a file that can only be kept whole.
func (v versions) hunks(store *odb.Store) (*hunks, error) {
	main, ok, err := linesAt(store, v.main)
	if err != nil || !ok {
		return nil, err
	}
	kept, ok, err := linesAt(store, v.kept)
	if err != nil || !ok {
		return nil, err
	}
	base, _, err := linesAt(store, v.base)
	if err != nil {
		return nil, err
	}
	h := &hunks{mode: merged(v.base.Mode, v.main.Mode, v.kept.Mode), mark: merged(base.mark, main.mark, kept.mark)}
	if h.mark.utf16() != nil && (!main.readable || !kept.readable) {
		return nil, nil // bytes of an unknown encoding cannot be written as UTF-16
	}
	h.regions = linediff.Regions(base.text, main.text, kept.text)
	return h, nil
}

// merged is the value of the side that changed it, and main's if both did.
func merged[T comparable](base, main, kept T) T {
	if main == base {
		return kept
	}
	return main
}

// keep stores the file with one side of each conflict.
func (h *hunks) keep(store *odb.Store, side gitshelf.Side) (odb.Entry, error) {
	return h.put(store, func(region linediff.Region) []string {
		switch side {
		case gitshelf.SideKept:
			return region.Theirs
		case gitshelf.SideBoth:
			return region.Both
		}
		return region.Ours
	})
}

// marked stores the file with each conflict between markers.
func (h *hunks) marked(store *odb.Store) (odb.Entry, error) {
	return h.put(store, func(region linediff.Region) []string {
		return region.Marked(string(gitshelf.SideMain), string(gitshelf.SideKept))
	})
}

func (h *hunks) put(store *odb.Store, choose func(linediff.Region) []string) (odb.Entry, error) {
	content, err := h.mark.save(linediff.Settle(h.regions, choose))
	if err != nil {
		return odb.Entry{}, err
	}
	return odb.Entry{Mode: h.mode, Hash: store.Put(plumbing.BlobObject, content)}, nil
}

var outerMarker = regexp.MustCompile(`^(<{7,} ` + string(gitshelf.SideMain) + `|>{7,} ` + string(gitshelf.SideKept) + `)(:|$)`)

// leftMarker returns the number of the first line of text that is one of our
// markers, or 0. Only a file that was shown with markers can have the middle one.
//
// A line that looks like one is none if a side has it, as it may under a Markdown
// heading: either after the same line, or at the same place after a reworded one.
func leftMarker(text string, shownMarked bool, sides ...string) int {
	lines := linediff.Bare(text)
	suspects := map[int]bool{}
	for i, line := range lines {
		if outerMarker.MatchString(line) || shownMarked && line == linediff.MiddleMark {
			suspects[i] = true
		}
	}
	if len(suspects) == 0 {
		return 0
	}
	known, pairs := map[string]bool{}, map[[2]string]bool{}
	for _, side := range sides {
		above := ""
		for _, line := range linediff.Bare(side) {
			known[line], pairs[[2]string{above, line}] = true, true
			above = line
		}
	}
	for _, side := range sides {
		above := ""
		for i, match := range linediff.Match(linediff.Bare(side), lines) {
			if pairs[[2]string{above, lines[i]}] || match != linediff.New && !known[above] {
				delete(suspects, i)
			}
			above = lines[i]
		}
	}
	if len(suspects) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Keys(suspects))) + 1
}
