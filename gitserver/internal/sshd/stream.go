package sshd

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	gossh "golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf/gitserver/internal/protocol"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// stream is a channel that drops a client that sends or takes nothing. Only
// time inside a read or write counts, so a long step of the server never does.
type stream struct {
	channel    gossh.Channel
	connection *connection
	stall      time.Duration
	// ctx is the command's, and cancel ends it.
	ctx    context.Context
	cancel context.CancelCauseFunc

	paused, exited atomic.Bool
	written        atomic.Int64
	// closed ends when the client has closed the channel, or the socket is gone.
	closed chan struct{}
}

func newStream(ctx context.Context, cancel context.CancelCauseFunc, channel gossh.Channel, c *connection) *stream {
	return &stream{channel: channel, connection: c, stall: c.server.Limits.Stall, ctx: ctx, cancel: cancel, closed: make(chan struct{})}
}

func (s *stream) Read(p []byte) (int, error) {
	patience := s.stall
	if s.paused.Load() {
		patience *= pauseStalls
	}
	defer s.limit(patience)()
	n, err := s.channel.Read(p)
	if err != nil && s.ctx.Err() != nil {
		// A channel that was cut also reads as io.EOF, which means "that is all".
		err = context.Cause(s.ctx)
	}
	return n, err
}

// Write times each piece by itself, so that a slow client that keeps taking
// bytes is not cut off in a long listing.
func (s *stream) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		lift := s.limit(s.stall)
		n, err = s.channel.Write(p[written:min(written+maxPiece, len(p))])
		lift()
		written += n
	}
	s.written.Add(int64(written))
	if err != nil {
		s.cancel(errHungUp)
	}
	return written, err
}

const maxPiece = 32 << 10

// Pause implements protocol.Peer.
func (s *stream) Pause(wait func()) {
	s.paused.Store(true)
	defer s.paused.Store(false)
	wait()
}

// limit drops the client unless it is lifted in time.
func (s *stream) limit(patience time.Duration) (lift func()) {
	timer := time.AfterFunc(patience, func() { s.drop(patience) })
	return func() { timer.Stop() }
}

// drop ends a stalled command. A channel has no deadlines, so if the client does
// not close it in turn, only closing the socket frees a blocked read or write.
func (s *stream) drop(waited time.Duration) {
	stalled := refusal.Invalid("the client sent or took nothing for %s", waited).
		Fix("try again, or start the server with a higher --stall-timeout")
	s.cancel(stalled)
	public, _ := refusal.Public(stalled)
	go s.exit(1, protocol.Explain(public))
	select {
	case <-s.closed:
	case <-time.After(closeGrace):
		s.connection.close(stalled)
	}
}

// exit ends the command. Only its first call counts. Errors mean that the client
// has gone.
func (s *stream) exit(status uint32, message string) {
	if s.exited.Swap(true) {
		return
	}
	defer s.limit(s.stall)()
	_, _ = io.WriteString(s.channel.Stderr(), message)
	_, _ = s.channel.SendRequest("exit-status", false, gossh.Marshal(struct{ Status uint32 }{status}))
	_ = s.channel.Close()
}

// discardInput lets a refused push go on uploading for a while. Closing at once
// would break git's pipe before it has shown the reason.
func (s *stream) discardInput() {
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, s.channel)
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(closeGrace):
	}
}
