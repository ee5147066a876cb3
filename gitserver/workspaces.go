package gitserver

import (
	"context"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/web/workspaces"
	"github.com/gitshelf/gitshelf/workspace"
)

// ShowWorkspaces serves a manager's sandboxes through the API and the cockpit, which
// also shows its caches. The server's admins may run them, and so may the services that
// a definition names. Call it at most once, before serving [Server.Handler]. Drain cancels
// the operations that are under way, and Close leaves the manager open.
func (s *Server) ShowWorkspaces(manager *workspace.Manager) {
	s.sandboxes.Manager = manager
	workspaces.Register(s.cockpit, s.sandboxes)
}

// untilDrain runs work in the background, and makes Close wait for it.
func (s *Server) untilDrain(work func(context.Context)) error {
	if s.draining.Err() != nil {
		return refusal.ErrStopping
	}
	if err := s.enter(); err != nil {
		return err
	}
	go func() {
		defer s.calls.Done()
		work(s.draining)
	}()
	return nil
}
