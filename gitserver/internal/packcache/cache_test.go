package packcache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// source answers "head", and once released "tail" or its failure.
type source struct {
	cache          Cache
	dir            string
	estimate, free int64
	runs           int
	release        chan struct{}
	failure        error
	stopped        atomic.Bool
}

func run(t *testing.T, test func(*testing.T, *source)) {
	dir := t.TempDir()
	measure, limit := freeBytes, fileLimit
	defer func() { freeBytes, fileLimit = measure, limit }()
	fileLimit = func() int { return 1 << 20 }
	synctest.Test(t, func(t *testing.T) {
		s := &source{dir: dir, free: 2 * maxBytes, release: make(chan struct{})}
		freeBytes = func(string) int64 { return s.free }
		test(t, s)
	})
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func (s *source) produce(ctx context.Context, out io.Writer) error {
	_, _ = io.WriteString(out, "head")
	select {
	case <-ctx.Done():
		s.stopped.Store(true)
		return ctx.Err()
	case <-s.release:
	}
	if s.failure == nil {
		_, _ = io.WriteString(out, "tail")
	}
	return s.failure
}

type reading struct {
	got bytes.Buffer
	err error
}

// read returns when the reader has ended, or waits for more.
func (s *source) read(ctx context.Context, key byte) *reading {
	r := &reading{}
	go func() {
		r.err = s.cache.Serve(ctx, Request{Key: Key{key}, Dir: s.dir, Estimate: s.estimate}, &r.got, func() (Producer, error) { s.runs++; return s.produce, nil })
	}()
	synctest.Wait()
	return r
}

func (r *reading) is(t *testing.T, want string, err error) {
	t.Helper()
	if synctest.Wait(); r.got.String() != want || !errors.Is(r.err, err) {
		t.Errorf("got %q and %v, want %q and %v", &r.got, r.err, want, err)
	}
}

func (s *source) ran(t *testing.T, want int) {
	t.Helper()
	if s.runs != want {
		t.Errorf("%d producers ran, want %d", s.runs, want)
	}
}

func TestCache_sharesAFillThatOutlivesItsFirstReader(t *testing.T) {
	run(t, func(t *testing.T, s *source) {
		impatient, hangUp := context.WithCancel(t.Context())
		first, second := s.read(impatient, 1), s.read(t.Context(), 1)
		hangUp()
		first.is(t, "head", context.Canceled)
		close(s.release)
		second.is(t, "headtail", nil)
		s.read(t.Context(), 1).is(t, "headtail", nil)
		s.ran(t, 1)
		s.read(t.Context(), 2)
		s.ran(t, 2)

		time.Sleep(lifetime)
		if synctest.Wait(); len(s.cache.open) > 0 {
			t.Errorf("%d files outlived their time", len(s.cache.open))
		}
	})
}

func TestCache_keepsOnlyCompleteAnswers(t *testing.T) {
	run(t, func(t *testing.T, s *source) {
		impatient, hangUp := context.WithCancel(t.Context())
		abandoned := s.read(impatient, 1)
		hangUp()
		if abandoned.is(t, "head", context.Canceled); !s.stopped.Load() {
			t.Error("the producer outlived its last reader")
		}
		s.failure = errors.New("git failed")
		close(s.release)
		s.read(t.Context(), 1).is(t, "head", s.failure)
		s.failure = nil
		s.read(t.Context(), 1).is(t, "headtail", nil)
		s.ran(t, 3)
	})
}

func TestCache_staysBounded(t *testing.T) {
	run(t, func(t *testing.T, s *source) {
		for key := range maxEntries {
			s.read(t.Context(), byte(key))
		}
		s.read(t.Context(), maxEntries).is(t, "", ErrBypass)
		close(s.release)
		synctest.Wait()
		s.read(t.Context(), 0)
		s.read(t.Context(), maxEntries).is(t, "headtail", nil)
		s.read(t.Context(), 0)
		s.ran(t, maxEntries+1)
		s.read(t.Context(), 1)
		s.ran(t, maxEntries+2)
	})
}

func TestCache_keepsRoomForAnswersUnderWay(t *testing.T) {
	for free, fitting := range map[int64]byte{2 * maxBytes: maxBytes / maxAnswer, spareBytes + 2*maxAnswer: 2, maxAnswer: 0} {
		run(t, func(t *testing.T, s *source) {
			s.free, s.estimate = free, maxAnswer
			for key := range fitting {
				s.read(t.Context(), key).is(t, "head", nil)
			}
			s.read(t.Context(), fitting).is(t, "", ErrBypass)
		})
	}
}

func TestCache_followsTheLimitOnOpenFiles(t *testing.T) {
	run(t, func(t *testing.T, s *source) {
		fileLimit = func() int { return 256 }
		close(s.release)
		for key := range byte(maxEntries) {
			s.read(t.Context(), key).is(t, "headtail", nil)
		}
		if len(s.cache.open) != 16 {
			t.Errorf("%d files are open", len(s.cache.open))
		}
	})
}
