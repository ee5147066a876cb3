package auth

import (
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
)

// Action is a kind of thing that a caller asks to do.
type Action int

const (
	// ReadProject is cloning a project and reading its files and events.
	ReadProject Action = iota + 1
	// WriteProject is pushing and committing.
	WriteProject
	// ManageProject covers its settings and members, deletion and import.
	ManageProject
	// CreateProject is making a project.
	CreateProject
	// ManageServer covers people, signing keys and the audit log.
	ManageServer
	// ManageDemands is minting and revoking a project's demand tokens, and closing demands.
	ManageDemands
	// ManageOrg covers an organisation's members, service tokens and deleted projects.
	ManageOrg
	// ManageAccount is seeing one person, and managing their tokens and keys.
	ManageAccount
	// SaveWork is storing what a sandbox has not pushed. Any demand token of the project may.
	SaveWork
	// SeeSandboxes is listing and showing those that the server runs for a project.
	SeeSandboxes
	// RunSandboxes is creating, changing and deleting them, and reading their logs.
	RunSandboxes
)

// Target is what an action is on. It is empty for ManageServer.
type Target struct {
	// Name is a project's or an organisation's.
	Name string
	// UID is empty when no live project has the name.
	UID string
	// Account is whom ManageAccount is on.
	Account string
	// Workspace narrows an action on sandboxes to those of one definition. Nil asks about any.
	Workspace *Workspace
}

// Workspace is a definition of sandboxes, which need not exist.
type Workspace struct {
	Name string
	// Services are the organisations whose service tokens it lets in.
	Services []string
}

// Authorize returns nil if the caller may take the action, and otherwise a
// *gitshelf.Error, from which an outsider cannot tell whether the target
// exists. It sees a person's memberships only through [Authority.Permit].
func Authorize(c Caller, action Action, target Target) error {
	switch {
	case c.IsDelegated() && !c.delegation.allows(action, target):
		return forbidden("a secret from git-lfs-authenticate is for one operation on one project").Fix("run the git command again, which gets the right one")
	case c.Lapse != nil && action != SaveWork:
		return c.Lapse.Refusal
	case action == SaveWork && !c.IsDemand():
		return forbidden("only a sandbox saves work").Fix("use its demand's token")
	case c.isAdmin():
		return nil
	case c.IsDemand():
		return authorizeDemand(c, action, target)
	case c.isService():
		return authorizeService(c, action, target)
	case c.isPerson():
		return authorizePerson(c, action, target)
	}
	return missingToken()
}

func (d *delegation) allows(action Action, target Target) bool {
	return target.UID == d.ProjectUID && (action == ReadProject || action == WriteProject && d.Access == gitshelf.AccessWrite)
}

func authorizeDemand(c Caller, action Action, target Target) error {
	switch {
	case action != ReadProject && action != WriteProject && action != SaveWork:
		return forbidden("a demand token cannot %s", action.phrase()).Fix(useAdminToken)
	case target.UID != c.ProjectUID:
		return forbidden("this token opens only the project %s", c.Project).
			Fix("check the project's name, or get a token for that project: %s",
				createCommand("ORG/NAME", c.Actor.Demand, action.access()))
	case action == WriteProject && c.Access != gitshelf.AccessWrite:
		return forbidden("this token may only read %s", c.Project).
			Fix("get a token that may write: %s", createCommand(c.Project, c.Actor.Demand, gitshelf.AccessWrite))
	}
	return nil
}

func authorizeService(c Caller, action Action, target Target) error {
	switch {
	case c.namespace != "" && action != ReadProject && action != ManageDemands:
		return forbidden("the operator only reads projects and manages their demands").Fix("use a service token")
	case !slices.Contains([]Action{ReadProject, WriteProject, CreateProject, ManageDemands, SeeSandboxes, RunSandboxes}, action):
		return forbidden("a service token cannot %s", action.phrase()).Fix("sign in as a person who may (gitshelf login URL), or " + useAdminToken)
	case target.org() != c.Org:
		return forbidden("this token opens only the organisation %s", c.Org).
			Fix("check the project's name, or get a token for that organisation: %s", serviceTokenCommand("ORG"))
	case target.Workspace != nil && !slices.ContainsFunc(target.Workspace.Services, func(org string) bool { return strings.EqualFold(org, c.Org) }):
		return forbidden("there is no workspace %.80q, or it does not let in the service tokens of %s", target.Workspace.Name, c.Org).
			Fix("check its name, or have an admin of the server add this to its definition: services: [%s]", c.Org)
	}
	return nil
}

func authorizePerson(c Caller, action Action, target Target) error {
	me := c.Account
	if email := c.Actor.Person.Email; email != "" {
		me = email
	}
	switch action {
	case ReadProject, WriteProject, ManageProject, ManageDemands, SeeSandboxes:
		switch held := c.accessTo(target); {
		case held == "":
			return forbidden("there is no such project, or %s is no member of it", me).
				Fix("check its name with gitshelf project list, or ask one of its admins to run: %s", memberCommand("ORG/NAME", me, action.access()))
		case rank(held) < rank(action.access()):
			return forbidden("%s has %s access to %.200s, and needs %s", me, held, target.Name, action.access()).
				Fix("ask one of its admins to run: %s", memberCommand(target.Name, me, action.access()))
		}
		return nil
	case CreateProject, ManageOrg:
		if c.accessTo(Target{Name: target.Name}) == gitshelf.AccessAdmin {
			return nil
		}
		return forbidden("only an admin of the organisation can %s", action.phrase()).
			Fix("ask one to do it, or to run: %s", memberCommand("ORG", me, gitshelf.AccessAdmin))
	case RunSandboxes:
		// A sandbox runs on the server's executor, with its credentials.
		return forbidden("only an admin of the server, or a service that the workspace names, can run a sandbox here").
			Fix("ask one, or start it on your own machine: gitshelf workspace create DEFINITION --name NAME")
	case ManageAccount:
		if target.Account == c.Account {
			return nil
		}
		return forbidden("only an admin of the server can see or manage another person").Fix("name yourself as me, or " + useAdminToken)
	}
	return forbidden("only an admin of the server can %s", action.phrase()).Fix("ask one, or " + useAdminToken)
}

// accessTo is the highest access that the memberships give.
func (c Caller) accessTo(target Target) (highest gitshelf.Access) {
	scopes := target.scopes()
	for _, member := range c.memberships {
		if slices.Contains(scopes, member.Scope) && rank(member.Access) > rank(highest) {
			highest = member.Access
		}
	}
	return highest
}

func rank(access gitshelf.Access) int {
	return slices.Index([]gitshelf.Access{gitshelf.AccessRead, gitshelf.AccessWrite, gitshelf.AccessAdmin}, access)
}

// access is the least that the action needs.
func (a Action) access() gitshelf.Access {
	switch a {
	case ReadProject, SaveWork, SeeSandboxes:
		return gitshelf.AccessRead
	case WriteProject:
		return gitshelf.AccessWrite
	}
	return gitshelf.AccessAdmin
}

func (a Action) phrase() string {
	switch a {
	case ManageProject:
		return "manage a project or its members"
	case ManageDemands:
		return "manage a project, its tokens or its demands"
	case SeeSandboxes, RunSandboxes:
		return "see or run sandboxes"
	case CreateProject:
		return "create a project"
	case ManageOrg:
		return "manage an organisation's members, service tokens or deleted projects"
	case ManageAccount:
		return "see or manage a person"
	}
	return "manage the server"
}
