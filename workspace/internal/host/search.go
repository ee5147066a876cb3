package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// maxListedWork keeps a refusal readable.
const maxListedWork = 20

// search parks nothing for a departure that a slot will stop anyway.
func (e *Executor) search(ctx context.Context, f folder, d departure) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	s, err := e.site(f, r)
	if err != nil {
		return err
	}
	unpublished := s.checkPublished(ctx, d)
	if r.Plan.Project == "" || unpublished != nil && !d.force {
		return unpublished
	}
	ref, err := ask[string](ctx, s, sandbox.ParkCommand, nil, io.Discard)
	if err != nil {
		err = s.notParked(err, d)
	} else if ref != "" || r.State != gitshelf.SandboxSuspended {
		_, err = f.update(func(r *record) { r.Parked = ref })
	}
	if err != nil && unpublished != nil {
		return fmt.Errorf("%s\n%s", message(unpublished), message(err))
	}
	return cmp.Or(err, unpublished)
}

func (s site) checkPublished(ctx context.Context, d departure) error {
	name := s.box.Plan.Name
	if len(s.record.Slots) == 0 {
		return nil
	}
	work, err := ask[[]export.Work](ctx, s, sandbox.UnpublishedCommand, nil, io.Discard)
	if err != nil {
		return refusal.New(gitshelf.ErrConflict, "sandbox %s could not be searched for work: %s", name, message(err)).
			Fix("mend that and run this again, %s", d.orForce(name))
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
	return refusal.New(gitshelf.ErrConflict, "sandbox %s holds work that exists nowhere else:%s", name, &list).
		Fix("%s\n%s", s.howToKeep(work), d.orForce(name))
}

func (s site) howToKeep(work []export.Work) string {
	p := s.box.Plan
	var commands []string
	if s.record.State != gitshelf.SandboxReady {
		commands = append(commands, "gitshelf workspace resume "+p.Name)
	}
	advice, publishable := "copy it out, and remove it in the sandbox:", false
	for _, slot := range p.Slots {
		if slot.Push != nil && slices.ContainsFunc(work, func(w export.Work) bool { return w.Slot == slot.Name }) {
			advice, publishable = "commit it on the branch "+p.Branch+", and publish it:", true
			commands = append(commands, fmt.Sprintf("gitshelf workspace push %s --slot %s", p.Name, slot.Name))
		}
	}
	if !publishable {
		commands = append(commands, "gitshelf workspace exec "+p.Name+" -- sh")
	}
	return advice + "\n  " + strings.Join(commands, "\n  ")
}

func (s site) notParked(cause error, d departure) error {
	r, name := s.record, s.box.Plan.Name
	why, fix := cmp.Or(r.Grant.Trouble, message(cause)), "mend that and run this again,"
	switch refused, ok := errors.AsType[*gitshelf.Error](cause); {
	case r.Grant.Withdrawn:
		fix = fmt.Sprintf("unless its demand is closed, get a new token and run this again:\n  gitshelf workspace resume %s\nor copy the work out of %s,", name, s.box.Mounts.Project)
	case r.Grant.Trouble != "":
		fix = fmt.Sprintf("mend that and run this again, or copy the work out of %s,", s.box.Mounts.Project)
	case ok && refused.Fix != "":
		fix = refused.Fix
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s has work for the shelf that could not be parked: %s", name, why).
		Fix("%s\n%s", fix, d.orForce(name))
}
