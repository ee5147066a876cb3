package workspaces

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
)

// dismiss is the action on a start that failed before the executor had a sandbox.
const dismiss = "dismiss"

// row is a sandbox with what the viewer may do to it.
type row struct {
	gitshelf.Sandbox
	Buttons []button
}

type button struct {
	Label  string
	Action gitshelf.SandboxAction
	Force  bool
	// Question is asked first, unless it is empty.
	Question string
}

func buttonsOf(r *frame.Request, sandbox gitshelf.Sandbox) (buttons []button) {
	if sandbox.State == gitshelf.SandboxReady {
		buttons = append(buttons, button{Label: "Stop", Action: gitshelf.SandboxSuspend, Question: "Stop " + sandbox.Name + "? Its work is saved, and its processes end."})
	}
	refused := r.Field("name") == sandbox.Name
	if isResumable(sandbox, refused) {
		buttons = append(buttons, button{Label: "Resume", Action: gitshelf.SandboxResume})
	}
	buttons = append(buttons, button{Label: "Delete", Action: gitshelf.SandboxDelete, Question: "Delete " + sandbox.Name + "?"})

	// Force is offered only below the refusal that says what would be lost.
	loses := "Go on, and lose the work of " + sandbox.Name + " that is not saved or published?"
	switch action := gitshelf.SandboxAction(r.Field("do")); {
	case refused && action == gitshelf.SandboxSuspend:
		buttons = append(buttons, button{Label: "Stop anyway", Action: action, Force: true, Question: loses})
	case refused && action == gitshelf.SandboxDelete:
		buttons = append(buttons, button{Label: "Delete anyway", Action: action, Force: true, Question: loses})
	}
	return buttons
}

func isResumable(sandbox gitshelf.Sandbox, refused bool) bool {
	switch sandbox.State {
	case gitshelf.SandboxReady: // Resuming mends its token, which a warning or a refusal may advise.
		return len(sandbox.Warnings) > 0 || refused
	case gitshelf.SandboxFailed: // On a cluster it may have failed to resume, and can try again.
		return sandbox.Executor == "kubernetes"
	}
	return sandbox.State != gitshelf.SandboxStarting
}

var pastTenses = map[gitshelf.SandboxAction]string{
	gitshelf.SandboxSuspend: "Stopped", gitshelf.SandboxResume: "Resumed", gitshelf.SandboxDelete: "Deleted",
}

func (p pages) tend(r *frame.Request) (string, error) {
	name, list := r.Field("name"), r.Site.URL.Workspaces()
	if r.Field("do") == dismiss {
		return list, p.desk.Dismiss(r.Call, name)
	}
	action := gitshelf.SandboxAction(r.Field("do"))
	sandbox, err := p.desk.Tend(r.Context(), r.Call, action, name, r.Field("force") != "")
	switch done := pastTenses[action] + " " + name; {
	case err != nil:
		return "", err
	case sandbox.State == gitshelf.SandboxStarting: // The list says so.
	case sandbox.Unsaved != "":
		r.Warn("%s, with a loss: %s", done, sandbox.Unsaved)
	case action == gitshelf.SandboxDelete && sandbox.Saved != "":
		r.Warn("%s. Its unpublished work is kept: gitshelf workspace recover %s --project %s", done, sandbox.Saved, sandbox.ProjectName)
	case action == gitshelf.SandboxDelete && sandbox.Parked != "":
		r.Warn("%s. What it had not pushed to the shelf is parked, and listed on the page of the demand %s.", done, sandbox.Demand)
	default:
		r.Notify("%s.", done)
	}
	return list, nil
}
