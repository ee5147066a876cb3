// Package api lets the helper call the server's API. git carries each request, as this
// program has no HTTP client; see wire.TunnelPath.
package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// Project reaches the routes of one project.
type Project struct {
	// Git has the credential and the certificate authority.
	Git    worktree.Git
	Server string
	// Name is ORG/NAME.
	Name string
	// Patience is how long the server may stay silent. Zero leaves that to git.
	Patience time.Duration
}

// OfSandbox uses the sandbox's token, and needs no clone. The spec must have a shelf.
func OfSandbox(spec sandbox.Spec) (Project, error) {
	shelf := spec.Shelf
	server, err := url.Parse(shelf.Server)
	if err != nil {
		return Project{}, err
	}
	config := shelfclone.TokenFileHelper(server, spec.Helper, shell.Script(shelf.TokenFile))
	if shelf.CAFile != "" {
		config = append(config, git.Setting{Key: shelfclone.CAKey(server), Value: shelf.CAFile})
	}
	return Project{Git: worktree.Git{Dir: "/", Config: config}, Server: shelf.Server, Name: shelf.Project}, nil
}

var cloneURL = regexp.MustCompile(`^(https?://.+?)/([^/]+/[^/]+?)(?i:\.git)?/?$`)

// OfClone uses the credential with which a clone reaches its remote.
func OfClone(ctx context.Context, clone worktree.Git, remote string) (Project, error) {
	address, err := clone.Line(ctx, "ls-remote", "--get-url", "--", remote)
	if err != nil {
		return Project{}, err
	}
	parts := cloneURL.FindStringSubmatch(address)
	if parts == nil {
		return Project{}, refusal.Invalid("this clone does not reach the server over HTTP").Fix("use one from: gitshelf clone ORG/NAME")
	}
	return Project{Git: clone, Server: parts[1], Name: parts[2]}, nil
}

// Request is one to a project's route.
type Request struct {
	Method string
	// Path follows the project's, and may have a query.
	Path string
	// OfServer makes Path follow the API's prefix instead.
	OfServer bool
	Header   [][2]string
	// Body has Size bytes. It may be nil.
	Body io.Reader
	Size int64
}

// WithJSON gives the request a body.
func WithJSON[Body any](r Request, body Body) Request {
	text, _ := json.Marshal(body) // plain data cannot fail
	r.Body, r.Size = bytes.NewReader(text), int64(len(text))
	return r
}

// Call is Do for a route that answers with JSON.
func Call[Answer any](ctx context.Context, p Project, r Request) (answer Answer, err error) {
	err = p.Do(ctx, r, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}

// Do gives read the body of a successful answer. The server's refusal is a
// *gitshelf.Error. So is a failure to reach it, with gitshelf.ErrUnavailable.
func (p Project) Do(ctx context.Context, r Request, read func(body io.Reader) error) error {
	input, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = input.Close(), feed.Close() }()
	if _, err := io.WriteString(feed, "stateless-connect git-upload-pack\n"); err != nil {
		return err
	}
	// The first argument names the remote, whose URL is the second.
	args := []string{"remote-http", "gitshelf-api", p.Server + wire.TunnelPath}
	g := p.Git
	g.Config = append(slices.Clone(g.Config), git.Setting{Key: "protocol.version", Value: "2"})
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	connected := func() bool { return true }
	if p.Patience > 0 {
		// git has no setting for the connection, and waits for minutes on an address that drops packets.
		connected = time.AfterFunc(p.Patience, func() { giveUp(errSilent) }).Stop
		g = g.With("GIT_HTTP_LOW_SPEED_LIMIT=1", fmt.Sprintf("GIT_HTTP_LOW_SPEED_TIME=%.0f", 2*p.Patience.Seconds()))
	}
	err = g.Query(ctx).Stream(input, args, func(output *bufio.Reader) error {
		// Anything sent earlier would be lost in the buffer from which git reads its commands.
		if err := awaitConnection(output); err != nil {
			_ = feed.Close()
			return err
		}
		connected()
		go func() {
			_ = p.send(feed, r) // git then ends without an answer
			_ = feed.Close()
		}()
		return receive(output, read)
	})
	if failed, ok := errors.AsType[*worktree.Failure](err); ok {
		return unreachable(cmp.Or(failed.Said, "the connection ended"))
	}
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return unreachable(errSilent.Error())
	}
	return err
}

var errSilent = errors.New("the connection timed out")

func unreachable(why string) error {
	return refusal.New(gitshelf.ErrUnavailable, "the server cannot be reached: %s", why).
		Fix("check that it runs and is as new as gitshelf-sandbox, and try again")
}

func (p Project) send(to io.Writer, r Request) error {
	if !r.OfServer {
		r.Path = "/projects/" + p.Name + r.Path
	}
	packets := wire.PacketWriter{To: to}
	err := json.NewEncoder(packets).Encode(wire.TunnelRequest{Method: r.Method, Path: r.Path, Header: r.Header, Size: r.Size})
	if err == nil && r.Size > 0 {
		_, err = io.CopyN(packets, r.Body, r.Size)
	}
	if err == nil {
		_, err = io.WriteString(to, wire.FlushPacket)
	}
	return err
}

func awaitConnection(output *bufio.Reader) error {
	// git prints an empty line, and then the server's capabilities.
	if line, err := output.ReadString('\n'); err != nil {
		return err
	} else if line != "\n" {
		return refusal.Failure("git did not get through to the API: it said %q", strings.TrimSpace(line)).
			Fix("check that the address is that of a gitshelf server")
	}
	_, err := io.Copy(io.Discard, wire.ReadPackets(output))
	return err
}

// OtherAnswer is a failure that is not in the API's own form.
type OtherAnswer struct {
	Status int
	Body   []byte
}

func (a *OtherAnswer) Error() string {
	return fmt.Sprintf("the server answered with status %d: %.200q", a.Status, a.Body)
}

func receive(output *bufio.Reader, read func(io.Reader) error) error {
	body := wire.ReadPackets(output)
	var status int
	if _, err := fmt.Fscanln(body, &status); err != nil {
		return err
	}
	const firstFailure = 300
	if status < firstFailure {
		return read(body)
	}
	const maxProblemBytes = 64 << 10
	text, err := io.ReadAll(io.LimitReader(body, maxProblemBytes))
	var problem wire.Problem
	if json.Unmarshal(text, &problem) != nil || problem.Code == "" {
		return cmp.Or(err, error(&OtherAnswer{status, text}))
	}
	return &gitshelf.Error{Code: problem.Code, Message: problem.Detail, Fix: problem.Fix, Paths: problem.Paths}
}
