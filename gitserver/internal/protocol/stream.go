package protocol

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// Peer is a client whose whole command travels on one stream.
type Peer interface {
	io.ReadWriter
	// Pause runs wait, whose reads may take far longer than a stall. The server
	// holds nothing for the client meanwhile.
	Pause(wait func())
	// Admit checks the client's credential anew, as each HTTP request would.
	Admit(ctx context.Context) (access.Call, error)
}

// ToldError is a failure that the client has been told of within the protocol.
type ToldError struct{ Err error }

func (e *ToldError) Error() string { return e.Err.Error() }
func (e *ToldError) Unwrap() error { return e.Err }

// await waits for the client's next byte. It returns io.EOF if there is none.
func await(peer Peer, in *bufio.Reader) (err error) {
	peer.Pause(func() { _, err = in.Peek(1) })
	return err
}

// FetchStream is git upload-pack on a stream.
func (s *Server) FetchStream(ctx context.Context, call access.Call, project string, version Version, peer Peer) error {
	if version != V2 {
		return s.fetchStateful(ctx, call, project, peer)
	}
	advertisement, err := s.AdvertiseFetch(ctx, call, project, V2)
	if err != nil {
		return err
	}
	if _, err := peer.Write(advertisement); err != nil {
		return err
	}
	// Each request of protocol v2 stands alone, so nothing is held between them.
	for in := bufio.NewReader(peer); ; {
		if err := s.answerNext(ctx, project, peer, in); errors.Is(err, errNoMoreRequests) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

var errNoMoreRequests = errors.New("the client has no more requests")

func (s *Server) answerNext(ctx context.Context, project string, peer Peer, in *bufio.Reader) error {
	if err := await(peer, in); errors.Is(err, io.EOF) {
		return errNoMoreRequests
	} else if err != nil {
		return err
	}
	var request FetchRequest
	defer request.Close()
	if err := readLines(io.TeeReader(in, &request), func(string) error { return request.failure }); err != nil || request.failure != nil {
		return request.Explain(err)
	}
	if request.isEmpty() {
		return errNoMoreRequests
	}
	call, err := peer.Admit(ctx)
	if err != nil {
		return err
	}
	out := newAnswer(peer)
	return out.blame(s.Fetch(ctx, call, project, V2, &request, out))
}

// answer watches what git sends to the client.
type answer struct {
	to   io.Writer
	tail []byte
	// flushed fires after a write that ends as a flush packet does.
	flushed chan struct{}
}

func newAnswer(to io.Writer) *answer { return &answer{to: to, flushed: make(chan struct{}, 1)} }

func (a *answer) Write(p []byte) (int, error) {
	n, err := a.to.Write(p)
	a.tail = lastHeader(append(a.tail, lastHeader(p)...))
	if string(a.tail) == flushPacket {
		select {
		case a.flushed <- struct{}{}:
		default:
		}
	}
	return n, err
}

func lastHeader(data []byte) []byte { return data[max(len(data)-len(flushPacket), 0):] }

// blame leaves the last word to a git that failed after it began to answer, as
// it does on an unknown object.
func (a *answer) blame(err error) error {
	if _, gitFailed := errors.AsType[*git.ExitError](err); gitFailed && len(a.tail) > 0 {
		return &ToldError{Err: err}
	}
	return err
}
