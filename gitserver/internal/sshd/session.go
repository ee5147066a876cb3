package sshd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/gliderlabs/ssh"
	gossh "golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/protocol"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// freeRequests is how many requests of a command its one count against the rate
// covers, so that a command that got in can finish.
const freeRequests = 16

var errPanic = errors.New("panic")

// session is one channel of a connection, and the one command that it runs.
type session struct {
	*stream
	server *Server
	// gitProtocol is GIT_PROTOCOL, the only variable that is read.
	gitProtocol string
	command     command
	actor       gitshelf.Actor
	requests    int
}

// serveSession stands in for the library's handler, which would agree to agent
// forwarding, keep any number of variables, and not notice a closed channel.
func serveSession(_ *ssh.Server, _ *gossh.ServerConn, offered gossh.NewChannel, sshContext ssh.Context) {
	c := connectionOf(sshContext)
	if !c.enter() {
		_ = offered.Reject(gossh.ResourceShortage, fmt.Sprintf("gitshelf: a connection takes %d sessions at once; fix: open another connection", maxSessions))
		return
	}
	defer c.leave()
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	s := &session{stream: newStream(ctx, cancel, channel, c), server: c.server}
	line, asked := s.readRequests(requests)
	go func() {
		gossh.DiscardRequests(requests)
		cancel(errHungUp)
		close(s.closed)
	}()
	if asked {
		s.serve(ctx, line)
	}
	// The client closes its side once it has taken all the output.
	defer s.limit(s.stall)()
	<-s.closed
}

// readRequests returns the command line, which is empty for a bare ssh.
func (s *session) readRequests(requests <-chan *gossh.Request) (line string, asked bool) {
	defer s.limit(s.stall)()
	for request := range requests {
		var variable struct{ Name, Value string }
		var exec struct{ Line string }
		switch {
		case request.Type == "shell", request.Type == "exec" && gossh.Unmarshal(request.Payload, &exec) == nil:
			return exec.Line, request.Reply(true, nil) == nil
		case request.Type == "env" && gossh.Unmarshal(request.Payload, &variable) == nil && variable.Name == "GIT_PROTOCOL":
			s.gitProtocol = variable.Value
			_ = request.Reply(true, nil)
		default:
			_ = request.Reply(false, nil)
		}
	}
	return "", false
}

// serve runs a command, records it, and tells the client how it ended.
func (s *session) serve(ctx context.Context, line string) {
	start := time.Now()
	err := s.runRecovering(ctx, line)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // all else follows from it
	}
	s.server.recordCommand(s, err, time.Since(start))

	_, told := errors.AsType[*protocol.ToldError](err)
	switch {
	case err == nil:
		s.exit(0, "")
	case told && s.command.verb == receivePack:
		// The refusal is in the report, after which git's own server exits with 0.
		s.discardInput()
		s.exit(0, "")
	case told:
		s.exit(1, "")
	default:
		public, _ := refusal.Public(err)
		s.exit(1, protocol.Explain(public))
	}
}

func (s *session) runRecovering(ctx context.Context, line string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	var mistake error
	s.command, mistake = parseCommand(line)
	if s.connection.draining.Err() != nil {
		return refusal.ErrStopping
	}
	call, err := s.Admit(ctx)
	if err != nil {
		return err
	}
	if mistake != nil {
		return mistake
	}
	switch project := s.command.project; s.command.verb {
	case uploadPack:
		return s.server.protocol.FetchStream(ctx, call, project, protocol.ParseVersion(s.gitProtocol), s)
	case receivePack:
		return s.server.protocol.PushStream(ctx, call, project, guessAgent(s.connection.clientVersion, s.gitProtocol), s)
	case lfsAuthenticate:
		return s.server.authenticateLFS(ctx, call, s.command, s)
	}
	return greet(s, call.Actor.Person, s.connection.key)
}

// Admit looks the key up again, so that its removal also ends the access of a
// connection that is already open.
func (s *session) Admit(ctx context.Context) (access.Call, error) {
	if err := s.connection.outage.Swap(nil); err != nil {
		return access.Call{}, *err
	}
	caller, err := s.server.Authority.AuthenticateKey(ctx, s.connection.key)
	if err != nil {
		return access.Call{}, err
	}
	s.actor = caller.Actor
	s.requests++
	if s.requests == 1 || s.requests > freeRequests {
		err = s.server.Admission.Spend(caller)
	}
	return access.Call{Caller: caller}, err
}

func greet(out io.Writer, person gitshelf.Person, key gossh.PublicKey) error {
	who := person.Name
	if person.Email != "" {
		who += " <" + person.Email + ">"
	}
	_, err := fmt.Fprintf(out, "gitshelf: you are %s, by the key %s\nThis server gives no shell. Use it with git.\n", who, gossh.FingerprintSHA256(key))
	return err
}
