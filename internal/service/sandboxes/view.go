package sandboxes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/workspace"
)

// statusTimeout keeps an executor that does not answer from hanging a page.
const statusTimeout = 20 * time.Second

// View is what one person may see.
type View struct {
	Sandboxes []gitshelf.Sandbox
	Nodes     []Node
	// Failure says why the executor told nothing.
	Failure *gitshelf.Error
}

// Node is a machine with its caches. Its name is empty unless it is a cluster's.
type Node struct {
	Name   string
	Caches []Cache
}

// Cache is one node's copy of a repository.
type Cache struct {
	gitshelf.CachedCopy
	Identity  string
	Bound     bool
	Sandboxes []string
}

// MayStart refuses a person who may not start sandboxes.
func MayStart(call access.Call) error {
	return auth.Authorize(call.Caller, auth.RunSandboxes, auth.Target{})
}

// View shows an admin everything. Others see the sandboxes of their projects,
// and the caches that those mount.
func (d *Desk) View(ctx context.Context, call access.Call) (view View, _ error) {
	admin := MayStart(call) == nil
	asking, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := d.Manager.Status(asking)
	if err != nil {
		view.Failure = &gitshelf.Error{Message: "the executor does not answer", Fix: "ask an admin of the server, who sees the cause on this page"}
		if admin {
			view.Failure = explain(err)
		}
		return view, ctx.Err()
	}
	if !admin {
		if status, err = d.narrow(ctx, call, status); err != nil {
			return view, err
		}
	}
	view.Sandboxes, view.Nodes = status.Sandboxes, byNode(status)
	slices.SortStableFunc(view.Sandboxes, func(a, b gitshelf.Sandbox) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return view, nil
}

func (d *Desk) narrow(ctx context.Context, call access.Call, all workspace.Status) (own workspace.Status, _ error) {
	// readable has the project that has a name today, or the zero one if the caller may not read it.
	readable, visible := map[string]journal.Project{}, map[string]bool{}
	for _, sandbox := range all.Sandboxes {
		if sandbox.ProjectName == "" {
			continue
		}
		if _, asked := readable[sandbox.ProjectName]; !asked {
			project, err := d.Access.Open(ctx, call, sandbox.ProjectName, auth.SeeSandboxes)
			if err != nil && !errors.Is(err, gitshelf.ErrForbidden) && !errors.Is(err, gitshelf.ErrNotFound) {
				return own, err
			}
			readable[sandbox.ProjectName] = project
		}
		if project := readable[sandbox.ProjectName]; project.UID != "" && belongsTo(sandbox, project) {
			own.Sandboxes, visible[sandbox.Name] = append(own.Sandboxes, sandbox), true
		}
	}
	for _, repository := range all.Repositories {
		repository.Sandboxes = slices.DeleteFunc(repository.Sandboxes, func(name string) bool { return !visible[name] })
		if len(repository.Sandboxes) > 0 {
			own.Repositories = append(own.Repositories, repository)
		}
	}
	return own, nil
}

func byNode(status workspace.Status) (nodes []Node) {
	nodeOf := map[string]string{}
	for _, sandbox := range status.Sandboxes {
		nodeOf[sandbox.Name] = sandbox.Node
	}
	var caches []Cache
	for _, r := range status.Repositories {
		copies := r.Nodes
		if len(copies) == 0 {
			copies = []gitshelf.CachedCopy{{Probed: !r.ProbedAt.IsZero(), Present: r.Present, FetchedAt: r.FetchedAt, Error: r.Error}}
		}
		for _, held := range copies {
			here := slices.DeleteFunc(slices.Clone(r.Sandboxes), func(name string) bool { return nodeOf[name] != held.Node })
			caches = append(caches, Cache{CachedCopy: held, Identity: r.Identity, Bound: r.Bound, Sandboxes: here})
		}
	}
	slices.SortFunc(caches, func(a, b Cache) int {
		return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.Identity, b.Identity))
	})
	for _, cache := range caches {
		if len(nodes) == 0 || nodes[len(nodes)-1].Name != cache.Node {
			nodes = append(nodes, Node{Name: cache.Node})
		}
		last := &nodes[len(nodes)-1]
		last.Caches = append(last.Caches, cache)
	}
	return nodes
}

// State is one word for how the copy stands.
func (c Cache) State() string { return wire.CopyState(c.CachedCopy) }

// explain is for admins, who see all that the command line would print.
func explain(err error) *gitshelf.Error {
	failure := &gitshelf.Error{Code: gitshelf.ErrUnavailable}
	if public, ok := refusal.Public(err); ok {
		failure.Code = public.Code
	}
	failure.Message, failure.Fix = refusal.Split(err.Error())
	return failure
}
