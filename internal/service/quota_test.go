package service

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (y *yard) setQuota(quota gitshelf.Quota) {
	y.t.Helper()
	_, err := y.service.Projects.SetQuota(y.ctx, asAdmin, shelf, quota)
	y.check(err)
}

func TestQuota_refusesWithAFixThatWorks(t *testing.T) {
	y := newYard(t, func(c *Config) { c.Quota = 100 << 10 })
	for name, add := range map[string]func() error{
		"a commit":              y.writeLarge,
		"an upload":             func() error { return y.send(shelf, noise(3<<20)) },
		"a commit's large file": func() error { return y.write("index/large.bin", noise(int(y.config.Limits.ShelfBlobBytes)+1)) },
	} {
		y.setQuota(gitshelf.QuotaDefault)
		y.service.copies.Shrink(y.ctx, y.uid, y.usage().Repository) // as a refusal would
		before, packs := y.usage(), len(y.storedPacks())
		err := add()
		if !errors.Is(err, gitshelf.ErrTooLarge) || y.usage() != before || len(y.storedPacks()) != packs {
			t.Fatalf("%s gave %v, and the usage went from %+v to %+v", name, err, before, y.usage())
		}
		_, size, _ := strings.Cut(err.Error(), "gitshelf project quota "+shelf+" ")
		quota, err := humanize.ParseBytes(size)
		y.check(err)
		y.setQuota(gitshelf.Quota(quota))
		y.check(add())
	}
}

func TestQuota_repacksBeforeItRefuses(t *testing.T) {
	y, draft := newYard(t, func(c *Config) { c.Quota = 500 << 10 }), noise(100<<10)
	for n := range 12 {
		if n == 4 {
			y.checkpoint() // which the tighter one must replace
		}
		y.check(y.write(fmt.Sprintf("index/draft-%d.bin", n), fmt.Append(draft, n)))
	}
	if err := y.write("index/other.bin", noise(450<<10)); !errors.Is(err, gitshelf.ErrTooLarge) {
		t.Errorf("what cannot fit gave %v", err)
	}
	y.expectSound()
}

func TestCheckpoint_followsTheBytesInTheDatabaseAcrossARestart(t *testing.T) {
	y := newYard(t, func(c *Config) { c.CheckpointEvery = 1000 })
	config := y.config
	config.ReposDir = t.TempDir()
	for n := range 90 {
		if n%45 == 0 {
			y.check(y.service.Close())
			restarted := expect.Value(New(y.ctx, config))(t)
			t.Cleanup(func() { y.check(restarted.Close()) })
			y.service = restarted
		}
		y.check(y.write(fmt.Sprintf("index/%d.bin", n), noise(190<<10)))
	}
	testbed.Eventually(t, "there is a checkpoint", func() bool {
		return len(expect.Value(y.config.Journal.Checkpoints(y.ctx, y.uid))(t)) == 1
	})
}

func TestQuota_isAnEventAndTheSameOnEveryReplica(t *testing.T) {
	y := newYard(t, func(c *Config) { c.Quota = 1 })
	for _, test := range []struct{ quota, inForce int64 }{{5 << 20, 5 << 20}, {0, 1}, {-1, 0}} {
		y.setQuota(gitshelf.Quota(test.quota))
		events, _, err := y.config.Journal.Events(y.ctx, y.uid, journal.EventQuery{Latest: true, Limit: 1})
		if y.check(err); int64(events[0].Project.Quota) != test.quota || y.usage().Quota != test.inForce {
			t.Errorf("%+v gave %+v and %+v", test, events[0].Project, y.usage())
		}
	}
	if _, err := y.service.Projects.SetQuota(y.ctx, asAdmin, shelf, -2); !errors.Is(err, gitshelf.ErrInvalid) {
		t.Errorf("a negative quota gave %v", err)
	}
	content := noise(1000)
	y.check(errors.Join(y.writeLarge(), y.send(shelf, content), y.send(shelf, content)))
	y.checkpoint()
	first := y.usage()
	if y.service = y.replica(nil); y.usage() != first || first.LFS != 1000 || first.Repository/journal.MaxInlinePack != 1 {
		t.Errorf("the usage was %+v, and is %+v", first, y.usage())
	}
}

func TestQuota_uploadsSideBySideShareTheRoom(t *testing.T) {
	y := newYard(t)
	y.setQuota(gitshelf.Quota(y.usage().Total() + 1500))
	first, second := noise(1000), noise(1000)
	if err := y.writer(shelf).AdmitAll(y.ctx, []lfspointer.Pointer{lfspointer.To(first), lfspointer.To(second)}); !errors.Is(err, gitshelf.ErrTooLarge) {
		t.Errorf("a batch of both gave %v", err)
	}
	cutOff, meanwhile := errors.New("cut off"), &hook{}
	meanwhile.set(func() error {
		if err := y.send(shelf, second); !errors.Is(err, gitshelf.ErrTooLarge) {
			t.Errorf("the second upload gave %v", err)
		}
		return cutOff
	})
	if err := y.writer(shelf).Put(y.ctx, lfspointer.To(first), pausedReader{bytes.NewReader(first), meanwhile}); !errors.Is(err, cutOff) {
		t.Errorf("the first upload gave %v", err)
	}
	y.check(y.send(shelf, second))
}

