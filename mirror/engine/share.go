package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
)

func (e *Engine) share() *workqueue.Share[key] {
	return &workqueue.Share[key]{Leases: e.Leases, Name: func(k key) string { return "mirror/" + k.projectUID + "/" + k.name }, Look: e.look}
}

// Recheck hears that another server has written to the projects that match.
func (e *Engine) Recheck(matches func(projectUID string) bool) {
	e.mirrors.Recheck(func(k key) bool { return matches(k.projectUID) })
}

func (e *Engine) look(ctx context.Context, k key) (workqueue.Standing, error) {
	m, err := e.Journal.Mirror(ctx, k.projectUID, k.name)
	if errors.Is(err, journal.ErrNotFound) {
		return workqueue.Standing{}, nil
	}
	if err != nil {
		return workqueue.Standing{}, err
	}
	project, err := e.Journal.Project(ctx, k.projectUID)
	if err != nil || !project.DeletedAt.IsZero() {
		return workqueue.Standing{}, err
	}
	var shared journal.SharedCredential
	if m.Credential != "" {
		if shared, err = e.Journal.SharedCredential(ctx, m.Org, m.Credential); err != nil && !errors.Is(err, journal.ErrNotFound) {
			return workqueue.Standing{}, err
		}
	}
	standing := workqueue.Standing{
		Due: isDue(m), Asked: m.Wanted,
		Settings: fmt.Sprintln(m.ID, m.URL, m.SecretID, m.KnownHosts, shared.SecretID, project.Epoch),
	}
	// As in dispatch, a push does not end the wait of a mirror that is failing.
	if m.Progress.Failure != nil {
		standing.Asked = m.Asked
	}
	return standing, nil
}
