package protocol

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf/gitserver/internal/packcache"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/spool"
	"github.com/gitshelf/gitshelf/internal/repo"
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
	isCached := func(snapshot *repo.Snapshot) bool {
		return !request.isLarge() && s.answers.Has(answerKey(snapshot, version, request))
	}
	switch p, ok := parsePull(request.small); {
	case !ok || version != V2:
	case len(p.haves) == 0:
		if served, err := s.serveClone(ctx, call, project, p, request, out); served || err != nil {
			return err
		}
	default:
		answer, err := s.answerPull(ctx, call, project, p, isCached)
		if err == nil && answer != nil {
			_, err = out.Write(answer)
		}
		if err != nil || answer != nil {
			return err
		}
	}
	err := s.service.Reads.ServeObjects(ctx, call, project, isCached, func(b browse.Browser) error {
		return s.runUploadPack(ctx, ownerOf(call, b), b, version, request, out)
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

func ownerOf(call access.Call, b browse.Browser) git.Owner {
	return git.Owner{Project: b.Project.UID, Caller: call.Owner()}
}

func answerKey(snapshot *repo.Snapshot, version Version, request *FetchRequest) packcache.Key {
	return sha256.Sum256(fmt.Appendf(nil, "%q %s %d %s", snapshot.GitDir(), snapshot.Version(), version, request.small))
}

// runUploadPack answers a request, with what git said to the same one if it can.
// The caller is authorized, and the snapshot current.
func (s *Server) runUploadPack(ctx context.Context, owner git.Owner, b browse.Browser, version Version, request *FetchRequest, out io.Writer) error {
	run := func(ctx context.Context, out io.Writer) error {
		return s.backend(ctx, b, version, request, out)
	}
	runUncached := func() error {
		return spool.Through(ctx, b.Snapshot.GitDir(), owner, out, func(out io.Writer) error { return run(ctx, out) })
	}
	if request.isLarge() {
		return runUncached()
	}
	wanted := packcache.Request{Key: answerKey(b.Snapshot, version, request), Dir: b.Snapshot.GitDir(), Estimate: b.Snapshot.Size(), Owner: owner}
	err := s.answers.Serve(ctx, wanted, out, func() (packcache.Producer, error) {
		held, err := b.Snapshot.Hold()
		return func(ctx context.Context, out io.Writer) error {
			defer held.Release()
			return run(ctx, out)
		}, err
	})
	if errors.Is(err, packcache.ErrBypass) {
		return runUncached()
	}
	return err
}

// Backend has git answer one stateless upload-pack request. With a nil request
// it writes the advertisement. Only what cannot be answered from memory or from
// the pack cache gets this far.
type Backend func(ctx context.Context, b browse.Browser, version Version, request *FetchRequest, out io.Writer) error

// UploadPack is the backend for SSH, where git itself runs upload-pack directly.
func UploadPack(ctx context.Context, b browse.Browser, version Version, request *FetchRequest, out io.Writer) error {
	args := []string{"upload-pack", "--stateless-rpc", "--strict"}
	if request == nil {
		args = append(args, "--advertise-refs")
	}
	return b.Git.Run(ctx, fetchCommand(version, request, out, append(args, b.Snapshot.GitDir())...))
}

// HTTPBackend is the backend for HTTP: git http-backend, as a CGI program. The
// caller has authorized the request and read all of it. Nothing that the client
// wrote goes into a variable, so git is only ever asked for upload-pack in this
// one repository, and never for a push or a file.
func HTTPBackend(ctx context.Context, b browse.Browser, version Version, request *FetchRequest, out io.Writer) error {
	const service = "git-upload-pack"
	response := &cgiResponse{body: out}
	command := fetchCommand(version, request, response, "http-backend")
	command.Env = append(command.Env, "GIT_HTTP_EXPORT_ALL=1")
	if request == nil {
		command.Env = append(command.Env,
			"REQUEST_METHOD=GET", "PATH_TRANSLATED="+b.Snapshot.GitDir()+"/info/refs", "QUERY_STRING=service="+service)
		if version == V0 {
			response.skip = len(ServiceHeader(service)) // The transport writes that for every advertisement.
		}
	} else {
		command.Env = append(command.Env,
			"REQUEST_METHOD=POST", "PATH_TRANSLATED="+b.Snapshot.GitDir()+"/"+service,
			"CONTENT_TYPE=application/x-"+service+"-request", "CONTENT_LENGTH="+strconv.Itoa(request.size),
			"GIT_HTTP_MAX_REQUEST_BUFFER="+strconv.Itoa(maxFetchRequest))
	}
	if err := b.Git.Run(ctx, command); err != nil {
		return err
	}
	return response.failure()
}

func fetchCommand(version Version, request *FetchRequest, out io.Writer, args ...string) git.Command {
	command := git.Command{Args: args, Stdout: out}
	if version == V2 {
		command.Env = []string{"GIT_PROTOCOL=version=2"}
	}
	if request != nil {
		command.Stdin, command.Lengthy = request.content(), true
	}
	return command
}

// cgiResponse passes on the body of a successful CGI response. The headers are
// dropped, so that one cached body serves every client and transport.
type cgiResponse struct {
	body io.Writer
	// skip is how many of the body's first bytes to drop too.
	skip   int
	header []byte
	inBody bool
}

func (r *cgiResponse) Write(p []byte) (int, error) {
	body := p
	if !r.inBody {
		all := append(r.header, p...)
		r.header, body, r.inBody = bytes.Cut(all, []byte("\r\n\r\n"))
	}
	skipped := min(r.skip, len(body))
	r.skip -= skipped
	body = body[skipped:]
	if len(body) == 0 || r.failure() != nil {
		return len(p), nil
	}
	_, err := r.body.Write(body)
	return len(p), err
}

// failure finds what git http-backend reports by a Status header, while it exits
// with 0. It is an ExitError all the same, so that the bare copy is checked for damage.
func (r *cgiResponse) failure() error {
	first, _, _ := bytes.Cut(r.header, []byte("\r\n"))
	if r.inBody && !bytes.HasPrefix(first, []byte("Status:")) {
		return nil
	}
	return &git.ExitError{Subcommand: "http-backend", Stderr: fmt.Sprintf("it answered %q", first)}
}
