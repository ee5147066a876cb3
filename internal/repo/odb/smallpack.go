package odb

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

const (
	// MaxSmallPack and maxSmallPackInflated bound a pack that VerifySmallPack takes, as sent and inflated.
	MaxSmallPack         = 192 << 10
	maxSmallPackInflated = 8 << 20
	maxSmallPackObjects  = 1000
	maxPlainName         = 255
)

// verifiers bounds the packs that are inflated in memory at once. None waits for anything meanwhile.
var verifiers = make(chan struct{}, 4)

// VerifySmallPack spares an everyday push the process of git index-pack --strict. It takes
// only a small pack that git plainly would, and returns nil for any other, which
// git must then judge. So it refuses nothing, and need not know git's odd cases.
//
// The result has what the store lacks, and is thin unless that would have more than maxThin bytes. It
// is written anew, so git never has to read compressed data or a delta that only this package has read.
func (s *Store) VerifySmallPack(sent []byte, maxThin int) *MadePack {
	if len(sent) > MaxSmallPack || !bytes.HasPrefix(sent, []byte(packMagic)) {
		return nil
	}
	verifiers <- struct{}{}
	defer func() { <-verifiers }()
	v := &packVerifier{Store: NewStore(s.cache, s.shared, s.stored), sound: map[ID]bool{}}
	v.permit = &permit{never: true} // a small pack may name a large parent or base
	x, err := explode(sent, maxSmallPackInflated)
	if err != nil || x.count > maxSmallPackObjects || !v.complete(x) {
		return nil
	}
	ids := make([]ID, x.count)
	for i, p := range x.resolved {
		if _, twice := v.made[p.id]; twice || !v.agreesWithStored(p) {
			return nil
		}
		ids[i], v.made[p.id] = p.id, p.object
	}
	for _, p := range x.resolved {
		if p.object.kind == plumbing.CommitObject && !v.commit(p.id) {
			return nil
		}
	}
	for _, p := range x.resolved {
		// A tag, or a tree that no commit reaches, is left over.
		if p.object.kind != plumbing.BlobObject && !v.sound[p.id] {
			return nil
		}
	}
	t := v.newThinner(maxThin, func(id ID) bool {
		_, sent := v.made[id]
		return sent && !v.IsStored(id)
	})
	for _, id := range ids {
		v.passed = append(v.passed, revision{id: id})
	}
	for _, next := range v.passed {
		if t.add(next.id, next.of) != nil {
			return v.pack(ids)
		}
	}
	return t.pack.finish()
}

// complete resolves the deltas of a thin pack, and reports whether none is left.
func (s *Store) complete(x *exploded) bool {
	for id, deltas := range x.byID {
		if !s.IsStored(id) {
			continue // it may be what another delta builds
		}
		delete(x.byID, id)
		size, err := s.Size(id)
		x.room -= size
		if err != nil || x.room < 0 {
			return false
		}
		base, err := s.object(id)
		if err != nil || x.patch(base, deltas) != nil {
			return false
		}
	}
	return len(x.resolved) == x.count
}

// packVerifier has the pack's objects as those made in memory.
type packVerifier struct {
	*Store
	// sound are the pack's commits and trees that have passed.
	sound map[ID]bool
	// passed has the objects that the commits bring, each after the one that it replaces.
	passed []revision
}

// revision is an object with the one that was at its path before, or zero.
type revision struct{ id, of ID }

// agreesWithStored is git's test for a collision of hashes.
func (v *packVerifier) agreesWithStored(p *packed) bool {
	if !v.IsStored(p.id) {
		return true
	}
	stored, err := v.object(p.id)
	return err == nil && stored.kind == p.object.kind && bytes.Equal(stored.data, p.object.data)
}

func (v *packVerifier) is(id ID, want plumbing.ObjectType) bool {
	kind, err := v.Kind(id)
	return err == nil && kind == want
}

// unproven reports whether id is in the pack and has yet to pass.
func (v *packVerifier) unproven(id ID) bool {
	_, sent := v.made[id]
	return sent && !v.sound[id]
}

const plainPerson = ` [^<>\n]+ <[^<>\n]*> (?:0|[1-9][0-9]{0,9}) [-+][0-9]{4}\n`

var plainCommit = regexp.MustCompile(`^tree [0-9a-f]{40}\n(?:parent [0-9a-f]{40}\n)*author` + plainPerson + `committer` + plainPerson + `(?:gpgsig [^\n]*\n(?: [^\n]*\n)*)?\n`)

func (v *packVerifier) commit(id ID) bool {
	if !v.unproven(id) || !v.is(id, plumbing.CommitObject) {
		return v.is(id, plumbing.CommitObject)
	}
	if data := v.made[id].data; !plainCommit.Match(data) || bytes.IndexByte(data, 0) >= 0 {
		return false
	}
	tree, parents, err := v.Links(id)
	for _, parent := range parents {
		if !v.commit(parent) {
			return false
		}
	}
	var before ID
	if err == nil && len(parents) > 0 {
		before, _, err = v.Links(parents[0])
	}
	v.passed = append(v.passed, revision{id: id})
	v.sound[id] = err == nil && v.tree(tree, before)
	return v.sound[id]
}

// tree judges only the entries that differ from those of before, which is
// stored, has passed, or is zero.
func (v *packVerifier) tree(id, before ID) bool {
	if !v.unproven(id) || !v.is(id, plumbing.TreeObject) {
		return v.is(id, plumbing.TreeObject)
	}
	listings, err := v.listAll([]ID{before, id})
	if err != nil {
		return false
	}
	listing := listings[1]
	if !bytes.Equal(listing.data, v.made[id].data) || !listing.isSorted() {
		return false
	}
	v.passed = append(v.passed, revision{id, before})
	v.sound[id] = align(listings, func(_ string, entries []Entry) error {
		if entries[1] != (Entry{}) && !v.entry(entries[1], entries[0], listing) {
			return ErrStop
		}
		return nil
	}) == nil
	return v.sound[id]
}

func (v *packVerifier) entry(entry, was Entry, siblings Listing) bool {
	switch {
	case !isPlainName(entry.Name) || siblings.Namesake(entry) != Entry{}:
		return false
	case entry.Mode == filemode.Dir:
		return v.tree(entry.Hash, was.Hash)
	case IsRegular(was):
		v.passed = append(v.passed, revision{entry.Hash, was.Hash})
	default:
		v.passed = append(v.passed, revision{id: entry.Hash})
	}
	return IsRegular(entry) && v.is(entry.Hash, plumbing.BlobObject)
}

// isPlainName leaves to git each name that it might take for one of its own
// files. Those start with a dot, perhaps after code points that macOS ignores or
// a backslash, or are short names of Windows, which have a tilde.
func isPlainName(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	isVisible := first < utf8.RuneSelf || unicode.IsLetter(first) || unicode.IsNumber(first)
	return name != "" && len(name) <= maxPlainName && first != '.' && isVisible && !strings.ContainsAny(name, `/\~`)
}
