package host

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
)

// findAndParkWork parks nothing for a departure that a slot will stop anyway.
func (e *Executor) findAndParkWork(ctx context.Context, f folder, d executor.Departure) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	s, err := e.site(f, r)
	if err != nil {
		return err
	}
	unpublished := d.CheckPublished(ctx, s.runHelper)
	if r.Plan.Project == "" || unpublished != nil && !d.Force {
		return unpublished
	}
	ref, err := d.Park(ctx, s.runHelper)
	if err != nil {
		err = s.notParked(err, d)
	} else if ref != "" || r.State != gitshelf.SandboxSuspended {
		_, err = f.update(func(r *record) { r.Parked = ref })
	}
	if err != nil && unpublished != nil {
		return fmt.Errorf("%s\n%s", executor.Message(unpublished), executor.Message(err))
	}
	return cmp.Or(err, unpublished)
}

// notParked blames the token when that is known to be at fault, as git's own words then say less.
func (s site) notParked(cause error, d executor.Departure) error {
	grant, name := s.record.Grant, s.box.Plan.Name
	why, fix := executor.Message(cause), "mend that and run this again"
	if grant.Trouble != "" {
		why = fmt.Sprintf("the unpushed work in %s cannot be parked: %s", s.view.Project, grant.Trouble)
	}
	if grant.Withdrawn {
		fix = "unless its demand is closed, get a new token and run this again:\n  gitshelf workspace resume " + name
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s: %s", name, why).
		Fix("%s\n%s\nafter copying what you need from %s", fix, d.OrForce(), shell.Quote(s.box.Mounts.Project))
}
