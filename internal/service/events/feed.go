package events

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// pollInterval is how soon a stream notices an expired token, or a write
	// that another server did not announce.
	pollInterval = 500 * time.Millisecond
	// backlogWeight bounds the earlier events that a feed keeps for streams that
	// lag a little. Each event weighs one, as does each of its commits and paths.
	backlogWeight = 2048
)

// feed reads one project's events for all its streams on this server. It runs
// while there are any.
type feed struct {
	latest atomic.Pointer[reading]
	stop   context.CancelFunc
	// streams counts them by demand. It belongs to the mutex of feeds.
	streams map[string]int
}

// reading is what a feed has read at one moment. It never changes.
type reading struct {
	// sound is false before the first read, and after one that failed.
	sound bool
	// events are all those after start, through end. Nothing is withheld from them.
	events     []gitshelf.Event
	start, end journal.Position
	// endEpoch goes with end in a cursor, and projectEpoch is that of the project's row.
	endEpoch, projectEpoch int64
	// directorySeq was read after the events, so it covers every change that came before one.
	directorySeq int64
	// outdated is closed once there is a later reading.
	outdated chan struct{}
}

// after returns the events that follow a cursor, if the reading has them all.
func (r *reading) after(cursor journal.Position) (_ []gitshelf.Event, ok bool) {
	for i, event := range slices.Backward(r.events) {
		if positionOf(event) == cursor {
			return r.events[i+1:], true
		}
	}
	return r.events, r.sound && r.start == cursor
}

func positionOf(event gitshelf.Event) journal.Position {
	return journal.Position{Seq: event.Seq, UID: event.UID}
}

// backlog returns the last events that are within backlogWeight, and the position before them.
func (r *reading) backlog() (journal.Position, []gitshelf.Event) {
	weight := 0
	for i, event := range slices.Backward(r.events) {
		if weight += 1 + len(event.Commits) + len(event.Paths); weight > backlogWeight {
			return positionOf(event), r.events[i+1:]
		}
	}
	return r.start, r.events
}

// feeds are those that run, by their project's uid.
type feeds struct {
	mu      sync.Mutex
	running map[string]*feed
}

// checkRoom refuses a demand that may open no more streams.
func (f *feeds) checkRoom(uid, demand string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if running := f.running[uid]; running != nil {
		return checkStreamCount(demand, running.streams[demand])
	}
	return nil
}

// join counts a stream in, until it leaves. Demand is "" for a caller who is none.
func (s *Service) join(uid, demand string) (_ *feed, leave func(), _ error) {
	s.feeds.mu.Lock()
	defer s.feeds.mu.Unlock()
	f := s.feeds.running[uid]
	if f == nil {
		f = s.startFeed(uid)
		if s.feeds.running == nil {
			s.feeds.running = map[string]*feed{}
		}
		s.feeds.running[uid] = f
	}
	if err := checkStreamCount(demand, f.streams[demand]); err != nil {
		return nil, nil, err
	}
	f.streams[demand]++
	return f, func() { s.feeds.leave(uid, demand) }, nil
}

func (f *feeds) leave(uid, demand string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	running := f.running[uid]
	if running.streams[demand]--; running.streams[demand] == 0 {
		delete(running.streams, demand)
	}
	if len(running.streams) == 0 {
		running.stop()
		delete(f.running, uid)
	}
}

func (s *Service) startFeed(uid string) *feed {
	ctx, stop := context.WithCancel(s.Lifetime)
	f := &feed{stop: stop, streams: map[string]int{}}
	f.latest.Store(&reading{outdated: make(chan struct{})})
	go s.runFeed(ctx, uid, f)
	return f
}

func (s *Service) runFeed(ctx context.Context, uid string, f *feed) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		written, last := s.Writes.NextWrite(uid), f.latest.Load()
		next := s.readOn(ctx, uid, last)
		next.outdated = make(chan struct{})
		f.latest.Store(&next)
		close(last.outdated)
		select {
		case <-written:
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// readOn returns the reading that follows last. It reports no error: after an
// unsound reading each stream reads for itself, and meets the error that is its own.
func (s *Service) readOn(ctx context.Context, uid string, last *reading) reading {
	project, err := s.Journal.Project(ctx, uid)
	if err != nil {
		return reading{}
	}
	next := reading{sound: true, start: project.Position(), projectEpoch: project.Epoch}
	query := gitshelf.EventQuery{After: project.Seq, UID: project.SeqUID, Limit: defaultEventLimit}
	// A purge or a restore voids the events that were read before it.
	if last.sound && last.projectEpoch == project.Epoch {
		next.start, next.events = last.backlog()
		query.After, query.UID, query.Epoch = last.end.Seq, last.end.UID, last.endEpoch
	}
	page, err := s.wholePage(ctx, project, query)
	if err != nil || page.More {
		return reading{}
	}
	next.events = slices.Concat(next.events, page.Events)
	next.end, next.endEpoch = journal.Position{Seq: page.Next, UID: page.UID}, page.Epoch
	if next.directorySeq, err = s.Journal.DirectorySeq(ctx); err != nil {
		return reading{}
	}
	return next
}
