package purge

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// A sandbox parks its branches, stashes and index in a commit whose files name
// its parents by id. The state file also names the other files' blobs, and
// holds annotated tags whole.
const parkedStateFile = "gitshelf-state.json"

var (
	parkedCommitter = []byte("\ncommitter gitshelf <parked@gitshelf.invalid> ")
	mentionedID     = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)
	heldTag         = regexp.MustCompile(`"tag": ?"([A-Za-z0-9+/=]+)"`)
	patchedFile     = regexp.MustCompile(`(?m)^diff --git `)
	patchedBlobs    = regexp.MustCompile(`(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)`)
)

func isParkedState(commit []byte) bool { return bytes.Contains(commit, parkedCommitter) }

// mentions gives objects their new ids wherever a text names them, in full or not.
type mentions map[odb.ID]odb.ID

func (m mentions) apply(text []byte) []byte {
	return mentionedID.ReplaceAllFunc(text, func(word []byte) []byte {
		for old, id := range m {
			if strings.HasPrefix(old.String(), string(word)) {
				return []byte(id.String()[:len(word)])
			}
		}
		return word
	})
}

// parkedState returns the tree with the new ids, so that the work can still be unparked.
func (r *Rewrite) parkedState(tree odb.ID, parents []*odb.Node) (odb.ID, error) {
	state, err := r.store.Find(tree, parkedStateFile)
	if err != nil || !odb.IsRegular(state) {
		return tree, err
	}
	names := mentions{}
	for _, parent := range parents {
		names[parent.ID] = r.current(parent.ID)
	}
	var edits []odb.Edit
	err = r.store.Diff(odb.ID{}, tree, func(file odb.Change) error {
		if !odb.IsRegular(file.New) || file.Path == parkedStateFile {
			return nil
		}
		text, err := r.store.Blob(file.New.Hash)
		names[file.New.Hash] = r.store.Put(plumbing.BlobObject, names.apply(r.withoutErasedDiffs(text)))
		edits = append(edits, odb.Edit{Path: file.Path, Mode: file.New.Mode, ID: names[file.New.Hash]})
		return err
	})
	if err != nil {
		return tree, err
	}
	text, err := r.store.Blob(state.Hash)
	if err != nil {
		return tree, err
	}
	text = names.apply(names.retagAll(text))
	return r.store.EditTree(tree, append(edits, odb.Edit{Path: parkedStateFile, Mode: state.Mode, ID: r.store.Put(plumbing.BlobObject, text)}))
}

// withoutErasedDiffs is for the patches that git keeps while a rebase is stopped.
func (r *Rewrite) withoutErasedDiffs(patch []byte) []byte {
	for _, start := range slices.Backward(patchedFile.FindAllIndex(patch, -1)) {
		end := len(patch)
		if next := patchedFile.FindIndex(patch[start[1]:]); next != nil {
			end = start[1] + next[0]
		}
		if blobs := patchedBlobs.FindSubmatch(patch[start[0]:end]); blobs != nil && slices.ContainsFunc(blobs[1:], r.abbreviatesErased) {
			patch = slices.Concat(patch[:start[0]], patch[end:])
		}
	}
	return patch
}

func (r *Rewrite) abbreviatesErased(prefix []byte) bool {
	for id := range r.erased {
		if strings.HasPrefix(id.String(), string(prefix)) {
			return true
		}
	}
	return false
}

// retagAll rewrites the tags that the state holds, and adds their ids.
func (m mentions) retagAll(state []byte) []byte {
	return heldTag.ReplaceAllFunc(state, func(field []byte) []byte {
		tag, err := base64.StdEncoding.DecodeString(string(heldTag.FindSubmatch(field)[1]))
		target, known := m[targetOf(tag)]
		if err != nil || !known || target == targetOf(tag) {
			return field
		}
		moved := retag(tag, target)
		m[plumbing.ComputeHash(plumbing.TagObject, tag)] = plumbing.ComputeHash(plumbing.TagObject, moved)
		return []byte(`"tag": "` + base64.StdEncoding.EncodeToString(moved) + `"`)
	})
}
