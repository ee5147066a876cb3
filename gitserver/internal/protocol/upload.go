package protocol

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/gitserver/internal/packcache"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// Version is the protocol in which a client fetches.
type Version int

// A client that asks for version 1 gets 0, which it must also accept.
const (
	V0 Version = 0
	V2 Version = 2
)

// ParseVersion reads the Git-Protocol header, or GIT_PROTOCOL over SSH.
func ParseVersion(parameters string) Version {
	if slices.Contains(strings.Split(parameters, ":"), "version=2") {
		return V2
	}
	return V0
}

// Fetch answers one stateless upload-pack request.
func (s *Server) Fetch(ctx context.Context, call access.Call, project string, version Version, request *FetchRequest, out io.Writer) error {
	if request.isEmpty() {
		return s.service.Reads.Serve(ctx, call, project, func(browse.Browser) error { return nil })
	}
	if listing, ok := parseListRefs(request.small); ok && version == V2 {
		return s.service.Reads.Serve(ctx, call, project, func(b browse.Browser) error { return listing.answer(b, out) })
	}
	err := s.service.Reads.ServeObjects(ctx, call, project, func(b browse.Browser) error {
		return s.runUploadPack(ctx, b, version, request, out)
	})
	if exit, ok := errors.AsType[*git.ExitError](err); ok && clientsFault.MatchString(exit.Stderr) {
		return fmt.Errorf("%w: %w", errBadFetch, err)
	}
	return err
}

var (
	clientsFault = regexp.MustCompile(`not our ref|protocol error|hung up|unknown capability|invalid command|no command|unexpected line|expected flush|invalid filter`)
	errBadFetch  = refusal.Invalid("the fetch is malformed, or wants an object that the project lacks").
			Fix("use a git client, and see what there is to fetch with git ls-remote")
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
