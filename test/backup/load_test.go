package backup

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// load is writers of each kind: of LFS objects, of packs too large for a row,
// and stock git on a plain project.
type load struct {
	*site
	acknowledged [3]atomic.Int64
	stop         func()
}

func (s *site) startLoad(round string) *load {
	ctx, cancel := context.WithCancel(s.t.Context())
	var writers sync.WaitGroup
	l := &load{site: s, stop: func() { cancel(); writers.Wait() }}
	s.t.Cleanup(l.stop)
	repo := s.Clone(plain, s.Mint(plain, gitshelf.TokenRequest{Demand: round}).Token)
	commit := func(suffix string, size int) func(int) error {
		return func(i int) error {
			_, err := s.API.Commit(s.t.Context(), app, edit(fmt.Sprintf("memory/%s-%d%s", round, i, suffix), round+noise(byte(i), size)))
			return err
		}
	}
	push := func(i int) error {
		if output, err := repo.Try("commit", "--allow-empty", "--message", fmt.Sprint(round, i)); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		_, err := repo.Try("push", "origin", "HEAD:main", fmt.Sprintf("HEAD:refs/tags/%s-%d", round, i))
		return err
	}
	for kind, write := range []func(int) error{commit(".png", 20<<10), commit(".bin", 270<<10), push} {
		writers.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				if err := write(i); err != nil {
					s.t.Errorf("a write failed during the backup: %v", err)
					return
				}
				l.acknowledged[kind].Add(1)
			}
		})
	}
	return l
}

func (l *load) awaitMore() {
	for kind := range l.acknowledged {
		was := l.acknowledged[kind].Load()
		testbed.Eventually(l.t, "each writer has written again", func() bool { return l.t.Failed() || l.acknowledged[kind].Load() > was })
	}
}

// backUpUnderLoad also returns where each project was before the backup began.
func (s *site) backUpUnderLoad(round string) (backup []byte, before map[string]int64) {
	l := s.startLoad(round)
	defer l.stop()
	l.awaitMore()
	before = map[string]int64{}
	for _, project := range must(s.API.ListProjects(s.t.Context())) {
		before[project.Name] = project.Seq
	}
	stream := must(s.API.Backup(s.t.Context(), gitshelf.BackupOptions{}))
	defer func() { _ = stream.Close() }()
	l.awaitMore()
	return must(io.ReadAll(stream)), before
}

// isOneMomentOf checks a restored server against the one that went on.
func (s *site) isOneMomentOf(source *site, before map[string]int64) {
	for name, seq := range before {
		got, later := s.state(name), source.Events(name, "")
		kept := len(got.Events) - 1
		equal(s.t, "the last event", got.Events[kept].Type, gitshelf.EventProjectRestored)
		if kept > len(later) || got.Events[kept-1].Seq < seq {
			s.t.Fatalf("%s has %d events, want those through number %d, and at most %d", name, kept, seq, len(later))
		}
		equal(s.t, "events", got.Events[:kept], later[:kept])
		want, refs := map[string]string{}, map[string]string{}
		for _, event := range later[:kept] {
			if event.Ref != "" {
				want[event.Ref] = event.After
			}
		}
		for _, ref := range got.Refs {
			refs[ref.Name] = ref.ID
		}
		equal(s.t, "refs", refs, want)
		equal(s.t, "files and LFS bytes", got.Files, source.files(name, want["refs/heads/main"], "", map[string]string{}))
		s.fsck(name, testbed.AdminToken)
	}
}

func withTwoProjects(t *testing.T) *site {
	s := withApp(t, embedded(t))
	s.Create(plain, gitshelf.KindPlain)
	return s
}

func TestBackup_underLoad(t *testing.T) {
	testbed.Slow(t)
	source := withTwoProjects(t)
	backup, before := source.backUpUnderLoad("first")
	serveBackup(t, embedded(t), backup).isOneMomentOf(source, before)
}
