package orgrules

import (
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/upkeep/purge"
	"github.com/gitshelf/gitshelf/manifest"
)

// Holders finds the other shelves that got, as their organisation's rules, some of the blobs that a
// purge erases. It looks at their histories, since a shelf may have opted out since, and another may
// be named by now.
//
// It looks only into shelves that the caller could purge. Whole is false if it left one out.
func (s *Service) Holders(
	ctx context.Context, call access.Call, purged journal.Project, summary gitshelf.Purge, blobs []odb.ID,
) (holders []gitshelf.PurgeHolder, whole bool, _ error) {
	isRule := func(path string) bool { return strings.HasPrefix(path, rule.Folder) }
	if purged.Kind != gitshelf.KindShelf || !summary.Truncated && !slices.ContainsFunc(summary.Paths, isRule) {
		return nil, true, nil
	}
	org := access.OrgOf(purged.Name)
	everNamed, err := s.Journal.OrgShelves(ctx)
	if err != nil || !slices.ContainsFunc(everNamed, func(row journal.OrgShelf) bool { return row.Org == org }) {
		return nil, err == nil, err
	}
	projects, err := s.Journal.Projects(ctx, journal.ProjectQuery{Org: org})
	if err != nil {
		return nil, false, err
	}
	whole = true
	for _, project := range projects {
		if project.Kind != gitshelf.KindShelf || project.UID == purged.UID {
			continue
		}
		if s.Access.Permit(ctx, call, auth.ManageProject, auth.Target{Name: project.Name, UID: project.UID}) != nil {
			whole = false
			continue
		}
		held, err := s.everInherited(ctx, project, blobs)
		if err != nil {
			return holders, false, err
		}
		for some := range slices.Chunk(held, purge.MaxNamed) {
			holders = append(holders, gitshelf.PurgeHolder{Project: project.Name, Blobs: some})
		}
	}
	return holders, whole, nil
}

// everInherited returns those of the blobs that the organisation's folder has had on a shelf's main.
// The same content elsewhere in the shelf, such as the README that all are born with, is its own.
func (s *Service) everInherited(ctx context.Context, project journal.Project, blobs []odb.ID) (held []string, _ error) {
	snapshot, err := s.Copies.Acquire(ctx, project)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	store, sought := snapshot.Store(), map[odb.ID]bool{}
	for _, id := range blobs {
		if store.IsStored(id) {
			sought[id] = true
		}
	}
	if len(sought) == 0 {
		return nil, nil
	}
	landing, err := store.Node(ctx, snapshot.Refs().Get(policy.MainRef))
	folder := rule.OrgFolder(access.OrgOf(project.Name))
	for newer := (odb.ID{}); err == nil && landing != nil && len(sought) > 0; landing = landing.FirstParent() {
		var entry odb.Entry
		if entry, err = store.Find(landing.Tree, folder); err != nil {
			break
		}
		err = store.Diff(newer, odb.Subtree(entry), func(change odb.Change) error {
			if id := change.New.Hash; sought[id] && !manifest.IsManifest(folder+"/"+change.Path) {
				held = append(held, id.String())
				delete(sought, id)
			}
			return ctx.Err()
		})
		newer = odb.Subtree(entry)
	}
	slices.Sort(held)
	return held, snapshot.Diagnose(err)
}
