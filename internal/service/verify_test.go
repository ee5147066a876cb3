package service

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// history has seven events, with checkpoints at 2 and 4. Event 5 has a pack in
// the blob store, and event 6 names the object.
type history struct {
	*yard
	older, newest journal.Checkpoint
	content       []byte
	object        lfspointer.Pointer
}

func newHistory(t *testing.T) history {
	h := history{yard: newYard(t), content: noise(1000)}
	h.check(h.write("rules/a.md", []byte("two")))
	h.older = h.checkpoint()
	h.check(errors.Join(h.write("rules/a.md", []byte("three")), h.write("rules/a.md", []byte("four"))))
	h.newest, h.object = h.checkpoint(), lfspointer.To(h.content)
	h.check(errors.Join(h.writeLarge(), h.send(shelf, h.content), h.name(h.object), h.write("rules/a.md", []byte("seven"))))
	return h
}

// spoil flips a bit or deletes the blob, and returns what puts it back.
func (h history) spoil(key string, remove bool) (putBack func() error) {
	path := h.file(key)
	original, err := os.ReadFile(path)
	h.check(err)
	altered := slices.Clone(original)
	altered[len(altered)/2] ^= 1
	if h.check(os.WriteFile(path, altered, 0o600)); remove {
		h.check(os.Remove(path))
	}
	return func() error { return os.WriteFile(path, original, 0o600) }
}

// uploadAgain does what git lfs push does.
func (h history) uploadAgain() error {
	if wanted, err := h.writer(shelf).Wants(h.ctx, h.object); err != nil || !wanted {
		return err
	}
	return h.send(shelf, h.content)
}

func (h history) expectFinding(kind gitshelf.Damage, message, fix string) {
	h.t.Helper()
	findings := h.verify().Findings
	if !slices.ContainsFunc(findings, func(f gitshelf.Finding) bool {
		return f.Project == shelf && f.Kind == kind && strings.Contains(f.Message, message) && strings.Contains(f.Fix, fix)
	}) {
		h.t.Errorf("found %+v\nwant %s: %q, with the fix %q", findings, kind, message, fix)
	}
}

func TestVerify_blobs(t *testing.T) {
	h := newHistory(t)
	if got := h.verify(); len(got.Findings) > 0 || got.Projects != 1 || got.Events != 7 || got.Refs != 1 || got.LFS != (gitshelf.BlobCount{Count: 1, Bytes: 1000}) {
		t.Fatalf("a sound shelf gave %+v", got)
	}
	entries, err := h.config.Journal.Entries(h.ctx, h.uid, 4, 5)
	h.check(err)
	for key, fix := range map[string]string{
		entries[0].Packs[0].BlobKey: "gitshelf restore", h.newest.Packs[0].BlobKey: "gitshelf restore", h.older.Packs[0].BlobKey: "nothing is lost",
	} {
		remove := key == h.newest.Packs[0].BlobKey
		putBack := h.spoil(key, remove)
		h.expectFinding(gitshelf.DamagePack, key+map[bool]string{true: " is missing", false: " does not have the bytes"}[remove], fix)
		h.check(putBack())
	}
	for remove, message := range map[bool]string{true: " is missing", false: " has other bytes"} {
		h.spoil(lfs.Key(h.uid, h.object), remove)
		h.expectFinding(gitshelf.DamageLFS, h.object.OID+message, "git lfs push --object-id origin "+h.object.OID)
		h.check(h.uploadAgain())
	}
	h.expectSound()

	// The pointer alone is enough to miss the object.
	h.check(h.service.Upkeep.LFS.Erase(h.ctx, h.uid, h.object.OID))
	h.expectFinding(gitshelf.DamageLFS, h.object.OID+" is missing", "git lfs push")
	if left, err := os.ReadDir(h.service.copies.Dir + "/tmp"); err != nil || len(left) > 0 {
		t.Errorf("the scratch folder holds %v (%v)", left, err)
	}
}

