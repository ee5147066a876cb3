package protocol

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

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
