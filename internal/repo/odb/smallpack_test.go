package odb_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

const (
	plainTree    = "100644 a.b\x00$40000 a\x00@100755 b c\x00$"
	plainCommit  = "%^" + signatures + "\nSubject\n"
	foreignTree  = "100644 été.md\x00$100644 教訓.md\x00$"
	signedCommit = "%^" + signatures + "gpgsig -----BEGIN SSH SIGNATURE-----\n \n U1NI\n -----END SSH SIGNATURE-----\n\nSubject\n"
)

// pushOf packs a commit and its tree. In the tree, a $ stands for the empty
// blob's id and a @ for the empty tree's. In the commit, a % stands for the
// line of the tree, and a ^ for that of a parent.
func pushOf(tree, commit string) []byte {
	tree = strings.NewReplacer("$", string(emptyBlobID[:]), "@", string(odb.EmptyTree[:])).Replace(tree)
	treeID := plumbing.ComputeHash(plumbing.TreeObject, []byte(tree))
	commit = strings.NewReplacer("%", "tree "+treeID.String()+"\n", "^", "parent "+rootCommitID.String()+"\n").Replace(commit)
	return packOfEntries(packEntry(plumbing.BlobObject, "", ""), packEntry(plumbing.TreeObject, "", ""), packEntry(plumbing.CommitObject, "", rootCommit),
		packEntry(plumbing.TreeObject, "", tree), packEntry(plumbing.CommitObject, "", commit))
}

// FuzzVerifySmallPack holds that VerifySmallPack takes nothing that git would refuse.
func FuzzVerifySmallPack(f *testing.F) {
	f.Add(plainTree, plainCommit)
	f.Add(foreignTree, signedCommit)
	for _, tree := range []string{
		"100644 b\x00$100644 a\x00$", "100644 a\x00$100644 a\x00$", "100644 a\x00$100644 a.b\x00$40000 a\x00@", "100644 \x00$",
		"40000 .git\x00@", "40000 .GIT\x00@", "40000 git~1\x00@", "40000 \u200c.git\x00@", "40000 a\\.git\x00@", "40000 ..\x00@", "100644 a/b\x00$",
		"120000 .gitmodules\x00$", "100644 a\x00@", "40000 a\x00$", "100644 a\x00" + strings.Repeat("m", 20), "100644 a\x00" + strings.Repeat("\x00", 20),
		"100666 a\x00$", "040000 a\x00@", "100644 a\x00$junk",
	} {
		f.Add(tree, plainCommit)
	}
	for _, commit := range []string{
		"^%" + signatures + "\n", "%^" + signatures + "\nA\x00B", "%parent " + emptyTreeID + "\n" + signatures + "\n",
		"%parent " + strings.Repeat("1", 40) + "\n" + signatures + "\n", "%author" + someone + signatures + "\n", "%committer" + someone + "\n",
		"%author A<a> 1 +0000\ncommitter" + someone + "\n", "%author A <a> 01 +0000\ncommitter" + someone + "\n",
		"%author A <a> 99999999999999999999 +0000\ncommitter" + someone + "\n", "tree " + rootCommitID.String() + "\n" + signatures + "\n",
	} {
		f.Add(plainTree, commit)
	}
	shared := gittest.Shared(f)
	f.Fuzz(func(t *testing.T, tree, commit string) {
		r, sent := shared(t), pushOf(tree, commit)
		verified := r.VerifySmallPack(sent, 1<<20)
		if verified == nil {
			if tree == plainTree && commit == plainCommit || tree == foreignTree && commit == signedCommit {
				t.Fatal("a plain push is left to git")
			}
			return
		}
		defer dropPacks(r)
		r.Git(string(sent), "index-pack", "--stdin", "--strict")
		dropPacks(r)
		r.Git(string(verified.Data), "index-pack", "--stdin", "--strict")
	})
}

func idsOf(packs ...*odb.Pack) (ids []odb.ID) {
	for _, pack := range packs {
		ids = slices.AppendSeq(ids, pack.IDs())
	}
	plumbing.HashesSort(ids)
	return slices.Compact(ids)
}

func TestVerifySmallPack_completesAThinPackAsGitSendsIt(t *testing.T) {
	client, server := gittest.New(t), gittest.New(t)
	var history []*odb.Node
	for n := range 4 {
		files := map[string]string{"a/b/file": version(n), ".gitattributes": "", fmt.Sprint("a/", n): "new"}
		history = append(history, client.CommitOf(client.TreeOf(files), history[max(n-1, 0):]...))
	}
	client.Flush(history[3])
	pack := func(revs string, flags ...string) []byte {
		return []byte(client.Git(revs, append([]string{"pack-objects", "--revs", "--stdout", "--no-reuse-object", "--delta-base-offset"}, flags...)...))
	}
	news := fmt.Sprintf("%s\n^%s\n", history[3].ID, history[0].ID)
	thin := pack(news, "--thin")
	if _, err := server.Reindex(thin); err == nil {
		t.Fatal("the pack is not thin")
	}
	if server.VerifySmallPack(thin, 1<<20) != nil || server.VerifySmallPack(pack(news), 1<<20) != nil {
		t.Error("verified for commits whose parent is missing")
	}
	server.Index(pack(history[0].ID.String()))
	for at := 0; at < len(thin); at += 7 {
		spoiled := bytes.Clone(thin)
		if spoiled[at]++; server.VerifySmallPack(spoiled, 1<<20) != nil {
			t.Errorf("verified for a pack whose byte %d is changed", at)
		}
	}
	verified := server.VerifySmallPack(thin, 1<<20)
	if verified == nil {
		t.Fatal("a plain push is left to git")
	}
	server.Stage(verified.Open())
	whole := expect.Value(server.Join(verified.Open()))(t)
	gittest.New(t).Git(string(whole.Data), "index-pack", "--stdin")
	server.Git(string(verified.Data), "index-pack", "--stdin", "--fix-thin", "--strict")
	if got, want := idsOf(verified.Open()), idsOf(client.Index(pack(news))); !slices.Equal(got, want) {
		t.Errorf("the pack has %s, want %s", got, want)
	}
	server.Git("", "fsck", "--strict", history[3].ID.String())
}

func TestJoin_makesAPackThatGitIndexesAlike(t *testing.T) {
	r := gittest.New(t)
	other := r.CommitOf(r.TreeOf(map[string]string{"other": version(versions / 2)}))
	made, err := r.PackMade(other.ID)
	r.Check(err)
	// They overlap, so a delta's base may come from an earlier pack.
	packs := []*odb.Pack{made.Open(), r.Index(deltaPack(t, "--delta-base-offset")), r.Index(deltaPack(t))}
	for range packs {
		packs = append(packs[1:], packs[0])
		joined, err := r.Join(packs...)
		r.Check(err)
		ours, theirs := gittest.New(t), gittest.New(t)
		saved, err := joined.Save(ours.Dir + "/objects/pack")
		r.Check(err)
		ours.Git("", "verify-pack", odb.PackPath(ours.Dir+"/objects/pack", saved.Checksum)+".idx")
		if got, want := idsOf(theirs.Index(joined.Data)), idsOf(packs...); !slices.Equal(got, want) || !slices.Equal(idsOf(saved), want) {
			t.Errorf("the pack has %d objects, want %d", len(got), len(want))
		}
		saved.Release()
	}
}
