package protocol

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/gitshelf/gitshelf/gitserver/internal/packcache"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
)

// runUploadPack answers a request, with what git said to the same one if it can.
// The caller is authorized, and the snapshot current.
func (s *Server) runUploadPack(ctx context.Context, b browse.Browser, version Version, request *FetchRequest, out io.Writer) error {
	run := func(ctx context.Context, out io.Writer) error { return s.backend(ctx, b, version, request, out) }
	if request.isLarge() {
		return run(ctx, out)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %s %d %s", b.Snapshot.GitDir(), b.Snapshot.Version(), version, request.small))
	wanted := packcache.Request{Key: key, Dir: b.Snapshot.GitDir(), Estimate: b.Snapshot.Size()}
	err := s.answers.Serve(ctx, wanted, out, func() (packcache.Producer, error) {
		held, err := b.Snapshot.Hold()
		return func(ctx context.Context, out io.Writer) error {
			defer held.Release()
			return run(ctx, out)
		}, err
	})
	if errors.Is(err, packcache.ErrBypass) {
		return run(ctx, out)
	}
	return err
}
