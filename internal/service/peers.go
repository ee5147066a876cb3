package service

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// unsentNews bounds the announcements that wait. One that is dropped is found by polling.
	unsentNews  = 1024
	listenAgain = time.Second
	// turnPatience is how long a writer waits for other servers' before it races them.
	turnPatience = time.Minute
)

// peers are the other servers on the journal. All that passes between them is a
// hint, so a failure costs only time. A nil *peers stands for none.
type peers struct {
	link journal.Peers
	news chan string
}

func openPeers(j journal.Journal) *peers {
	link := j.OpenPeers()
	if link == nil {
		return nil
	}
	return &peers{link: link, news: make(chan string, unsentNews)}
}

func (p *peers) takeTurn(ctx context.Context, name string) (end func()) {
	if p != nil {
		ctx, cancel := context.WithTimeout(ctx, turnPatience)
		defer cancel()
		if end, err := p.link.Turn(ctx, name); err == nil {
			return end
		}
	}
	return func() {}
}

// announce never blocks.
func (p *peers) announce(name string) {
	if p == nil {
		return
	}
	select {
	case p.news <- name:
	default:
	}
}

func (p *peers) send(ctx context.Context) {
	for {
		select {
		case name := <-p.news:
			_ = p.link.Announce(ctx, name)
		case <-ctx.Done():
			return
		}
	}
}

func (p *peers) listen(ctx context.Context, heard func(name string)) {
	for {
		_ = p.link.Listen(ctx, heard)
		if timing.Sleep(ctx, listenAgain) != nil {
			return
		}
	}
}

func (p *peers) close() error {
	if p == nil {
		return nil
	}
	return p.link.Close()
}

func (s *Service) joinPeers() {
	if p := s.lanes.peers; p != nil {
		s.background.Go(func() { p.send(s.ctx) })
		s.background.Go(func() { p.listen(s.ctx, s.writtenElsewhere) })
	}
}

// warmCopy keeps a rebuild out of the turn that every server's writers wait for.
// The write itself reports a failure.
func (s *Service) warmCopy(ctx context.Context, project journal.Project) {
	if s.lanes.peers == nil {
		return
	}
	if snapshot, err := s.copies.Acquire(ctx, project); err == nil {
		snapshot.Release()
	}
}

// writtenElsewhere hears of another server's write to a project, or to the directory.
func (s *Service) writtenElsewhere(lane string) {
	concerns := func(uid string) bool { return lane == uid || lane == directoryLane }
	s.lanes.wake(lane)
	s.copies.Recheck(lane)
	s.mirrors.Recheck(concerns)
	s.webhooks.pool.Recheck(func(key journal.WebhookKey) bool { return concerns(key.ProjectUID) })
}
