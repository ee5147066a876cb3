package auth

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

// Action is a kind of thing that a caller asks to do.
type Action int

const (
	// ReadProject is cloning a project and reading its files and events.
	ReadProject Action = iota + 1
	// WriteProject is pushing and committing.
	WriteProject
	// ManageProject covers its tokens, demands and settings, deletion and import.
	ManageProject
	// CreateProject is making a project.
	CreateProject
	// ManageServer covers what belongs to no project, such as signing keys.
	ManageServer
)

// Target is the project that an action is on. UID is empty when no live
// project has the name, and both are empty for ManageServer.
type Target struct{ Name, UID string }

// Authorize returns nil if the caller may take the action, and otherwise a
// *gitshelf.Error. A demand token gets the same refusal for every other
// project, so it cannot tell which exist.
func Authorize(c Caller, action Action, target Target) error {
	switch {
	case c.isAdmin():
		return nil
	case !c.IsDemand():
		return missingToken()
	case action != ReadProject && action != WriteProject:
		return refusal.New(gitshelf.ErrForbidden, "a demand token cannot %s", action.phrase()).
			Fix("use the admin token: set GITSHELF_TOKEN to the content of admin.token in the server's data folder")
	case target.UID != c.ProjectUID:
		return refusal.New(gitshelf.ErrForbidden, "this token opens only the project %s", c.Project).
			Fix("check the project's name, or get a token for that project: %s",
				createCommand("ORG/NAME", c.Actor.Demand, action.access()))
	case action == WriteProject && c.Access != gitshelf.AccessWrite:
		return refusal.New(gitshelf.ErrForbidden, "this token may only read %s", c.Project).
			Fix("get a token that may write: %s", createCommand(c.Project, c.Actor.Demand, gitshelf.AccessWrite))
	}
	return nil
}

func (a Action) access() gitshelf.Access {
	if a == ReadProject {
		return gitshelf.AccessRead
	}
	return gitshelf.AccessWrite
}

func (a Action) phrase() string {
	switch a {
	case ManageProject:
		return "manage a project, its tokens or its demands"
	case CreateProject:
		return "create a project"
	default:
		return "manage the server"
	}
}
