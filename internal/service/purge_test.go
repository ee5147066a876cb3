package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const leakedPath = "memory/leaked.txt"

func (s *stores) write(service *Service, path, content string) gitshelf.Event {
	s.t.Helper()
	event, err := s.put(service, asAdmin, "", path, content)
	s.check(err)
	return event
}

func (s *stores) purge(service *Service, path string) (gitshelf.PurgeReport, error) {
	return service.Upkeep.Purge(s.t.Context(), asAdmin, shelf, gitshelf.PurgeRequest{Paths: []string{path}, Confirm: shelf})
}

func (s *stores) row() journal.Project {
	project, err := s.config.Journal.LiveProject(s.t.Context(), shelf)
	s.check(err)
	return project
}

// lacks looks at all the objects of a copy that is built from the journal alone.
func (s *stores) lacks(contents ...string) {
	s.t.Helper()
	snapshot, err := s.replica(nil).copies.Acquire(s.t.Context(), s.row())
	s.check(err)
	defer snapshot.Release()
	for _, content := range contents {
		if snapshot.Store().Has(plumbing.ComputeHash(plumbing.BlobObject, []byte(content))) {
			s.t.Errorf("the project still has %.20q", content)
		}
	}
}

func TestPurge_takesInWhatLandsMeanwhile(t *testing.T) {
	for name, meanwhile := range map[string]func(*stores, *Service){
		"another file": func(*stores, *Service) {},
		"a version":    func(s *stores, rival *Service) { s.write(rival, leakedPath, "second") },
		"a purge": func(s *stores, rival *Service) {
			_, err := s.purge(rival, "memory/other.txt")
			s.check(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStores(t)
			rival := s.replica(nil)
			s.write(rival, leakedPath, "first")
			s.write(rival, "memory/other.txt", "other")
			purger := s.replica(before(func() {
				meanwhile(s, rival)
				s.write(rival, "memory/meanwhile.md", "meanwhile")
			}))
			_, err := s.purge(purger, leakedPath)
			s.check(err)
			s.lacks("first", "second")
			s.expect(rival, "memory/meanwhile.md", "meanwhile")
			s.expect(s.replica(nil), "MANIFEST.md", "memory/meanwhile.md")
		})
	}
}

// readJournal calls afterRead once, when a call that it marks has read a project's row.
type readJournal struct {
	journal.Journal
	afterRead *atomic.Pointer[func()]
}

func (j readJournal) Project(ctx context.Context, uid string) (journal.Project, error) {
	project, err := j.Journal.Project(ctx, uid)
	if ctx.Value(readJournal{}) != nil {
		if call := j.afterRead.Swap(nil); call != nil {
			(*call)()
		}
	}
	return project, err
}

func TestPurge_losesToAPurgeAndThenToAPush(t *testing.T) {
	s := newStores(t)
	rival := s.replica(nil)
	s.write(rival, leakedPath, "leak")
	s.write(rival, "memory/other.txt", "other")
	var afterRead atomic.Pointer[func()]
	s.config.Journal = readJournal{s.config.Journal, &afterRead}
	purger := s.replica(before(func() {
		_, err := s.purge(rival, "memory/other.txt")
		s.check(err)
		afterRead.Store(new(func() { s.write(rival, "memory/meanwhile.md", "meanwhile") }))
	}))
	ctx := context.WithValue(t.Context(), readJournal{}, true)
	_, err := purger.Upkeep.Purge(ctx, asAdmin, shelf, gitshelf.PurgeRequest{Paths: []string{leakedPath}, Confirm: shelf})
	s.check(err)
	s.lacks("leak", "other")
	s.expect(rival, "memory/meanwhile.md", "meanwhile")
}

func TestPurge_overtakesAPush(t *testing.T) {
	s := newStores(t)
	purger := s.replica(nil)
	old := plumbing.NewHash(s.write(purger, leakedPath, "leak").After)
	pusher := s.replica(before(func() {
		_, err := s.purge(purger, leakedPath)
		s.check(err)
	}))
	_, err := pusher.Pushes.Push(t.Context(), asAdmin, shelf, push.Request{Commands: []push.Command{{Ref: "refs/heads/late", New: old}}}, nil)
	if !errors.Is(err, write.ErrHistoryReplaced) {
		t.Errorf("the push gave %v", err)
	}
	s.lacks("leak")
}

