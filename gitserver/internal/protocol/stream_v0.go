package protocol

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// fetchStateful gives the whole conversation to one git process, because on a
// stream protocol v0 does not repeat what earlier rounds have settled.
func (s *Server) fetchStateful(ctx context.Context, call access.Call, project string, peer Peer) error {
	out := newAnswer(peer)
	return out.blame(s.service.Reads.ServeObjects(ctx, call, project, func(b browse.Browser) error {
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

		command := git.Command{Args: []string{"upload-pack", "--strict", b.Snapshot.GitDir()}, Stdin: stdin, Stdout: out, Lengthy: true}
		if err = b.Git.Run(ctx, command); err != nil && ctx.Err() != nil {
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
