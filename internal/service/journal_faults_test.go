package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/blob/folder"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

const shelf = "acme/app"

var asAdmin = access.Call{Caller: auth.Admin()}

// stores are what the replicas of one test share.
type stores struct {
	t       testing.TB
	blobDir string
	config  Config
}

func newStores(t testing.TB) *stores {
	s := &stores{t: t, blobDir: t.TempDir()}
	db, err := sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "journal.db"))
	s.check(err)
	t.Cleanup(func() { s.check(db.Close()) })
	blobs, blobsErr := folder.Open(s.blobDir)
	sealer, sealErr := seal.New(make([]byte, 32))
	runner, gitErr := git.NewRunner(t.Context(), git.Options{Processes: 8, Queue: 100})
	s.check(errors.Join(blobsErr, sealErr, gitErr))
	authority, err := auth.NewAuthority(t.Context(), auth.Config{Journal: db, Sealer: sealer})
	s.check(err)
	s.config = Config{
		Journal: db, Blobs: blobs, Authority: authority, Git: runner, Limits: limits.Default(),
		ConflictGrace: time.Hour, Log: slog.New(slog.DiscardHandler),
	}
	_, _, err = s.replica(nil).Projects.Create(t.Context(), asAdmin, gitshelf.ProjectRequest{Name: shelf})
	s.check(err)
	return s
}

func (s *stores) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// appendFunc stands in for Append. It calls store to do the real one.
type appendFunc func(store func() error) error

type interceptedJournal struct {
	journal.Journal
	intercept appendFunc
}

func (j interceptedJournal) Append(ctx context.Context, write journal.Write, following ...journal.Write) error {
	return j.intercept(func() error { return j.Journal.Append(context.WithoutCancel(ctx), write, following...) })
}

// replica starts a service with an empty disk.
func (s *stores) replica(intercept appendFunc) *Service {
	config := s.config
	if config.ReposDir = s.t.TempDir(); intercept != nil {
		config.Journal = interceptedJournal{config.Journal, intercept}
	}
	service, err := New(s.t.Context(), config)
	s.check(err)
	s.t.Cleanup(func() { s.check(service.Close()) })
	return service
}

func (s *stores) put(service *Service, call access.Call, base, path, content string) (gitshelf.Event, error) {
	return service.Pushes.Commit(s.t.Context(), call, shelf, gitshelf.CommitRequest{
		Message: "Write", Base: base, Files: []gitshelf.FileEdit{{Path: path, Content: []byte(content)}},
	})
}

func (s *stores) expect(service *Service, path, want string) {
	s.t.Helper()
	file, err := service.Reads.ReadFile(s.t.Context(), asAdmin, shelf, "", path)
	s.check(err)
	got, err := io.ReadAll(file)
	if s.check(errors.Join(err, file.Close())); !strings.Contains(string(got), want) {
		s.t.Errorf("%s is %.100q, and should hold %.100q", path, got, want)
	}
}

func (s *stores) storedPacks() []string {
	packs, err := fs.Glob(os.DirFS(s.blobDir), "projects/*/packs/*")
	s.check(err)
	return packs
}

// lockShelf holds the shelf's lock, as a slow write does.
func (s *stores) lockShelf(service *Service) (unlock func()) {
	project, err := s.config.Journal.LiveProject(s.t.Context(), shelf)
	s.check(err)
	locked, release, outcome := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		_, err := service.writes.Commit(s.t.Context(), write.Request{Project: project, Decide: func(*write.Attempt) error {
			close(locked)
			<-release
			return nil
		}})
		outcome <- err
	}()
	<-locked
	return func() { close(release); s.check(<-outcome) }
}

// before runs rival just before the first append.
func before(rival func()) appendFunc {
	once := sync.OnceFunc(rival)
	return func(store func() error) error { once(); return store() }
}

