// Package sandboxes lets the API and the cockpit use the server's workspace.Manager.
//
// The manager acts with the server's own credentials and knows no caller, so all
// that keeps organisations apart is here:
//
//   - A sandbox is reached only through the project that it belongs to.
//   - An executor has one set of names. So a name that comes through the API gets
//     its project's suffix, and can never clash with another project's.
//   - Each change is an operation, which the project's journal records: see operation.go.
package sandboxes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/demands"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/workspace"
)

// Desk is safe for concurrent use.
type Desk struct {
	Access  *access.Checker
	Demands *demands.Service
	Writes  *write.Engine
	Leases  *lease.Keeper
	Log     *slog.Logger
	// Go runs work that outlives its request, or refuses because the server is stopping.
	Go func(work func(context.Context)) error
	// Manager is nil on a server that runs no sandboxes.
	Manager *workspace.Manager

	mu     sync.Mutex
	starts []*Start
	// underWay counts the operations of each organisation on this replica.
	underWay map[string]int
}

// open finds a project for a caller who may take the action on some of its sandboxes.
func (d *Desk) open(ctx context.Context, call access.Call, name string, action auth.Action) (journal.Project, error) {
	project, err := d.Access.Open(ctx, call, name, action)
	if err == nil && d.Manager == nil {
		err = refusal.New(gitshelf.ErrNotFound, "this server runs no sandboxes").
			Fix("have it started as gitshelf serve --workspaces gitshelf.yaml")
	}
	return project, err
}

// permit decides about the sandboxes of one definition.
func (d *Desk) permit(ctx context.Context, call access.Call, action auth.Action, project journal.Project, definition string) error {
	return d.Access.Permit(ctx, call, action, auth.Target{
		Name: project.Name, UID: project.UID,
		Workspace: &auth.Workspace{Name: definition, Services: d.Manager.Config().Workspaces[definition].Services},
	})
}

// suffixOf comes from the project's uid, which is random, so nobody can choose it.
func suffixOf(project journal.Project) string {
	sum := sha256.Sum256([]byte(project.UID))
	return "-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5]))
}

func wholeName(project journal.Project, name string) string {
	suffix := suffixOf(project)
	return strings.TrimSuffix(name, suffix) + suffix
}

// belongsTo tells a sandbox of the project from one of a deleted project of the same name.
func belongsTo(sandbox gitshelf.Sandbox, project journal.Project) bool {
	if sandbox.ProjectUID == "" {
		// Its record has no uid. A project that took the name later would be younger than the sandbox.
		return strings.EqualFold(sandbox.ProjectName, project.Name) &&
			(project.CreatedAt.Before(sandbox.CreatedAt) || strings.HasSuffix(sandbox.Name, suffixOf(project)))
	}
	return sandbox.ProjectUID == project.UID
}

func noSuchSandbox(project journal.Project, name string) error {
	return refusal.New(gitshelf.ErrNotFound, "%s has no sandbox named %.80q", project.Name, name).
		Fix("see the names with: GET %s", sandboxesPath(project))
}

// get returns the project's sandbox with exactly this name.
func (d *Desk) get(ctx context.Context, project journal.Project, name string) (gitshelf.Sandbox, error) {
	sandbox, err := d.Manager.Get(ctx, name)
	if errors.Is(err, gitshelf.ErrNotFound) || err == nil && !belongsTo(sandbox, project) {
		return gitshelf.Sandbox{}, noSuchSandbox(project, name)
	}
	return sandbox, err
}

// list returns the project's sandboxes, by name.
func (d *Desk) list(ctx context.Context, project journal.Project) ([]gitshelf.Sandbox, error) {
	all, err := d.Manager.List(ctx)
	slices.SortFunc(all, func(a, b gitshelf.Sandbox) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(all, func(sandbox gitshelf.Sandbox) bool { return !belongsTo(sandbox, project) }), err
}

// lookUp takes a name with or without the suffix. It never asks the executor about
// a name that may be another project's, since even an error would tell of that.
func (d *Desk) lookUp(ctx context.Context, project journal.Project, name string) (gitshelf.Sandbox, error) {
	whole := wholeName(project, name)
	if name == whole {
		return d.get(ctx, project, name)
	}
	own, err := d.list(ctx, project)
	own = slices.DeleteFunc(own, func(sandbox gitshelf.Sandbox) bool { return sandbox.Name != name && sandbox.Name != whole })
	switch {
	case err != nil:
		return gitshelf.Sandbox{}, err
	case len(own) == 0:
		return gitshelf.Sandbox{}, noSuchSandbox(project, name)
	case len(own) > 1:
		return gitshelf.Sandbox{}, refusal.New(gitshelf.ErrConflict, "%s has both %s, which an admin started, and %s", project.Name, name, whole).
			Fix("give the whole name, %s; an admin reaches the other with gitshelf workspace", whole)
	}
	return d.get(ctx, project, own[0].Name)
}

// find returns a sandbox of the project for a caller who may take the action on it.
func (d *Desk) find(ctx context.Context, call access.Call, action auth.Action, project journal.Project, name string) (gitshelf.Sandbox, error) {
	sandbox, err := d.lookUp(ctx, project, name)
	if err != nil {
		return gitshelf.Sandbox{}, explainTo(project, err)
	}
	if err := d.permit(ctx, call, action, project, sandbox.Workspace); err != nil {
		return gitshelf.Sandbox{}, err
	}
	return sandbox, nil
}

// Get returns a sandbox as it is now.
func (d *Desk) Get(ctx context.Context, call access.Call, projectName, name string) (gitshelf.Sandbox, error) {
	project, err := d.open(ctx, call, projectName, auth.SeeSandboxes)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	sandbox, err := d.find(ctx, call, auth.SeeSandboxes, project, name)
	return present(project, sandbox), err
}

// List returns a page of the project's sandboxes that the caller may see. demand may be empty.
func (d *Desk) List(ctx context.Context, call access.Call, projectName, demand string, page input.Page) ([]gitshelf.Sandbox, string, error) {
	project, err := d.open(ctx, call, projectName, auth.SeeSandboxes)
	if err != nil {
		return nil, "", err
	}
	return input.List(page, func(limit int) (found []gitshelf.Sandbox, _ error) {
		own, err := d.list(ctx, project)
		if err != nil {
			return nil, explainTo(project, err)
		}
		for _, sandbox := range own {
			if len(found) == limit || sandbox.Name <= page.After || !strings.EqualFold(sandbox.Demand, cmp.Or(demand, sandbox.Demand)) {
				continue
			}
			if err := d.permit(ctx, call, auth.SeeSandboxes, project, sandbox.Workspace); err == nil {
				found = append(found, sandbox)
			} else if !errors.Is(err, gitshelf.ErrForbidden) {
				return nil, err
			}
		}
		return found, nil
	}, func(sandbox gitshelf.Sandbox) (gitshelf.Sandbox, string) {
		return present(project, sandbox), sandbox.Name
	})
}
