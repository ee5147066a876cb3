package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

const (
	// maxListedWork keeps a refusal readable.
	maxListedWork = 20
	// forcePatience bounds each step of a forced departure, which the agent's
	// hooks and filters could otherwise hold up for good.
	forcePatience = 5 * time.Minute
	maxRefBytes   = 1 << 10
)

// Departure is a suspend or a delete of one sandbox.
type Departure struct {
	Plan plan.Plan
	// From is the state that it is in, and To is suspended or deleted.
	From, To gitshelf.SandboxState
	Force    bool
	// Saves is set for a sandbox that saves its work as it runs.
	Saves bool
}

// OrForce is the last line of a refusal's fix.
func (d Departure) OrForce() string {
	verb := "delete"
	if d.To == gitshelf.SandboxSuspended {
		verb = "suspend"
	}
	if d.Saves {
		return fmt.Sprintf("or keep only what it can save, with: gitshelf workspace %s %s --force", verb, d.Plan.Name)
	}
	return fmt.Sprintf("or drop the work with: gitshelf workspace %s %s --force", verb, d.Plan.Name)
}

// Unsearched is the refusal when it is not known what would be lost.
func (d Departure) Unsearched(cause error) error {
	return refusal.New(gitshelf.ErrConflict, "sandbox %s could not be searched for work: %s", d.Plan.Name, refusal.MessageOf(cause)).
		Fix("mend that and run this again\n%s", d.OrForce())
}

func (d Departure) bounded(helper Helper) Helper {
	if d.Force {
		return helper.within(forcePatience)
	}
	return helper
}

// Park returns the ref that holds the shelf's unpushed work, or "" if there is none.
func (d Departure) Park(ctx context.Context, helper Helper) (string, error) {
	return d.checkParked(Ask[string](ctx, d.bounded(helper), sandbox.ParkCommand, nil, io.Discard))
}

func (d Departure) checkParked(ref string, err error) (string, error) {
	// The agent can sway the answer, and the server would refuse an event that carried an unfit one.
	if err == nil && ref != "" && (len(ref) > maxRefBytes || !strings.HasPrefix(ref, wire.ParkedRefsOf(d.Plan.Demand))) {
		return "", fmt.Errorf("its shelf's clone names %.80q as its parked work, which is no such ref", ref)
	}
	return ref, err
}

// RestsOnSaving reports whether a save is all that the work needs, since a resume brings it back.
func (d Departure) RestsOnSaving() bool { return d.Saves && d.To == gitshelf.SandboxSuspended }

// Save saves the work of a sandbox that still runs, and refuses if any is left out.
func (d Departure) Save(ctx context.Context, helper Helper) error {
	status, err := Ask[sandbox.SaveStatus](ctx, d.bounded(helper), sandbox.SaveCommand, nil, io.Discard)
	if err != nil {
		return d.Unsearched(err)
	}
	return d.CheckSaved(status)
}

// Finish parks and saves in a sandbox where nothing else runs. Its Parked is as Park's result.
func (d Departure) Finish(ctx context.Context, helper Helper) (sandbox.Finished, error) {
	finished, err := Ask[sandbox.Finished](ctx, d.bounded(helper), sandbox.FinishCommand, nil, io.Discard)
	if err == nil && finished.Save.Failure == "" && !finished.Save.IsSound() {
		err = errors.New("its save has no fit id")
	}
	if err != nil {
		return finished, d.Unsearched(err)
	}
	finished.Parked = sandbox.NewReply(d.checkParked(finished.Parked.Result, finished.Parked.Err()))
	return finished, nil
}

// CheckSaved refuses if the save lacks some of the work.
func (d Departure) CheckSaved(status sandbox.SaveStatus) error {
	unsaved := status.Unsaved()
	if unsaved == "" {
		return nil
	}
	fix := "move or remove what is named, or have git ignore it, and run this again"
	if status.Failure != "" {
		fix = "mend that and run this again; if its token was revoked, first get a new one with: gitshelf workspace resume " + d.Plan.Name
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s would lose work: %s", d.Plan.Name, unsaved).Fix("%s\n%s", fix, d.OrForce())
}

// CheckPublished refuses if a slot holds work that would be lost.
func (d Departure) CheckPublished(ctx context.Context, helper Helper) error {
	if len(d.Plan.Slots) == 0 {
		return nil
	}
	work, err := Ask[[]export.Work](ctx, d.bounded(helper), sandbox.UnpublishedCommand, nil, io.Discard)
	if err != nil {
		return d.Unsearched(err)
	}
	if len(work) == 0 {
		return nil
	}
	var list strings.Builder
	for _, item := range work[:min(len(work), maxListedWork)] {
		list.WriteString("\n  " + item.String())
	}
	if more := len(work) - maxListedWork; more > 0 {
		fmt.Fprintf(&list, "\n  and %d more", more)
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s holds work that exists nowhere else:%s", d.Plan.Name, &list).
		Fix("%s\n%s", d.howToKeep(work), d.OrForce())
}

func (d Departure) howToKeep(work []export.Work) string {
	p := d.Plan
	advice := "commit it on the branch " + p.Branch + ", and publish it:"
	var commands []string
	for _, slot := range p.Slots {
		if slot.Push != nil && slices.ContainsFunc(work, func(w export.Work) bool { return w.Slot == slot.Name && w.Kind != export.Submodule }) {
			commands = append(commands, pushCommand(p, slot))
		}
	}
	if commands == nil {
		advice, commands = "copy it out, and remove it in the sandbox:", []string{"gitshelf workspace exec " + p.Name + " -- sh"}
	}
	if d.From != gitshelf.SandboxReady {
		commands = slices.Insert(commands, 0, "gitshelf workspace resume "+p.Name)
	}
	return advice + "\n  " + strings.Join(commands, "\n  ")
}
