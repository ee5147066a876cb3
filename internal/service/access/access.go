// Package access is the first step of every operation: it finds what a request
// names, and asks package auth whether the caller may use it.
package access

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Call is who asks.
type Call struct {
	auth.Caller
	IdempotencyKey string
	// Began is when the request arrived. It is zero for a long-lived session,
	// whose caller must be checked again.
	Began time.Time
}

// Checker opens projects and organisations for those who may use them.
type Checker struct {
	Journal   journal.Projects
	Authority *auth.Authority
	Copies    *repo.Manager
}

// rowLife is how long a request may reuse the project's row that was read to
// check its token. A request whose body was slow to arrive reads the row again.
const rowLife = 10 * time.Millisecond

// Permit refuses a caller who may not take the action on the target.
func (c *Checker) Permit(ctx context.Context, call Call, action auth.Action, target auth.Target) error {
	return c.Authority.Permit(ctx, call.Caller, action, target)
}

// StillPermitted refuses a caller who has lost the credential or the
// membership that an operation began with.
func (c *Checker) StillPermitted(ctx context.Context, call Call, action auth.Action, project journal.Project) error {
	if err := c.Authority.Recheck(ctx, call.Caller); err != nil {
		return err
	}
	return c.Permit(ctx, call, action, auth.Target{Name: project.Name, UID: project.UID})
}

// Open finds a live project for a caller who may take the action on it.
func (c *Checker) Open(ctx context.Context, call Call, name string, action auth.Action) (journal.Project, error) {
	name = strings.ToLower(name)
	project, err := journal.Project{}, journal.ErrNotFound
	invalid := input.CheckProjectName(name)
	if invalid == nil && call.ProjectRow.Name == name && time.Since(call.Began) < rowLife {
		project, err = call.ProjectRow, nil
	} else if invalid == nil {
		project, err = c.Journal.LiveProject(ctx, name)
	}
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return project, err
	}
	// Before saying that it is missing, which not every caller may learn.
	if denied := c.Permit(ctx, call, action, auth.Target{Name: name, UID: project.UID}); denied != nil {
		return journal.Project{}, denied
	}
	switch {
	case invalid != nil:
		return project, refusal.New(gitshelf.ErrNotFound, "there is no project %.150q", name).Fix("name it as org/name; gitshelf project list shows them")
	case err != nil:
		return project, ErrNoProject(name)
	}
	return project, nil
}

// ErrNoProject says that no live project has the name.
func ErrNoProject(name string) error {
	return refusal.New(gitshelf.ErrNotFound, "there is no project %s", name).
		Fix("check the name with gitshelf project list, or make it: gitshelf project create %s", name)
}

// Authorize refuses a caller who may not take the action on the project, so
// that a transport need not read a request that it will refuse.
func (c *Checker) Authorize(ctx context.Context, call Call, name string, action auth.Action) error {
	_, err := c.Open(ctx, call, name, action)
	return err
}

// OpenRepository returns the project's repository, with every acknowledged write in it.
func (c *Checker) OpenRepository(ctx context.Context, call Call, name string, action auth.Action) (journal.Project, *repo.Snapshot, error) {
	project, err := c.Open(ctx, call, name, action)
	if err != nil {
		return project, nil, err
	}
	snapshot, err := c.Copies.Acquire(ctx, project)
	return project, snapshot, repo.Explain(err)
}

// OpenForPerson opens a project for a write that an agent may not decide.
func (c *Checker) OpenForPerson(ctx context.Context, call Call, name, deed string) (journal.Project, error) {
	project, err := c.Open(ctx, call, name, auth.WriteProject)
	if err == nil && call.IsDemand() {
		err = refusal.New(gitshelf.ErrForbidden, "a demand token cannot %s", deed).
			Fix("leave it to a person who may write to the project; ask for one with: gitshelf-sandbox note MESSAGE")
	}
	return project, err
}

// Scope names an organisation, or with Project one of its projects.
type Scope struct{ Org, Project string }

// Managed is a scope that a caller may manage.
type Managed struct {
	Key     journal.Scope
	Action  auth.Action
	Target  auth.Target
	Project journal.Project
}

// ID tells a project from an earlier one of its name.
func (o Managed) ID() string { return cmp.Or(o.Key.ProjectUID, o.Key.Org) }

// OpenScope finds a scope for a caller who may manage it.
func (c *Checker) OpenScope(ctx context.Context, call Call, scope Scope) (Managed, error) {
	if scope.Project == "" {
		org := strings.ToLower(scope.Org)
		opened := Managed{Key: journal.Scope{Org: org}, Action: auth.ManageOrg, Target: auth.Target{Name: org}}
		if err := input.CheckOrgName(org); err != nil {
			return opened, err
		}
		return opened, c.Permit(ctx, call, opened.Action, opened.Target)
	}
	project, err := c.Open(ctx, call, scope.Org+"/"+scope.Project, auth.ManageProject)
	return Managed{
		Key: journal.Scope{ProjectUID: project.UID}, Project: project,
		Action: auth.ManageProject, Target: auth.Target{Name: project.Name, UID: project.UID},
	}, err
}

// OrgOf returns the organisation in a project's name.
func OrgOf(name string) string {
	org, _, _ := strings.Cut(name, "/")
	return org
}

// Expiry is when a new token ends. The default is cut to what the caller may
// mint, but a ttl that was asked for is kept or refused.
func (call Call) Expiry(now time.Time, asked, fallback time.Duration) (time.Time, error) {
	expiresAt := now.Add(cmp.Or(asked, fallback))
	err := call.CheckOutlives(expiresAt)
	if err != nil && asked == 0 {
		return call.MintsUntil(), nil
	}
	return expiresAt, err
}

// CheckOutlives refuses a new token that would outlast the caller's own.
func (call Call) CheckOutlives(expiresAt time.Time) error {
	if until := call.MintsUntil(); !until.IsZero() && expiresAt.After(until) {
		return refusal.New(gitshelf.ErrForbidden, "a token cannot mint one that outlives it, and this one expires at %s", until.Format(time.RFC3339)).
			Fix("leave the ttl out or give a shorter one; for a longer one, sign in through the identity provider or ask an admin")
	}
	return nil
}