func TestPurge_overtakesACommitWithALargePack(t *testing.T) {
	s := newStores(t)
	purger := s.replica(nil)
	s.write(purger, leakedPath, "leak")
	s.write(s.replica(before(func() {
		_, err := s.purge(purger, leakedPath)
		s.check(err)
	})), "memory/large.txt", incompressible(1))
	s.expect(s.replica(nil), "memory/large.txt", incompressible(1))
	s.lacks("leak")
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestPurge_overtakesAnUpload(t *testing.T) {
	s := newStores(t)
	service, pointer := s.replica(nil), lfspointer.To([]byte("leak"))
	s.write(service, leakedPath, "leak")
	writer, err := service.LargeFiles.Writer(t.Context(), asAdmin, shelf)
	s.check(err)
	purging := readerFunc(func([]byte) (int, error) {
		_, err := s.purge(service, leakedPath)
		s.check(err)
		return 0, io.EOF
	})
	if err := writer.Put(t.Context(), pointer, io.MultiReader(purging, strings.NewReader("leak"))); !errors.Is(err, gitshelf.ErrRefused) {
		t.Errorf("the upload gave %v", err)
	}
	if present, err := service.Upkeep.LFS.Has(t.Context(), s.row().UID, pointer); present || err != nil {
		t.Errorf("the object is present: %v, %v", present, err)
	}
}

func TestPurge_aFailureBeforeItsWriteChangesNothing(t *testing.T) {
	s := newStores(t)
	s.write(s.replica(nil), leakedPath, "leak")
	was := s.row()
	if _, err := s.purge(s.replica(func(func() error) error { return errors.New("the power failed") }), leakedPath); err == nil {
		t.Fatal("the purge succeeded")
	}
	if now := s.row(); now.Seq != was.Seq || now.Epoch != was.Epoch {
		t.Errorf("the project went from %+v to %+v", was, now)
	}
	s.expect(s.replica(nil), leakedPath, "leak")
}

type undeleting struct{ blob.Store }

func (undeleting) Delete(context.Context, string) error { return errors.New("the power failed") }

func TestPurge_anotherServerFinishesIt(t *testing.T) {
	s := newStores(t)
	s.write(s.replica(nil), leakedPath, incompressible(1))
	// As a push that was cut short leaves it.
	s.check(s.config.Blobs.Put(t.Context(), "projects/"+s.row().UID+"/packs/unnamed.pack", strings.NewReader("leak"), 4))
	old, whole := s.storedPacks(), s.config.Blobs
	s.config.Blobs = undeleting{whole}
	failing := s.replica(nil)
	s.config.Blobs = whole
	_, err := s.purge(failing, leakedPath)
	s.check(err)
	s.write(failing, "memory/after.md", "after")

	s.lacks(incompressible(1))
	testbed.Eventually(t, "the purge is finished", func() bool {
		purges, err := failing.Upkeep.Purges(t.Context(), asAdmin, shelf)
		return err == nil && purges[0].Erased
	})
	if left := s.storedPacks(); len(old) != 2 || len(left) != 1 || slices.Contains(old, left[0]) {
		t.Errorf("the packs went from %v to %v", old, left)
	}
}

func TestPurge_keepsWhoBroughtEachCommit(t *testing.T) {
	s := newStores(t)
	service := s.replica(nil)
	// So many trees change that they do not all stay in memory.
	folder := "memory/" + strings.Repeat("a/", 45)
	s.write(service, folder+"leaked", "leak")
	for i := range 45 {
		s.write(service, folder+"other.md", fmt.Sprint("# Title ", i))
	}
	_, err := s.purge(service, folder+"leaked")
	s.check(err)
	s.lacks("leak")
	s.expect(service, "MANIFEST.md", "Title 44")

	uid := s.row().UID
	events, _, err := s.config.Journal.Events(t.Context(), uid, journal.EventQuery{Type: gitshelf.EventPush})
	s.check(err)
	for _, event := range events {
		pushed := plumbing.NewHash(event.Pushed)
		origins, err := s.config.Journal.Origins(t.Context(), uid, []plumbing.Hash{pushed})
		s.check(err)
		file, err := service.Reads.ReadFile(t.Context(), asAdmin, shelf, event.Pushed, "MANIFEST.md")
		s.check(err)
		if s.check(file.Close()); origins[pushed].Seq != event.Seq {
			t.Errorf("the commit of event %d has the origin %+v", event.Seq, origins[pushed])
		}
	}
}
