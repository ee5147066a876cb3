package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// InOrgFolder reports whether a path is an organisation's folder or lies in it,
// also on a system that ignores letter case.
func InOrgFolder(org, path string) bool {
	name, inRules := strings.CutPrefix(path, rule.Folder)
	name, _, _ = strings.Cut(name, "/")
	return inRules && strings.HasPrefix(name, "@") && rule.Folder+fold(name) == rule.OrgFolder(org)
}

// OrgFolderChanges lists the files in an organisation's folder that differ between
// two trees, or are among the conflicts.
func (j Judge) OrgFolderChanges(org string, from, to odb.ID, conflicts []string) ([]string, error) {
	var changed offenders
	add := func(path string) {
		if InOrgFolder(org, path) && !manifest.IsManifest(path) {
			changed.add(path)
		}
	}
	for _, path := range conflicts {
		add(path)
	}
	// Only rules/ is compared, so that a push which leaves it alone pays for two lookups.
	var folders [2]odb.ID
	for i, root := range []odb.ID{from, to} {
		entry, err := j.Store.Find(root, strings.TrimSuffix(rule.Folder, "/"))
		if err != nil {
			return nil, err
		}
		folders[i] = odb.Subtree(entry)
	}
	err := j.Store.Diff(folders[0], folders[1], func(change odb.Change) error {
		if !change.IsFolder() {
			add(rule.Folder + change.Path)
		}
		return nil
	})
	return changed, err
}

// RefuseOrgFolder explains a push that changes files which only the server
// writes. Source is the shelf that they come from, or "" if they are about to go.
func (j Judge) RefuseOrgFolder(org, source string, l Landing, paths []string) error {
	folder := rule.OrgFolder(org) + "/"
	refused := refusal.New(gitshelf.ErrForbidden, "%s holds the organisation's rules, which only the server writes, and the push changes %s",
		folder, listPaths(paths)).Paths(paths...)
	if j.Importing {
		return refused.Fix("import into another folder, with --into index/imported; or first run gitshelf project update %s --org-rules off", j.Project.Name)
	}
	advice := "a rule for this project alone goes elsewhere in " + rule.Folder
	if source != "" {
		advice += fmt.Sprintf(", and one for all in %s of %s", rule.Folder, source)
	}
	advice += "; undo those changes"
	// Whole folders are restored, since the paths that a refusal names may not be all.
	folders := make([]string, len(paths))
	for i, path := range paths {
		folders[i] = strings.Join(strings.SplitN(path, "/", 3)[:2], "/")
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	restore := func(from odb.ID) string {
		return "git restore --source " + from.String() + " --staged --worktree -- " + pathspecs(folders)
	}
	const message = "Undo changes to the rules of the organisation"
	if base := l.Gained.base(); base != nil {
		// A pull could stop at a conflict in the folder, so that goes back to what the pusher started from.
		switch own, err := j.OrgFolderChanges(org, base.Tree, l.Gained.Tip.Tree, nil); {
		case err != nil:
			return err
		case len(own) > 0:
			return j.fix(refused, advice, restore(base.ID), "git commit -m '"+message+"'", pushTo(MainRef))
		}
	}
	// The merge carried an edit into the folder, across a rename.
	return j.fix(refused, advice, l.commands(message, restore(l.OldTip.ID))...)
}
