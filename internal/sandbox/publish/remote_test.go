package publish_test

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const trackLFS = `git lfs track '*.bin'; git add .; `

func (w *world) overSSH(key forgetest.Key) {
	testbed.Need(w.t, "ssh")
	w.job.URL, w.job.Credential = w.repo.SSHURL, forge.Credential{Identity: key.Private, KnownHosts: w.forge.KnownHosts}
}

func TestPublish_LFSGoesFirst(t *testing.T) {
	testbed.Need(t, "git-lfs")
	inEachMode(t, []mode{plain}, func(w *world) {
		w.Run(trackLFS + `save a.bin first; save a.bin second`)
		w.repo.BeforePush(func() {
			if !w.repo.HasLFS("second") {
				w.t.Error("the branch moved before its object was there")
			}
		})
		w.advances()
		if w.repo.HasLFS("first") == w.job.Squash {
			w.t.Errorf("upstream has the object of the first commit: %t", w.job.Squash)
		}
		w.Run(`save a.bin first; save copy.bin second`)
		if w.advances(); !w.repo.HasLFS("first") {
			w.t.Error("an object that came back was not sent")
		}
	})
}

func TestPublish_overSSH(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	w.overSSH(forgetest.NewKey(t))
	w.refused(w.Slot, gitshelf.ErrUnauthenticated, "Permission denied")
	w.overSSH(w.forge.ReadKey)
	w.refused(w.Slot, gitshelf.ErrForbidden, "read only")
	w.overSSH(w.forge.WriteKey)
	w.job.Credential.KnownHosts = []byte(strings.Fields(string(w.forge.KnownHosts))[0] + " " + string(w.signKey.Public))
	w.refused(w.Slot, gitshelf.ErrUnavailable, "known_hosts")

	w.overSSH(w.forge.WriteKey)
	w.Run(trackLFS + `save a.bin large`)
	if w.advances(); !w.repo.HasLFS("large") {
		t.Error("upstream lacks the object")
	}
}

func TestPublish_mendsAnLFSObject(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	const stored = `$(find ../../default/.git/lfs/objects -type f)`
	for want, damage := range map[string]string{"other bytes": `printf LARGE >` + stored, "upstream lacks": `rm ` + stored} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, plain)
			// An old file is one that git status does not store again.
			w.Run(trackLFS + `save a.bin large; touch -t 200001010000 a.bin; git add .; ` + damage)
			if w.mend(w.refused(w.Slot, gitshelf.ErrRefused, want)); !w.repo.HasLFS("large") {
				t.Error("upstream lacks the object")
			}
		})
	}
}

func TestPublish_pointerToAnObjectThatOnlyUpstreamHas(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	w := newWorld(t, plain)
	w.repo.CommitLFS("other", "a.bin", "large")
	w.repo.Git("branch", "-D", "other")
	w.Run(trackLFS + `save a.bin '` + forgetest.Pointer("large") + `'`)
	w.advances()
}

func TestPublish_namesARemoteRefusal(t *testing.T) {
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	w.job.Credential.Password = w.forge.WriteToken + "-expired"
	w.refused(w.Slot, gitshelf.ErrUnauthenticated, "credential")
	w.job.Credential.Password = w.forge.ReadToken
	w.refused(w.Slot, gitshelf.ErrForbidden, "Write access to repository not granted")
	w.job.Credential.Password = ""
	w.refused(w.Slot, gitshelf.ErrRefused, "no credential")
	w.job.Credential.Password = w.forge.WriteToken

	moved := w.forge.Repo("acme/moved")
	w.repo.RedirectTo(moved.URL)
	if w.refused(w.Slot, gitshelf.ErrRefused, "redirect"); moved.Requests() > 0 {
		t.Error("the redirect was followed")
	}
	w.repo.RedirectTo("")
	w.repo.SetDown(true)
	w.refused(w.Slot, gitshelf.ErrUnavailable, "503")
	w.repo.SetDown(false)
	w.repo.Protect(branch)
	w.refused(w.Slot, gitshelf.ErrRefused, "Protected branch update failed")
	if len(w.Unpublished()) != 1 {
		t.Errorf("unpublished: %q", w.Unpublished())
	}

	w.repo.Git("config", "--unset", "forge.protected")
	w.advances()
	w.expect("history", w.log("%s"), "Write 1")
}

func TestPublish_LFSWithAReadToken(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	w := newWorld(t, plain)
	w.Run(trackLFS + `save a.bin large`)
	w.job.Credential.Password = w.forge.ReadToken
	w.refused(w.Slot, gitshelf.ErrForbidden, "credential")
}
