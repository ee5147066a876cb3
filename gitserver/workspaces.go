package gitserver

import (
	"context"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/web/sandboxes"
	"github.com/gitshelf/gitshelf/web/workspaces"
	"github.com/gitshelf/gitshelf/workspace"
)

// ShowWorkspaces adds a manager's sandboxes and caches to the cockpit, where the
// server's admins may also start sandboxes. Call it at most once, before serving
// [Server.Handler]. Drain cancels the starts that are under way, and Close leaves
// the manager open.
func (s *Server) ShowWorkspaces(manager *workspace.Manager) {
	workspaces.Register(s.cockpit, &sandboxes.Desk{Service: s.service, Manager: manager, Config: manager.Config(), Go: s.untilDrain})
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
