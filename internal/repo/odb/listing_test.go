package odb

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"pgregory.net/rapid"
)

// anyEntries has names that start alike, and files and folders of one name.
var anyEntries = rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) Entry {
	return Entry{
		Name: rapid.StringOfN(rapid.SampledFrom([]rune("aAk.0\u212aé")), 1, 4, -1).Draw(t, "name"),
		Mode: rapid.SampledFrom([]filemode.FileMode{filemode.Regular, filemode.Dir, filemode.Executable}).Draw(t, "mode"),
		Hash: ID{19: rapid.ByteRange(0, 1).Draw(t, "id")},
	}
}), 0, 60, orderOf)

func orderOf(entry Entry) string {
	if entry.Mode == filemode.Dir {
		return entry.Name + "/"
	}
	return entry.Name
}

func byOrder(entries []Entry) map[string]Entry {
	set := map[string]Entry{}
	for _, entry := range entries {
		set[orderOf(entry)] = entry
	}
	return set
}

func TestListing_editsAndComparesAsASetOfEntriesWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := NewStore(NewCache(0), NewFacts(), nil)
		entries, removed, added := anyEntries.Draw(t, "entries"), anyEntries.Draw(t, "removed"), anyEntries.Draw(t, "added")
		was, is := byOrder(entries), byOrder(entries)
		for order := range byOrder(removed) {
			delete(is, order)
		}
		maps.Copy(is, byOrder(added))
		from := s.PutTree(entries)
		before, _ := s.Listing(from)
		after := before.With(removed, added)
		to := s.PutListing(after)
		if to != plumbing.ComputeHash(plumbing.TreeObject, encodeTree(slices.SortedFunc(maps.Values(is), compareEntries))) {
			t.Fatalf("the edited tree is %q", after.data)
		}
		if !rebuilds(before.data, treeDelta(before, after, math.MaxInt), after.data) {
			t.Fatal("its delta makes another tree")
		}
		_ = s.Align([]ID{from, to}, func(_ string, sides []Entry) error {
			order := orderOf(cmp.Or(sides[0], sides[1]))
			if sides[0] != was[order] || sides[1] != is[order] || sides[0] == sides[1] {
				t.Fatalf("%q differs as %v", order, sides)
			}
			delete(was, order)
			delete(is, order)
			return nil
		})
		if !maps.Equal(was, is) {
			t.Fatalf("a difference between %v and %v was passed over", was, is)
		}
	})
}

func TestListing_NamesLike_missesNoLookalike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries, prefix := anyEntries.Draw(t, "entries"), rapid.StringOfN(rapid.SampledFrom([]rune("ak.0")), 0, 3, -1).Draw(t, "prefix")
		found := map[string]bool{}
		for name := range (Listing{}).With(nil, entries).NamesLike(prefix) {
			found[string(name)] = true
		}
		for _, entry := range entries {
			// The Kelvin sign's lower case is k.
			if strings.HasPrefix(strings.ToLower(entry.Name), prefix) && !found[entry.Name] {
				t.Fatalf("%q is missed", entry.Name)
			}
		}
	})
}

func TestRope_patchesAsApplyDeltaDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := bytes.Repeat([]byte("0123456789abcdefg"), 9000)
		built := ropeOf(text)
		for range 6 {
			from := rapid.IntRange(0, len(text)).Draw(t, "from")
			next := slices.Concat(text[:from], rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "new"), text[rapid.IntRange(from, len(text)).Draw(t, "to"):])
			delta := textDelta(text, next)
			applied, err := applyDelta(text, delta)
			var ok bool
			if built, ok = built.patch(delta); err != nil || !ok || !bytes.Equal(applied, next) || !bytes.Equal(bytes.Join(built.pieces, nil), next) {
				t.Fatalf("the delta %q gives another text: %v", delta, err)
			}
			text = next
		}
	})
}
