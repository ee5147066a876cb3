package odb_test

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

// These targets hold that whatever git lets into a push can be read, as git reads it.

const asInAPush = "--strict=badTimezone=ignore,missingSpaceBeforeDate=ignore,zeroPaddedFilemode=ignore"

// packEntry has the bytes that name a delta's base between its header and data.
func packEntry(kind plumbing.ObjectType, base, data string) string {
	entry := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(len(data)&15)}, uint64(len(data)>>4)))
	entry.WriteString(base)
	w, _ := zlib.NewWriterLevel(entry, zlib.NoCompression)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return entry.String()
}

func packOfEntries(entries ...string) []byte {
	pack := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries))), strings.Join(entries, "")...)
	sum := sha1.Sum(pack)
	return append(pack, sum[:]...)
}

func FuzzReindex(f *testing.F) {
	const soundBase, soundDelta = "abcdef", "\x06\x04\x91\x02\x03\x01!"
	f.Add(soundBase, soundDelta)
	f.Add("", "\x00\x02\x02hi")
	f.Add("abc", "\x83\x80\x00\x83\x00\xff\x00\x00\x00\x00\x03\x00\x00")
	shared := gittest.Shared(f)
	f.Fuzz(func(t *testing.T, base, delta string) {
		r, id := shared(t), plumbing.ComputeHash(plumbing.BlobObject, []byte(base))
		data := packOfEntries(packEntry(plumbing.BlobObject, "", base), packEntry(plumbing.REFDeltaObject, string(id[:]), delta))
		if _, err := odb.ScanPack(bytes.NewReader(data), odb.PackBounds{Objects: 2, InflatedBytes: 1 << 20}); err != nil {
			return
		}
		theirs := filepath.Join(r.Dir, "fuzzed")
		r.Check(os.WriteFile(theirs+".pack", data, 0o600))
		if _, err := r.Try("", "index-pack", "--no-rev-index", asInAPush, theirs+".pack"); err != nil {
			if base == soundBase && delta == soundDelta {
				t.Fatal(err)
			}
			return
		}
		want, err := os.ReadFile(theirs + ".idx")
		r.Check(errors.Join(err, os.Remove(theirs+".idx")))
		made, err := r.Reindex(data)
		r.Check(err)
		dir := t.TempDir()
		pack, err := made.Save(dir)
		r.Check(err)
		defer pack.Release()
		if got, err := os.ReadFile(odb.PackPath(dir, made.Checksum()) + ".idx"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("the index is not git's: %v", err)
		}
	})
}

const (
	someone     = " A <a@example.com> 1 +0000\n"
	signatures  = "author" + someone + "committer" + someone
	emptyTreeID = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	rootCommit  = "tree " + emptyTreeID + "\n" + signatures + "\nRoot\n"
)

var (
	emptyBlobID  = plumbing.ComputeHash(plumbing.BlobObject, nil)
	rootCommitID = plumbing.ComputeHash(plumbing.CommitObject, []byte(rootCommit))
)

// admitted offers git an object, which may name the empty blob, the empty tree
// and the root commit.
func admitted(r *gittest.Repo, kind plumbing.ObjectType, data string) (odb.ID, bool) {
	pack := packOfEntries(packEntry(plumbing.BlobObject, "", ""), packEntry(plumbing.TreeObject, "", ""),
		packEntry(plumbing.CommitObject, "", rootCommit), packEntry(kind, "", data))
	if _, err := r.Try(string(pack), "index-pack", "--stdin", asInAPush); err != nil {
		return odb.ID{}, false
	}
	return r.Put(kind, []byte(data)), true
}

// dropPacks keeps git quick, and each input apart from the last.
func dropPacks(r *gittest.Repo) { r.Check(os.RemoveAll(filepath.Join(r.Dir, "objects", "pack"))) }

func FuzzTree(f *testing.F) {
	// A $ stands for the empty blob's id, and a @ for the empty tree's.
	ids := strings.NewReplacer("$", string(emptyBlobID[:]), "@", string(odb.EmptyTree[:]))
	const sound = "100644 a.b\x00$40000 a\x00@100755 b c\x00$120000 d\x00$160000 e\x00$"
	f.Add(sound)
	f.Add("100664 a\x00$040000 b\x00@")
	shared := gittest.Shared(f)
	f.Fuzz(func(t *testing.T, text string) {
		r := shared(t)
		defer dropPacks(r)
		entries, readErr := r.Tree(r.Put(plumbing.TreeObject, []byte(ids.Replace(text))))
		id, ok := admitted(r, plumbing.TreeObject, ids.Replace(text))
		if !ok {
			if text == sound {
				t.Fatal("git refuses the first seed")
			}
			return
		}
		var got strings.Builder
		listing, _ := r.Listing(id)
		for _, entry := range entries {
			fmt.Fprintf(&got, "%06o %s\t%s\x00", uint32(entry.Mode), entry.Hash, entry.Name)
			if listing.Lookup(entry.Name, entry.Mode) != entry {
				t.Errorf("%q is not found", entry.Name)
			}
		}
		var want strings.Builder
		for line := range strings.SplitAfterSeq(r.Git("", "ls-tree", "-z", id.String()), "\x00") {
			if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
				want.WriteString(fields[0] + " " + fields[2])
			}
		}
		if readErr != nil || got.String() != want.String() {
			t.Errorf("got %q and %v, and git %q", &got, readErr, &want)
		}
	})
}

func FuzzCommit(f *testing.F) {
	// A $ stands for the line of the tree, and a ^ for that of a parent.
	ids := strings.NewReplacer("$", "tree "+emptyTreeID+"\n", "^", "parent "+rootCommitID.String()+"\n")
	const sound = "$^" + signatures + "\nSubject\n\nBody\n"
	f.Add(sound)
	f.Add("$^^" + signatures + "encoding latin1\ngpgsig a\n b\nmergetag c\n d\n\n")
	f.Add("$" + signatures + "^$")
	shared := gittest.Shared(f)
	f.Fuzz(func(t *testing.T, text string) {
		r := shared(t)
		defer dropPacks(r)
		id, ok := admitted(r, plumbing.CommitObject, ids.Replace(text))
		if !ok {
			if text == sound {
				t.Fatal("git refuses the first seed")
			}
			return
		}
		want := strings.Fields(r.Git("", "rev-parse", id.String()+"^{tree}", id.String()+"^@"))
		tree, parents, err := r.Links(id)
		r.Check(err)
		commit, err := r.Commit(id)
		r.Check(err)
		if _, message, _ := strings.Cut(ids.Replace(text), "\n\n"); commit.Hash != id || commit.Message != message {
			t.Errorf("got %s with the message %q", commit.Hash, commit.Message)
		}
		for _, got := range [][]odb.ID{append([]odb.ID{tree}, parents...), append([]odb.ID{commit.TreeHash}, commit.ParentHashes...)} {
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("got %s, and git %s", got, want)
			}
		}
	})
}
