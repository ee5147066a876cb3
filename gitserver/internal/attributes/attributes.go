// Package attributes says which paths of a tree go through Git LFS, as git
// would from its .gitattributes files. git check-attr would cost a process and,
// before git 2.40, an index of the whole tree for every commit.
package attributes

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

// FileName is the name of the files that hold attributes.
const FileName = ".gitattributes"

// maxFileBytes bounds the patterns that each changed path is matched against.
const maxFileBytes = 256 << 10

// Reader remembers the files that it has parsed. It is not safe for concurrent use.
type Reader struct {
	store *odb.Store
	files map[odb.ID]*file
	// last holds the folders on the way to the path that was last asked about.
	// Paths come in tree order, so each folder is read once.
	last []folder
}

type folder struct {
	tree    odb.ID
	entries []odb.Entry
	file    *file
}

// NewReader returns a reader of the trees in store.
func NewReader(store *odb.Store) *Reader { return &Reader{store: store, files: map[odb.ID]*file{}} }

// IsLFS reports whether a file at name, which need not exist, has filter=lfs.
func (r *Reader) IsLFS(root odb.ID, name string) (bool, error) {
	segments := strings.Split(name, "/")
	tree := root
	for depth, segment := range segments {
		if err := r.enter(depth, tree); err != nil {
			return false, err
		}
		tree = odb.Lookup(r.last[depth].entries, segment, filemode.Dir).Hash
	}
	states := decided{}
	for depth := len(segments) - 1; depth >= 0; depth-- {
		below := strings.Join(segments[depth:], "/")
		for _, rule := range slices.Backward(r.last[depth].file.rules) {
			if rule.matches(below) {
				states.take(rule.states, r.last[0].file.macros)
			}
		}
	}
	return states["filter"] == "filter=lfs", nil
}

func (r *Reader) enter(depth int, tree odb.ID) error {
	if depth < len(r.last) && r.last[depth].tree == tree {
		return nil
	}
	entries, err := r.store.Tree(tree)
	if err != nil {
		return err
	}
	parsed, err := r.file(odb.Lookup(entries, FileName, filemode.Regular))
	if err == nil {
		r.last = append(r.last[:depth], folder{tree, entries, parsed})
	}
	return err
}

func (r *Reader) file(entry odb.Entry) (*file, error) {
	if entry.Mode != filemode.Regular && entry.Mode != filemode.Executable {
		return &file{}, nil
	}
	if parsed, ok := r.files[entry.Hash]; ok {
		return parsed, nil
	}
	if size, err := r.store.Size(entry.Hash); err != nil || size > maxFileBytes {
		if err == nil {
			err = refusal.New(gitshelf.ErrTooLarge, "a %s file is larger than %d KiB", FileName, maxFileBytes>>10).
				Fix("rewrite the commits with patterns such as *.png in place of a line for each file")
		}
		return nil, err
	}
	text, err := r.store.Blob(entry.Hash)
	if err != nil {
		return nil, err
	}
	r.files[entry.Hash] = parse(string(text))
	return r.files[entry.Hash], nil
}

// Track returns the .gitattributes beside a file, and the line in it that sends
// that one file to LFS.
func Track(name string) (attributesPath, line string) {
	folder, base := path.Split(name)
	var pattern strings.Builder
	for _, b := range []byte(base) {
		switch {
		case b < ' ' || b == '"' || b == 0x7f:
			fmt.Fprintf(&pattern, `\%03o`, b)
		case b == '\\':
			pattern.WriteString(`\\\\`)
		case b == '*' || b == '?' || b == '[':
			pattern.WriteString(`\\` + string(b))
		default:
			pattern.WriteByte(b)
		}
	}
	written := "/" + pattern.String()
	if strings.ContainsAny(written, ` \`) {
		written = `"` + written + `"`
	}
	return folder + FileName, written + " filter=lfs diff=lfs merge=lfs -text"
}
