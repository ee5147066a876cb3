// Package attributes says which paths of a tree git converts, by Git LFS or
// otherwise, from its .gitattributes files. git check-attr would cost a process and,
// before git 2.40, an index of the whole tree for every commit.
package attributes

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// FileName is the name of the files that hold attributes.
const FileName = ".gitattributes"

// Matching runs while the project's other writers wait, so it is bounded.
const (
	maxFileBytes = 256 << 10
	// maxGlobBytes bounds the patterns of one file that are more than a name or
	// an ending.
	maxGlobBytes = 16 << 10
	// maxEffort is a few seconds' worth, counted in bytes of such patterns
	// times bytes of path.
	maxEffort   = 300_000_000
	stateEffort = 10
	parseEffort = 100
	// rememberedFiles bounds memory when every commit changes the file.
	rememberedFiles = 64
)

const fewerPatterns = "rewrite the commits with a few patterns such as *.png"

var (
	errLongFile  = refusal.New(gitshelf.ErrTooLarge, "a %s file is over %d KiB", FileName, maxFileBytes>>10).Fix(fewerPatterns)
	errManyGlobs = refusal.New(gitshelf.ErrTooLarge, "a %s file has over %d KiB of patterns that are more than a name or an ending", FileName, maxGlobBytes>>10).
			Fix(fewerPatterns)
	errTooCostly = refusal.New(gitshelf.ErrTooLarge, "matching %s takes over %d million steps, about one for each byte of pattern and byte of path", FileName, maxEffort/1_000_000).
			Fix(fewerPatterns + ", or push fewer files at a time")
)

// Reader remembers the files that it has parsed. It is not safe for concurrent use.
type Reader struct {
	store *odb.Store
	files map[odb.ID]*file
	// last holds the folders on the way to the path that was last asked about.
	// Paths come in tree order, so each folder is read once.
	last   []folder
	effort int
}

type folder struct {
	tree    odb.ID
	listing odb.Listing
	file    *file
}

// NewReader returns a reader of the trees in store.
func NewReader(store *odb.Store) *Reader { return &Reader{store: store, files: map[odb.ID]*file{}} }

// Conversions are what git does to a file between the repository and a checkout.
type Conversions struct {
	LFS bool
	// LineFeeds says that git stores the file with LF line ends, whatever it holds.
	LineFeeds bool
	// Rewritten says that ident or working-tree-encoding applies.
	Rewritten bool
}

// IsLFS reports whether a file at name, which need not exist, has filter=lfs.
func (r *Reader) IsLFS(root odb.ID, name string) (bool, error) {
	conversions, err := r.Conversions(root, name)
	return conversions.LFS, err
}

// Conversions returns those of a file at name, which need not exist.
func (r *Reader) Conversions(root odb.ID, name string) (Conversions, error) {
	states, err := r.states(root, name)
	return states.conversions(), err
}

// Merging is what the merge attribute asks for.
type Merging uint8

const (
	// MergeText is git's default, a merge of lines.
	MergeText Merging = iota
	// MergeUnion keeps the lines of both sides.
	MergeUnion
	// MergeOtherwise is no merge at all, or one by a driver that the server lacks.
	MergeOtherwise
)

// Merging returns that of a file at name, which need not exist.
func (r *Reader) Merging(root odb.ID, name string) (Merging, error) {
	states, err := r.states(root, name)
	switch states["merge"] {
	case "", "!merge", "merge", "merge=text":
		return MergeText, err
	case "merge=union":
		return MergeUnion, err
	}
	return MergeOtherwise, err
}

func (r *Reader) states(root odb.ID, name string) (decided, error) {
	segments := strings.Split(name, "/")
	tree := root
	for depth, segment := range segments {
		if err := r.enter(depth, tree); err != nil {
			return nil, err
		}
		tree = r.last[depth].listing.Lookup(segment, filemode.Dir).Hash
	}
	states := decided{}
	for depth := len(segments) - 1; depth >= 0; depth-- {
		below, parsed := strings.Join(segments[depth:], "/"), r.last[depth].file
		r.effort += len(parsed.rules) + parsed.globBytes*len(below)
		if r.effort > maxEffort {
			return nil, errTooCostly
		}
		for _, rule := range slices.Backward(parsed.rules) {
			if rule.matches(below) {
				r.effort += stateEffort * states.take(rule.states, r.last[0].file.macros)
			}
		}
	}
	return states, nil
}

func (r *Reader) enter(depth int, tree odb.ID) error {
	if depth < len(r.last) && r.last[depth].tree == tree {
		return nil
	}
	listing, err := r.store.Listing(tree)
	if err != nil {
		return err
	}
	parsed, err := r.file(listing.Lookup(FileName, filemode.Regular))
	if err == nil {
		r.last = append(r.last[:depth], folder{tree, listing, parsed})
	}
	return err
}

func (r *Reader) file(entry odb.Entry) (*file, error) {
	if !odb.IsRegular(entry) {
		return &file{}, nil
	}
	if parsed, ok := r.files[entry.Hash]; ok {
		return parsed, nil
	}
	if size, err := r.store.Size(entry.Hash); err != nil || size > maxFileBytes {
		return nil, cmp.Or(err, errLongFile)
	}
	text, err := r.store.Blob(entry.Hash)
	if err != nil {
		return nil, err
	}
	parsed := parse(string(text))
	r.effort += parseEffort * len(text)
	if parsed.globBytes > maxGlobBytes {
		return nil, errManyGlobs
	}
	if len(r.files) == rememberedFiles {
		clear(r.files)
	}
	r.files[entry.Hash] = parsed
	return parsed, nil
}

// Track returns the .gitattributes beside a file, and the line in it that sends
// that one file to LFS.
func Track(name string) (attributesPath, line string) {
	folder, base := path.Split(name)
	return folder + FileName, TrackBelow(base)
}

// TrackBelow returns the line that sends one file to LFS, given its path from the folder of the .gitattributes.
func TrackBelow(name string) string {
	var pattern strings.Builder
	for _, b := range []byte(name) {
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
	return written + " filter=lfs diff=lfs merge=lfs -text"
}