func incompressible(seed byte) string {
	data := make([]byte, 2*journal.MaxInlinePack)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func TestCommit_aLoserMergesAndIsJudgedAgain(t *testing.T) {
	for path, want := range map[string]error{"memory/mine.md": nil, "memory/rival.md": gitshelf.ErrConflict, "memory/RIVAL.md": gitshelf.ErrRefused} {
		s := newStores(t)
		rival := s.replica(nil)
		first, err := s.put(rival, asAdmin, "", "memory/first.md", "first")
		s.check(err)
		loser := s.replica(before(func() {
			_, err := s.put(rival, asAdmin, "", "memory/rival.md", "rival")
			s.check(err)
		}))
		if _, err := s.put(loser, asAdmin, first.After, path, "mine"); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
		s.expect(loser, "memory/rival.md", "rival")
		if want == nil {
			s.expect(rival, "MANIFEST.md", "memory/mine.md")
			s.expect(rival, "MANIFEST.md", "memory/rival.md")
		}
	}
}

func TestCommit_neverFollowsItsTokensRevocation(t *testing.T) {
	s := newStores(t)
	rival := s.replica(nil)
	token, err := rival.Demands.CreateToken(t.Context(), asAdmin, shelf, gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessWrite})
	s.check(err)
	caller, err := s.config.Authority.Authenticate(t.Context(), token.Token)
	s.check(err)
	loser := s.replica(before(func() { s.check(rival.Demands.RevokeToken(t.Context(), asAdmin, shelf, token.ID)) }))
	if _, err := s.put(loser, access.Call{Caller: caller}, "", "memory/late.txt", incompressible(1)); !errors.Is(err, gitshelf.ErrUnauthenticated) {
		t.Errorf("got %v", err)
	}
	if packs := s.storedPacks(); len(packs) > 0 {
		t.Errorf("the refused write left %v", packs)
	}
}

func TestRevoke_doesNotWaitForTheWriterAhead(t *testing.T) {
	s := newStores(t)
	service := s.replica(nil)
	token, err := service.Demands.CreateToken(t.Context(), asAdmin, shelf, gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessWrite})
	s.check(err)
	defer s.lockShelf(service)()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s.check(service.Demands.RevokeToken(ctx, asAdmin, shelf, token.ID))
}

func TestCommit_anUnknownOutcomeIsLookedUp(t *testing.T) {
	s, lost := newStores(t), errors.New("the connection was lost")
	answerLost := s.replica(func(store func() error) error { return errors.Join(store(), lost) })
	_, err := s.put(answerLost, asAdmin, "", "memory/stored.txt", incompressible(1))
	s.check(err)

	// This transaction commits only after the server has given up on it.
	var late func() error
	slow := s.replica(func(store func() error) error { late = store; return lost })
	keyed := access.Call{Caller: auth.Admin(), IdempotencyKey: "key"}
	if _, err := s.put(slow, keyed, "", "memory/late.txt", incompressible(2)); !errors.Is(err, lost) {
		t.Fatalf("a write that is not in the journal gave %v", err)
	}
	s.check(late())
	repeated, err := s.put(slow, keyed, "", "memory/late.txt", incompressible(2))
	if s.check(err); repeated.Paths[0].Path != "memory/late.txt" {
		t.Errorf("the repeat gave %+v", repeated)
	}
	fresh := s.replica(nil)
	s.expect(fresh, "memory/stored.txt", incompressible(1))
	s.expect(fresh, "memory/late.txt", incompressible(2))
}

func TestRebuild_fallsBackToTheCheckpointBefore(t *testing.T) {
	s := newStores(t)
	s.config.CheckpointEvery = 1
	writer := s.replica(nil)
	project, err := s.config.Journal.LiveProject(t.Context(), shelf)
	s.check(err)
	var count int
	for compacted := false; !compacted; count++ {
		if count == 500 {
			t.Fatal("no entry was ever replaced by a checkpoint")
		}
		_, err := s.put(writer, asAdmin, "", fmt.Sprintf("memory/%d.md", count), fmt.Sprint("file ", count))
		s.check(err)
		_, err = s.config.Journal.Entries(t.Context(), project.UID, 0, 1)
		compacted = errors.Is(err, journal.ErrCompacted)
	}
	s.check(writer.Close())

	checkpoints, err := s.config.Journal.Checkpoints(t.Context(), project.UID)
	s.check(err)
	newest := checkpoints[0].Packs[len(checkpoints[0].Packs)-1]
	s.check(os.Truncate(filepath.Join(s.blobDir, newest.BlobKey), newest.Size/2))
	fresh := s.replica(nil)
	for i := range count {
		s.expect(fresh, fmt.Sprintf("memory/%d.md", i), fmt.Sprint("file ", i))
	}
}

func TestUndelete_onlyWithinTheWindow(t *testing.T) {
	s := newStores(t)
	s.check(s.replica(nil).Projects.Delete(t.Context(), asAdmin, shelf))
	undeleteAfter := func(wait time.Duration) error {
		s.config.Now = func() time.Time { return time.Now().Add(wait) }
		_, err := s.replica(nil).Projects.Undelete(t.Context(), asAdmin, shelf, "")
		return err
	}
	if err := undeleteAfter(gitshelf.UndeleteWindow + time.Minute); !errors.Is(err, gitshelf.ErrNotFound) {
		t.Errorf("after the window: %v", err)
	}
	s.check(undeleteAfter(gitshelf.UndeleteWindow - time.Hour))
}
