package protocol

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
)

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
