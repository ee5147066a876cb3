package protocol

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const pushCapabilities = "report-status report-status-v2 delete-refs side-band-64k quiet atomic ofs-delta push-options object-format=sha1 agent=gitshelf"

// Server answers git clients. It is safe for concurrent use.
type Server struct {
	service *service.Service
	limits  limits.Limits
	backend Backend
	fetchMemory
}

// NewServer returns a server of service's repositories.
func NewServer(service *service.Service, bounds limits.Limits, backend Backend) *Server {
	return &Server{service: service, limits: bounds, backend: backend}
}

var stockGit = regexp.MustCompile(`^git/[0-9]`)

// AdvertisePush returns the receive-pack advertisement for a client that calls
// itself agent.
func (s *Server) AdvertisePush(ctx context.Context, call access.Call, project, agent string) ([]byte, error) {
	offer, err := s.service.Pushes.Offer(ctx, call, project)
	if err != nil {
		return nil, err
	}
	var out []byte
	add := func(id odb.ID, name string) {
		if out == nil {
			name += "\x00" + pushCapabilities
		}
		out = appendLine(out, id.String()+" "+name)
	}
	for _, ref := range offer.Refs {
		add(ref.ID, ref.Name)
	}
	// Without this line a detached HEAD:main fails, and push.default=matching
	// reports success having pushed nothing. With it, go-git and dulwich fail.
	if offer.Landing != "" && stockGit.MatchString(agent) {
		add(plumbing.ZeroHash, offer.Landing)
	}
	for _, have := range offer.Haves {
		add(have, ".have")
	}
	if out == nil {
		add(plumbing.ZeroHash, "capabilities^{}")
	}
	return append(out, flushPacket...), nil
}

// Push reads the pack that follows request, applies the push and reports to
// the client. It returns the failure or first refusal, for the log alone.
func (s *Server) Push(ctx context.Context, call access.Call, project string, request PushRequest, in *bufio.Reader, out io.Writer) error {
	report := newReport(request, out)
	if err := request.checkLimits(s.limits.RefsPerPush); err != nil {
		return report.finish(nil, err)
	}
	var pack io.Reader
	// Deletes come without a pack. Some clients also send none when they see
	// that the server has every object.
	if slices.ContainsFunc(request.Commands, func(c push.Command) bool { return !c.New.IsZero() }) {
		if _, err := in.Peek(1); err != io.EOF {
			pack = in
		}
	}
	stop := report.keepAlive()
	results, err := s.service.Pushes.Push(ctx, call, project, request.Request, pack)
	stop()
	return report.finish(results, err)
}
