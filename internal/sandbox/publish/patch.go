package publish

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf/internal/git/gitquery"
)

// maxChanges is how many of a commit's changes stand for all of them.
const maxChanges = 2_000

// change is the hash of a line that is added to or removed from one file. For a
// file without changed lines, such as a binary one, it is that of the result.
type change uint64

// patch is what a commit changes. Its files are hashes too.
type patch struct {
	files   map[uint64]bool
	changes []change
}

func (p patch) sharesFile(other patch) bool {
	for file := range p.files {
		if other.files[file] {
			return true
		}
	}
	return false
}

func (p patch) countIn(set map[change]bool) int {
	return len(slices.DeleteFunc(slices.Clone(p.changes), func(one change) bool { return !set[one] }))
}

func (r *repository) patchesOf(commits []commit) (map[string]patch, error) {
	patches := map[string]patch{}
	var ids []string
	for _, c := range commits {
		ids, patches[c.id] = append(ids, c.id), patch{files: map[uint64]bool{}}
	}
	return patches, r.eachChange(ids, []string{"--stdin", "--root"}, func(id string, file uint64, one change) {
		if p, asked := patches[id]; asked {
			p.files[file] = true
			if len(p.changes) < maxChanges {
				p.changes = append(p.changes, one)
			}
			patches[id] = p
		}
	})
}

// changesAmong returns those of wanted that lead from one tree to another.
func (r *repository) changesAmong(wanted map[change]bool, from, to string) (map[change]bool, error) {
	found := map[change]bool{}
	if len(wanted) == 0 {
		return found, nil
	}
	return found, r.eachChange(nil, []string{from, to}, func(_ string, _ uint64, one change) {
		if wanted[one] {
			found[one] = true
		}
	})
}

var changeSeed = maphash.MakeSeed()

// eachChange reads what git diff-tree prints as it comes, since that can be huge.
func (r *repository) eachChange(input, args []string, visit func(commit string, file uint64, one change)) error {
	args = append([]string{"diff-tree", "-r", "--patch", "--unified=0", "--no-renames", "--full-index"}, args...)
	return r.git.Stream(gitquery.Input(input), args, func(diff *bufio.Reader) error {
		var commit string
		var file, result uint64
		// isBare is set from a file's header until its first changed line.
		var isBare bool
		endFile := func() {
			if isBare {
				visit(commit, file, change(file^result))
			}
			isBare = false
		}
		for {
			line, err := startOfLine(diff)
			switch {
			case errors.Is(err, io.EOF):
				endFile()
				return nil
			case err != nil:
				return err
			case len(line) == 0:
			case bytes.HasPrefix(line, []byte("diff --git ")):
				endFile()
				file, result, isBare = maphash.Bytes(changeSeed, line), 0, true
			case bytes.HasPrefix(line, []byte("index ")):
				_, blob, _ := bytes.Cut(line, []byte(".."))
				result = maphash.Bytes(changeSeed, blob)
			case line[0] == '@':
				isBare = false
			case line[0] == '+' || line[0] == '-':
				if !isBare {
					visit(commit, file, change(file^maphash.Bytes(changeSeed, line)))
				}
			case gitquery.IsID(string(line)):
				endFile()
				commit = string(line)
			}
		}
	})
}

// startOfLine returns as much of a line as the reader buffers, and skips the rest.
func startOfLine(r *bufio.Reader) ([]byte, error) {
	line, more, err := r.ReadLine()
	if more {
		line = bytes.Clone(line)
	}
	for more && err == nil {
		_, more, err = r.ReadLine()
	}
	return line, err
}
