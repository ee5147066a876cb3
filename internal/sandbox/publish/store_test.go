package publish_test

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (w *world) cover(match, token string) {
	w.job.Fence = append(w.job.Fence, lfsstore.Entry{Match: match, Credential: func(repourl.URL) (forge.Credential, error) {
		return forge.Credential{Password: token}, nil
	}})
}

// nameStore gives main a .lfsconfig.
func (w *world) nameStore(store *forgetest.Repo) {
	w.repo.Commit("main", forgetest.Files{".lfsconfig": store.LFSConfig()})
	w.fetch()
}

func TestPublish_followsUpstreamsLFSConfig(t *testing.T) {
	testbed.Need(t, "git-lfs")
	w := newWorld(t, plain)
	store := w.forge.Repo("assets/store")
	w.nameStore(store)
	w.Run(`git merge -q origin/main; save a 1`)
	w.advances()

	w.Run(trackLFS + `save a.bin large`)
	w.cover(w.forge.Host+"/acme/", w.forge.WriteToken)
	if w.refused(w.Slot, gitshelf.ErrForbidden, store.URL+"/info/lfs"); store.Requests() > 0 {
		t.Error("a store outside the fence was asked")
	}
	w.cover(w.forge.Host+"/assets/", w.forge.WriteToken)
	if w.advances(); !store.HasLFS("large") || w.repo.HasLFS("large") {
		t.Errorf("the store has the object: %t; the repository has it: %t", store.HasLFS("large"), w.repo.HasLFS("large"))
	}
}

func TestPublish_neverFollowsTheAgentsLFSConfig(t *testing.T) {
	testbed.Need(t, "git-lfs")
	w := newWorld(t, plain)
	decoy := w.forge.Repo("acme/decoy")
	w.cover(w.forge.Host, w.forge.WriteToken)
	// Having been published does not make the file upstream's.
	w.Run(`save .lfsconfig '` + decoy.LFSConfig() + `'`)
	w.advances()
	w.Run(trackLFS + `save a.bin large`)
	w.mend(w.refused(w.Slot, gitshelf.ErrRefused, decoy.URL))
	if decoy.Requests() > 0 || !w.repo.HasLFS("large") {
		t.Errorf("the decoy had %d requests; upstream has the object: %t", decoy.Requests(), w.repo.HasLFS("large"))
	}

	w.job.Base = branch
	w.Run(`save .lfsconfig '` + decoy.LFSConfig() + `'`)
	w.refused(w.Slot, gitshelf.ErrRefused, decoy.URL)
}

func TestPublish_afterUpstreamMovedItsStore(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	w := newWorld(t, signed)
	elsewhere := forgetest.Start(t)
	store := elsewhere.Repo("assets/store")
	w.job.Fence = lfsstore.Fence{{Match: elsewhere.Host, Credential: func(repourl.URL) (forge.Credential, error) {
		return forge.Credential{Password: elsewhere.WriteToken, CA: w.read(elsewhere.CAFile)}, nil
	}}}
	w.Run(trackLFS + `save a.bin large`)
	w.nameStore(store)
	w.mend(w.refused(w.Slot, gitshelf.ErrRefused, store.URL))
	if !store.HasLFS("large") || !strings.Contains(w.repo.Git("show", branch+":.lfsconfig"), store.URL) {
		t.Error("a clone of the branch would not find the object")
	}
}

func TestPublish_usesTheDefaultBranchsStoreOnceTheBaseIsGone(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	w := newWorld(t, plain)
	store := w.forge.Repo("assets/store")
	w.nameStore(store)
	w.job.Base = "merged-and-deleted"
	w.Run(`git merge -q origin/main; ` + trackLFS + `save a.bin large`)
	w.cover(w.forge.Host+"/assets/", "expired")
	w.refused(w.Slot, gitshelf.ErrUnauthenticated, `credential of the entry "`+w.forge.Host+`/assets/"`)
	w.cover(w.forge.Host+"/assets/store", w.forge.WriteToken)
	if w.advances(); !store.HasLFS("large") {
		t.Error("the store lacks the object")
	}
}
