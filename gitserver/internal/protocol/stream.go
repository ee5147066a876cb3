package protocol

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/spool"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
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

// PushStream is git receive-pack on a stream, for a client taken to call itself
// agent. What the client learns from the report comes back as a *ToldError.
func (s *Server) PushStream(ctx context.Context, call access.Call, project, agent string, peer Peer) error {
	advertisement, err := s.AdvertisePush(ctx, call, project, agent)
	if err != nil {
		return err
	}
	if _, err := peer.Write(advertisement); err != nil {
		return err
	}
	in := bufio.NewReader(peer)
	// git runs its pre-push hook now, in which git-lfs may upload gigabytes.
	if err := await(peer, in); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	request, err := ReadPushRequest(in)
	if err != nil || len(request.Commands) == 0 {
		return err
	}
	if slices.ContainsFunc(request.Commands, func(c push.Command) bool { return !c.New.IsZero() }) {
		// git sends no byte of the pack until it has found every delta.
		if err := await(peer, in); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	if call, err = peer.Admit(ctx); err != nil {
		err = newReport(request, peer).finish(nil, err)
	} else {
		err = s.Push(ctx, call, project, request, in, peer)
	}
	if err != nil {
		return &ToldError{Err: err}
	}
	return nil
}

// fetchStateful gives the whole conversation to one git process, because on a
// stream protocol v0 does not repeat what earlier rounds have settled.
func (s *Server) fetchStateful(ctx context.Context, call access.Call, project string, peer Peer) error {
	out := newAnswer(peer)
	neverCached := func(*repo.Snapshot) bool { return false }
	return out.blame(s.service.Reads.ServeObjects(ctx, call, project, neverCached, func(b browse.Browser) error {
		// With any reader but a file, Run would wait for the client to close its side.
		stdin, toGit, err := os.Pipe()
		if err != nil {
			return err
		}
		defer func() { _, _ = stdin.Close(), toGit.Close() }()
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		go func() {
			if err := relay(ctx, bufio.NewReader(peer), toGit, out.flushed); err != nil {
				stop(err)
			}
		}()

		dir := b.Snapshot.GitDir()
		err = spool.Through(ctx, dir, ownerOf(call, b), out, func(out io.Writer) error {
			return b.Git.Run(ctx, git.Command{Args: []string{"upload-pack", "--strict", dir}, Stdin: stdin, Stdout: out, Lengthy: true})
		})
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}))
}

// relay passes the client's packets to git. It reads only when it is the
// client's turn, so that the time git takes never counts as a stall.
func relay(ctx context.Context, in *bufio.Reader, toGit io.Writer, answered <-chan struct{}) error {
	awaitGit := func() {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
	awaitGit() // the advertisement
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		_, err = io.WriteString(toGit, flushPacket) // the client wanted only the refs
		return err
	}
	limited := &io.LimitedReader{R: in, N: maxFetchRequest}
	packets := io.TeeReader(limited, toGit)
	for first, deepens := true, false; ; first = false {
		line, kind, err := readPacket(packets)
		switch {
		case err != nil && limited.N == 0:
			return errFetchTooLarge
		case err != nil:
			return malformed(err)
		case line == "done", kind == flush && first:
			return nil
		case kind == flush && deepens:
			deepens = false
			awaitGit() // the shallow boundary
		case strings.HasPrefix(line, "deepen"):
			deepens = true
		}
	}
}