func TestQuota_aFailedUploadLeavesAnothersRoomTaken(t *testing.T) {
	y := newYard(t)
	y.setQuota(gitshelf.Quota(y.usage().Total() + 1500))
	content, meanwhile := noise(1000), &hook{}
	p := lfspointer.To(content)
	meanwhile.set(func() error {
		if err := y.writer(shelf).Put(y.ctx, p, strings.NewReader("cut off")); !errors.Is(err, gitshelf.ErrRefused) {
			t.Errorf("the same object, cut off, gave %v", err)
		}
		if err := y.send(shelf, noise(1000)); !errors.Is(err, gitshelf.ErrTooLarge) {
			t.Errorf("another object gave %v", err)
		}
		return nil
	})
	y.check(y.writer(shelf).Put(y.ctx, p, pausedReader{bytes.NewReader(content), meanwhile}))
}

func TestQuota_neverRefusesTakingBack(t *testing.T) {
	y := newYard(t)
	token, err := y.service.Demands.CreateToken(y.ctx, asAdmin, shelf, gitshelf.TokenRequest{Demand: "work", Access: gitshelf.AccessWrite})
	y.check(err)
	agent, err := y.config.Authority.Authenticate(y.ctx, token.Token)
	y.check(err)
	_, err = y.put(y.service, access.Call{Caller: agent}, "", "memory/a.md", "wrong")
	y.check(errors.Join(err, y.write("rules/b.md", []byte("wrong too"))))
	first, err := y.put(y.service, asAdmin, "", "rules/d.md", "one")
	y.check(errors.Join(err, y.write("rules/d.md", []byte("two"))))
	if _, err := y.put(y.service, asAdmin, first.After, "rules/d.md", "three"); !errors.Is(err, gitshelf.ErrConflict) {
		t.Fatalf("a conflict gave %v", err)
	}
	y.setQuota(1)
	if err := y.write("rules/c.md", []byte("more")); !errors.Is(err, gitshelf.ErrTooLarge) {
		t.Errorf("a commit gave %v", err)
	}
	_, err = y.service.Pushes.Commit(y.ctx, asAdmin, shelf, gitshelf.CommitRequest{Message: "Delete", Files: []gitshelf.FileEdit{{Path: "rules/b.md", Delete: true}}})
	y.check(err)
	_, err = y.service.Demands.Revert(y.ctx, asAdmin, shelf, "work", false)
	y.check(err)
	items, err := y.config.Journal.Attention(y.ctx, y.uid, journal.AttentionQuery{})
	y.check(err)
	_, err = y.service.Attention.Resolve(y.ctx, asAdmin, shelf, items[0].ID, gitshelf.Resolution{Dismiss: true})
	y.check(err)
	y.check(y.service.Demands.RevokeToken(y.ctx, asAdmin, shelf, token.ID))
	y.check(y.service.Projects.Delete(y.ctx, asAdmin, shelf))
}

func TestQuota_aPurgeIsNeverRefusedAndFreesRoom(t *testing.T) {
	y := newYard(t)
	kept, leaked := y.upload(shelf), y.upload(shelf)
	y.check(errors.Join(y.write("index/large.bin", noise(journal.MaxInlinePack+1)), y.name(kept), y.name(leaked)))
	y.checkpoint()
	y.setQuota(100 << 10)
	_, err := y.service.Upkeep.Purge(y.ctx, asAdmin, shelf, gitshelf.PurgeRequest{Confirm: shelf, Paths: []string{"index/large.bin", "index/" + leaked.OID + ".bin"}})
	if y.check(err); y.usage().LFS != 1000 {
		t.Errorf("the usage is %+v", y.usage())
	}
	y.check(y.write("rules/a.md", []byte("there is room again")))
	for range 2 {
		y.sweep()
		y.pass(pastGrace)
	}
	y.expectObject(kept, true)
	y.expectSound()
}

func TestReplay_joinsThinPacksWhoseBasesAreLarge(t *testing.T) {
	y, contents := newYard(t), map[string][]byte{}
	for n := range 14 {
		contents[fmt.Sprint("index/", n)] = bytes.Repeat(fmt.Appendf(nil, "%8d\n", n), 170_000)
	}
	for _, more := range []string{"", "more"} {
		for name, content := range contents {
			y.check(y.write(name, append(content, more...)))
		}
	}
	y.service = y.replica(nil)
	y.check(y.write("rules/a.md", []byte("after")))
	y.expectSound()
}
