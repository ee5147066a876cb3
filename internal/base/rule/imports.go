package rule

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxImportBytes is the longest path that macOS opens.
const maxImportBytes = 1024

// importWord is an @ that is not inside a word, and what follows up to a space that is not escaped.
var importWord = regexp.MustCompile(`(?:^|[^\pL\pN])@((?:\\ |\S)+)`)

// Imports returns the paths in a shelf that the "@path" words in a file's text may stand for.
//
// It errs towards more, since agents differ in where such a word ends, in what they take for code,
// and in the folder that they start from. A path need not exist.
func Imports(file, text string) (paths []string) {
	for _, match := range importWord.FindAllStringSubmatch(text, -1) {
		word := strings.ReplaceAll(match[1], `\ `, " ")
		if len(word) > maxImportBytes {
			continue
		}
		bare := word
		if end := strings.IndexAny(word, "#*]<)`\"',;:"); end >= 0 {
			bare = word[:end]
		}
		for _, name := range slices.Compact([]string{word, bare, strings.TrimRight(bare, "._~!?")}) {
			paths = append(paths, endsOf(path.Join(path.Dir(file), name))...)
			paths = append(paths, endsOf(path.Clean(name))...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// endsOf returns a path that stays in the shelf as it is. One that starts outside may lead into a
// clone, wherever that is, so it stands for each of its ends.
func endsOf(name string) (ends []string) {
	first, rest, more := strings.Cut(name, "/")
	switch first {
	case ".":
	case "", "..", "~":
		for ; more && rest != ""; _, rest, more = strings.Cut(rest, "/") {
			if !strings.HasPrefix(rest+"/", "../") {
				ends = append(ends, rest)
			}
		}
	default:
		ends = append(ends, name)
	}
	return ends
}
