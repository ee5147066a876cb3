package protocol

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/keylock"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const pushCapabilities = "report-status report-status-v2 delete-refs side-band-64k quiet atomic ofs-delta push-options object-format=sha1 agent=gitshelf"

// Server answers git clients. It is safe for concurrent use.
type Server struct {
	service    *service.Service
	limits     limits.Limits
	backend    Backend
	cloneTurns keylock.Set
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

const (
	// maxCommandBytes bounds all that precedes the pack, so that a push of
	// far too many refs can still be read and answered.
	maxCommandBytes = 8 << 20
	maxOptions      = 16
	maxOptionBytes  = 1024
)

// PushRequest is all of a push that precedes its pack.
type PushRequest struct {
	push.Request
	capabilities []string
}

func (r PushRequest) wants(capability string) bool {
	return slices.Contains(r.capabilities, capability)
}

// ReadPushRequest reads up to the pack. A request may have no commands: git
// probes with one before a large push, and sends one when it is up to date.
func ReadPushRequest(from io.Reader) (request PushRequest, err error) {
	limited := &io.LimitedReader{R: from, N: maxCommandBytes}
	err = readLines(limited, request.addLine)
	if errors.Is(err, io.EOF) && limited.N == maxCommandBytes {
		return request, nil
	}
	if err == nil && len(request.Commands) > 0 && request.wants("push-options") {
		err = readLines(limited, func(option string) error {
			if len(request.Options) <= maxOptions { // one too many is enough to refuse
				request.Options = append(request.Options, strings.ToValidUTF8(option, "\uFFFD"))
			}
			return nil
		})
	}
	request.Atomic = request.wants("atomic")
	switch {
	case err != nil && limited.N == 0:
		return request, refusal.New(gitshelf.ErrTooLarge, "the push names too many refs: their list is over %d MiB", maxCommandBytes>>20).Fix("push fewer refs at a time")
	case err != nil:
		return request, malformed(err)
	}
	return request, nil
}

func readLines(from io.Reader, each func(string) error) error {
	for {
		line, kind, err := readPacket(from)
		if err != nil || kind == flush {
			return err
		}
		if err := each(line); err != nil {
			return err
		}
	}
}

func (r *PushRequest) addLine(line string) error {
	if strings.HasPrefix(line, "shallow ") {
		r.Shallow = true
		return nil
	}
	line, capabilities, first := strings.Cut(line, "\x00")
	if first {
		r.capabilities = strings.Fields(capabilities)
	}
	fields := strings.SplitN(line, " ", 3)
	if len(fields) != 3 || !plumbing.IsHash(fields[0]) || !plumbing.IsHash(fields[1]) {
		return errors.New("a command is not two SHA-1 ids and a ref")
	}
	r.Commands = append(r.Commands, push.Command{Old: plumbing.NewHash(fields[0]), New: plumbing.NewHash(fields[1]), Ref: fields[2]})
	return nil
}

func (r PushRequest) checkLimits(refsPerPush int) error {
	if len(r.Commands) > refsPerPush {
		return refusal.New(gitshelf.ErrTooLarge, "the push names more than %d refs", refsPerPush).
			Fix("push them in batches, or start the server with a higher --max-refs-per-push:\n"+
				"  git for-each-ref --format='%%(refname)' refs/heads refs/tags | xargs -n %d git push origin", refsPerPush)
	}
	if len(r.Options) > maxOptions || len(strings.Join(r.Options, "")) > maxOptionBytes {
		return refusal.New(gitshelf.ErrTooLarge, "a push takes %d options and %d bytes of them at most", maxOptions, maxOptionBytes).
			Fix("push with fewer or shorter --push-option values")
	}
	return nil
}
