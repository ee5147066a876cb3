package cache_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// naming is a commit's files that point to an object in another store.
func naming(store *forgetest.Repo, content string) forgetest.Files {
	store.CommitLFS("main", "a.bin", content)
	return forgetest.Files{lfsstore.File: store.LFSConfig(), ".gitattributes": forgetest.LFSAttributes, "a.bin": forgetest.Pointer(content)}
}

func TestAttach_storeOnAnotherHostGetsOnlyItsOwnCredential(t *testing.T) {
	testbed.Need(t, "git-lfs")
	n := newNode(t)
	elsewhere := forgetest.Start(t)
	store := elsewhere.Repo("assets/store")
	authority, err := os.ReadFile(elsewhere.CAFile)
	must(t, err)
	n.upstream.Commit("main", naming(store, "bytes"))
	if _, err := n.try(n.repo); !errors.Is(err, gitshelf.ErrForbidden) || !strings.Contains(err.Error(), store.URL) || store.Requests() > 0 {
		t.Fatalf("after %d requests to the store: %v", store.Requests(), err)
	}

	secret := "expired"
	n.repo.Fence = lfsstore.Fence{{Match: elsewhere.Host, Credential: func(repourl.URL) (cache.Credential, error) {
		return cache.Credential{Password: secret, CA: authority}, nil
	}}}
	if _, err := n.try(n.repo); err == nil || !strings.Contains(err.Error(), store.URL) || !strings.Contains(err.Error(), "check the credential of the entry") {
		t.Fatalf("with a wrong token: %v", err)
	}
	if store.Requests() > 10 {
		t.Errorf("a wrong token was sent %d times", store.Requests())
	}
	secret = elsewhere.ReadToken
	if entries := n.attach(n.repo).StoreEntries; len(entries) != 1 || entries[0] != elsewhere.Host {
		t.Errorf("the entries in use: %q", entries)
	}
	n.wantObject("bytes")
}

func TestAttach_followsTheStoreOfTheRefAndNotOfTheRunsBranch(t *testing.T) {
	testbed.Need(t, "git-lfs")
	n := newNode(t)
	store, decoy := n.forge.Repo("acme/store"), n.forge.Repo("acme/decoy")
	n.repo.Fence = lfsstore.Fence{{Match: n.forge.Host, Credential: func(repourl.URL) (cache.Credential, error) {
		return cache.Credential{Password: n.forge.ReadToken}, nil
	}}}
	n.upstream.CommitLFS("main", "a.bin", "from before the store")
	n.upstream.Commit("release", naming(store, "released"))
	n.upstream.Git("branch", "run", "release")
	n.upstream.Commit("run", forgetest.Files{lfsstore.File: decoy.LFSConfig()})
	_, err := n.Attach(t.Context(), n.repo, cache.Use{User: "box", Ref: "release", Branch: "run"})
	must(t, err)
	n.wantObject("released")
	n.wantObject("from before the store")
	if decoy.Requests() > 0 {
		t.Error("the file of the run's branch was followed")
	}
}
