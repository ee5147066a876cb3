// Package pr is what a sandbox or its user may ask about a slot's pull request, and how
// the answer reads. The publisher does the work, so this package links no network code.
package pr

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/channel"
)

// Action is one of the three things that can be asked.
type Action string

// The actions.
const (
	Open    Action = "open"
	Show    Action = "show"
	Comment Action = "comment"
)

// Request names no repository, branch or pull request: the slot decides those.
type Request struct {
	Action  Action `json:"action"`
	Title   string `json:"title,omitempty"`
	Body    string `json:"body,omitempty"`
	ReplyTo string `json:"replyTo,omitempty"`
}

// Result has checks and comments only for Show.
type Result struct {
	gitshelf.PullRequestView
	// Change is for Open: opened, updated or unchanged.
	Change string `json:"change,omitempty"`
	// Added is for Comment.
	Added gitshelf.PullRequestComment `json:"added,omitzero"`
}

// Verb carries a Request from the sandbox to its publisher.
var Verb = channel.Verb[Request, Result]{Name: "pull-request"}

// NotAllowed is the refusal of an agent whose workspace does not give the slot a pullRequest.
// applied is that of its spec.
func NotAllowed(applied bool, sandboxName, slot string) error {
	setting := fmt.Sprintf("pushes: {%s: {agent: true, pullRequest: true}}", slot)
	if applied {
		setting = sandbox.PushSetting(applied, sandboxName, slot, "agent: true, pullRequest: {}")
	}
	return refusal.New(gitshelf.ErrForbidden, "the workspace does not let its agent use the pull request of slot %s", slot).
		Fix("ask a person to run gitshelf workspace pr --help outside the sandbox, or to set this and then suspend and resume %s:\n  %s", sandboxName, setting)
}

// ask sends a request for the slot of that name, which may be "".
func ask(ctx context.Context, spec sandbox.Spec, name string, request Request) (Result, error) {
	slot, err := findSlot(spec, name)
	if err != nil {
		return Result{}, err
	}
	if !slot.PullRequest {
		return Result{}, NotAllowed(spec.Applied, spec.Name, slot.Name)
	}
	return Verb.Ask(ctx, channel.Caller{Socket: spec.Publisher, Slot: slot.Name}, request)
}

func allowed(spec sandbox.Spec) (names []string) {
	for _, slot := range spec.Slots {
		if slot.PullRequest {
			names = append(names, slot.Name)
		}
	}
	return names
}

// findSlot takes the only slot that has a pull request, if no name is given.
func findSlot(spec sandbox.Spec, name string) (sandbox.Slot, error) {
	choices := allowed(spec)
	if len(spec.Slots) == 0 {
		return sandbox.Slot{}, refusal.New(gitshelf.ErrRefused, "this sandbox has no code repository, and so no pull request").
			Fix("land changes to the shelf with: gitshelf-sandbox sync")
	}
	if len(choices) == 0 {
		choices = []string{spec.Slots[0].Name}
	}
	if name == "" && len(choices) > 1 {
		return sandbox.Slot{}, refusal.Invalid("more than one slot can have a pull request").Fix("give the slot: %s", strings.Join(choices, " or "))
	}
	at := slices.IndexFunc(spec.Slots, func(slot sandbox.Slot) bool { return slot.Name == cmp.Or(name, choices[0]) })
	if at < 0 {
		return sandbox.Slot{}, refusal.New(gitshelf.ErrNotFound, "this sandbox has no slot %.80q", name).Fix("give the slot: %s", strings.Join(choices, " or "))
	}
	return spec.Slots[at], nil
}

// slotHere names the slot that the working folder is in, or is "".
func slotHere(spec sandbox.Spec) string {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	work, _ := filepath.EvalSymlinks(spec.Work)
	for _, slot := range spec.Slots {
		if strings.HasPrefix(here+"/", filepath.Join(work, slot.Name)+"/") {
			return slot.Name
		}
	}
	return ""
}
