package gitserver

import (
	"context"
	"encoding/json"
	"iter"
	"net"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
)

var _ gitshelf.ProjectRepository = (*Server)(nil)

// asAdmin runs one call of the embedding program, which owns the server.
func asAdmin[Result any](s *Server, do func(access.Call) (Result, error)) (none Result, err error) {
	if err := s.enter(); err != nil {
		return none, err
	}
	defer s.calls.Done()
	return do(access.Call{Caller: auth.Admin()})
}

// CreateProject returns the existing project when one of that name and kind is
// already there.
func (s *Server) CreateProject(ctx context.Context, request gitshelf.ProjectRequest) (gitshelf.Project, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.Project, error) {
		project, _, err := s.service.Projects.Create(ctx, call, request)
		return project, err
	})
}

// Project finds a live project by its name.
func (s *Server) Project(ctx context.Context, project string) (gitshelf.Project, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.Project, error) {
		return s.service.Projects.Get(ctx, call, project)
	})
}

// ListProjects returns every live project, by name.
func (s *Server) ListProjects(ctx context.Context) ([]gitshelf.Project, error) {
	return asAdmin(s, func(call access.Call) ([]gitshelf.Project, error) {
		all := []gitshelf.Project{}
		for after := ""; ; {
			projects, next, err := s.service.Projects.List(ctx, call, false, input.Page{After: after})
			if err != nil {
				return nil, err
			}
			all, after = append(all, projects...), next
			if next == "" {
				return all, nil
			}
		}
	})
}

// DeleteProject hides the project and stops its tokens.
func (s *Server) DeleteProject(ctx context.Context, project string) error {
	_, err := asAdmin(s, func(call access.Call) (struct{}, error) {
		return struct{}{}, s.service.Projects.Delete(ctx, call, project)
	})
	return err
}

// ReadFile opens a file at ref. The caller closes it, before the server.
func (s *Server) ReadFile(ctx context.Context, project, ref, path string) (gitshelf.File, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.File, error) {
		return s.service.Reads.ReadFile(ctx, call, project, ref, path)
	})
}

// ListFiles lists one folder at ref.
func (s *Server) ListFiles(ctx context.Context, project, ref, folder string) (gitshelf.Tree, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.Tree, error) {
		return s.service.Reads.ListFiles(ctx, call, project, ref, folder)
	})
}

// Commit writes files as the admin and returns the push event.
func (s *Server) Commit(ctx context.Context, project string, request gitshelf.CommitRequest) (gitshelf.Event, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.Event, error) {
		call.IdempotencyKey = request.IdempotencyKey
		return s.service.Pushes.Commit(ctx, call, project, request)
	})
}

// CreateToken mints a token for one demand.
func (s *Server) CreateToken(ctx context.Context, project string, request gitshelf.TokenRequest) (gitshelf.IssuedToken, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.IssuedToken, error) {
		call.IdempotencyKey = request.IdempotencyKey
		return s.service.Demands.CreateToken(ctx, call, project, request)
	})
}

// RevokeToken stops the token that has the id.
func (s *Server) RevokeToken(ctx context.Context, project, id string) error {
	_, err := asAdmin(s, func(call access.Call) (struct{}, error) {
		return struct{}{}, s.service.Demands.RevokeToken(ctx, call, project, id)
	})
	return err
}

// WatchEvents yields every event after the given sequence number, and then each
// new one. It ends by yielding an error, which is [gitshelf.ErrUnavailable] once
// the server drains.
func (s *Server) WatchEvents(ctx context.Context, project string, after int64) iter.Seq2[gitshelf.Event, error] {
	return s.WatchMatchingEvents(ctx, project, gitshelf.EventQuery{After: after})
}

// WatchMatchingEvents is [Server.WatchEvents] for the events that q selects.
// It ends with [gitshelf.ErrConflict] if the journal has lost q.After.
func (s *Server) WatchMatchingEvents(ctx context.Context, project string, q gitshelf.EventQuery) iter.Seq2[gitshelf.Event, error] {
	return func(yield func(gitshelf.Event, error) bool) {
		watching, cancel := timing.CancelWith(ctx, s.draining)
		defer cancel()
		// Close does not wait for the loop below, whose body may be calling it.
		events, err := asAdmin(s, func(call access.Call) (iter.Seq2[gitshelf.Event, error], error) {
			return s.service.Events.Watch(watching, call, project, q)
		})
		if err == nil {
			var event gitshelf.Event
			for event, err = range events {
				if err == nil {
					event, err = unshared(event)
				}
				if err != nil {
					break
				}
				if !yield(event, nil) {
					return
				}
			}
		}
		if ctx.Err() == nil && s.draining.Err() != nil {
			err = refusal.ErrStopping
		}
		yield(gitshelf.Event{}, err)
	}
}

// unshared copies a stream's event, so that a caller who changes it changes no other stream's.
func unshared(event gitshelf.Event) (own gitshelf.Event, _ error) {
	encoded, err := json.Marshal(event)
	if err == nil {
		err = json.Unmarshal(encoded, &own)
	}
	return own, err
}

// inProcessURL is under a reserved domain, so that it can never name a real host.
const inProcessURL = "http://in-process.invalid"

// Client returns a client that acts as the admin, and reaches the server without
// a socket. It has every operation of the REST API, where the server's own
// methods have only those of [gitshelf.ProjectRepository]. Its URL is no address.
func (s *Server) Client() *client.Client { return s.inProcess() }

// connectInProcess runs an HTTP server on pipes, so that requests meet the same
// checks, limits and log as those from the network. Close ends it.
func (s *Server) connectInProcess(adminToken string) *client.Client {
	pipes := &pipeListener{accepted: make(chan net.Conn), closed: s.closing}
	web := &http.Server{Handler: s.handler}
	go func() {
		_ = web.Serve(pipes) // It returns when the server closes.
		_ = web.Close()
	}()
	transport := &http.Transport{DialContext: pipes.dial, DisableCompression: true}
	// New refuses only a malformed URL or token, and a TokenFunc is not checked.
	c, _ := client.New(client.Config{
		URL:        inProcessURL,
		TokenFunc:  func(context.Context) (string, error) { return adminToken, nil },
		HTTPClient: &http.Client{Transport: transport},
	})
	return c
}

// pipeListener is a net.Listener whose connections are in memory.
type pipeListener struct {
	accepted chan net.Conn
	closed   context.Context
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.accepted <- far:
		return near, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (*pipeListener) Close() error   { return nil }
func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