func TestVerify_rows(t *testing.T) {
	const otherID = "1111111111111111111111111111111111111111"
	for statement, want := range map[string]struct {
		kind    gitshelf.Damage
		message string
	}{
		`DELETE FROM events WHERE seq = 3`:                                                             {gitshelf.DamageEvents, "event 3 is missing"},
		`DELETE FROM events WHERE seq > 5`:                                                             {gitshelf.DamageEvents, "events 6 to 7 are missing"},
		`UPDATE events SET body = '{' WHERE seq = 2`:                                                   {gitshelf.DamageJournal, "cannot be read"},
		`UPDATE events SET body = json_set(body, '$.after', '` + otherID + `') WHERE seq = 7`:          {gitshelf.DamageRefs, otherID + " in its events"},
		`UPDATE events SET body = json_set(body, '$.after', '` + otherID + `') WHERE seq = 3`:          {gitshelf.DamageRefs, "event 4 moves"},
		`DELETE FROM entries WHERE seq = 7`:                                                            {gitshelf.DamageJournal, "the entry of event 7 is missing"},
		`UPDATE entries SET refs = '[]' WHERE seq = 5`:                                                 {gitshelf.DamageJournal, "that of event 6 moves"},
		`UPDATE entry_packs SET data = substr(data, 2) WHERE seq = 6`:                                  {gitshelf.DamagePack, "in the database"},
		`DELETE FROM entry_packs WHERE seq = 6`:                                                        {gitshelf.DamageObjects, "the repository lacks an object"},
		`DELETE FROM entry_packs WHERE seq = 3`:                                                        {gitshelf.DamageObjects, "up to checkpoint 4 lacks an object"},
		`UPDATE checkpoints SET body = json_set(body, '$.refs[0].name', 'refs/heads/x') WHERE seq = 2`: {gitshelf.DamageRefs, `"refs/heads/x" is`},
	} {
		t.Run(want.message, func(t *testing.T) {
			h := newHistory(t)
			h.sql(statement)
			h.expectFinding(want.kind, want.message, " ")
		})
	}
}

func TestVerify_asksForNoRestoreWhenOnlyTheFallbackIsDamaged(t *testing.T) {
	h := newHistory(t)
	h.sql(`DELETE FROM entries WHERE seq = 4`)
	h.expectFinding(gitshelf.DamageRefs, "in that checkpoint", "nothing is lost")
}

func TestVerify_startsAgainWhenAPurgeOvertakesIt(t *testing.T) {
	h := newHistory(t)
	purge := &hook{}
	purge.set(func() error {
		// A purge replaces the history at once, and only then waits for the verifier's lease.
		ctx, cancel := context.WithCancel(h.ctx)
		outcome := make(chan error)
		go func() {
			_, err := h.service.Upkeep.Purge(ctx, asAdmin, shelf, gitshelf.PurgeRequest{Paths: []string{"rules/a.md"}, Confirm: shelf})
			outcome <- err
		}()
		testbed.Eventually(t, "the history is replaced", func() bool { return h.row(shelf).Epoch > 1 })
		cancel()
		return <-outcome
	})
	work, err := h.service.Upkeep.Verify(h.ctx, asAdmin, shelf)
	h.check(err)
	checked, err := work(h.ctx, func(step gitshelf.UpkeepStep) {
		if strings.HasPrefix(step.Doing, "rebuilding") {
			h.check(purge.run())
		}
	})
	if err != nil || len(checked.Findings) > 0 || checked.Events != 8 {
		t.Errorf("the verification gave %+v (%v)", checked, err)
	}
}

func TestVerify_endsOnAProjectThatKeepsMakingCheckpoints(t *testing.T) {
	h := newHistory(t)
	work, err := h.service.Upkeep.Verify(h.ctx, asAdmin, shelf)
	h.check(err)
	checked, err := work(h.ctx, func(step gitshelf.UpkeepStep) {
		if strings.HasPrefix(step.Doing, "rebuilding from before") {
			h.check(h.writeLarge())
			h.checkpoint()
		}
	})
	if err != nil || len(checked.Findings) > 0 || checked.LFS.Count != 1 {
		t.Errorf("the verification gave %+v (%v)", checked, err)
	}
}

// failingEntries still answers a ping.
type failingEntries struct {
	journal.Journal
	err error
}

func (j failingEntries) Entries(context.Context, string, int64, int64) ([]journal.Entry, error) {
	return nil, j.err
}

func TestVerify_takesNoPassingFailureForDamage(t *testing.T) {
	y := newYard(t)
	records := y.config.Journal
	for _, failure := range []error{outage.Database, journal.ErrCompacted} {
		y.config.Journal = failingEntries{records, failure}
		work, err := y.replica(nil).Upkeep.Verify(y.ctx, asAdmin, shelf)
		y.check(err)
		if checked, err := work(y.ctx, func(gitshelf.UpkeepStep) {}); !errors.Is(err, gitshelf.ErrUnavailable) || len(checked.Findings) > 0 {
			t.Errorf("%q gave %+v (%v)", failure, checked, err)
		}
	}
}

func TestVerify_checkpointThatDroppedAnUnreachableObject(t *testing.T) {
	h := newHistory(t)
	h.sql(`INSERT INTO entry_packs SELECT project_uid, 3, ordinal + 9, checksum, size, blob_key, data FROM entry_packs WHERE seq = 5 AND blob_key <> ''`)
	h.sql(`DELETE FROM entry_packs WHERE seq > 4`)
	h.sql(`DELETE FROM entries WHERE seq > 4`)
	h.sql(`UPDATE projects SET repo_seq = 4`)
	h.expectFinding(gitshelf.DamageObjects, "the newest checkpoint lacks object", "gitshelf restore")
}
