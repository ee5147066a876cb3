package merge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Unsettled is a merge that has conflicts.
type Unsettled struct {
	// Marked is the merged tree, with conflict markers that name the two commits.
	Marked odb.ID
	Stages map[string]Stages
}

// Stages are the files that meet at a conflicting path, renamed or not. A side
// that brings none has the zero entry.
type Stages struct{ Base, Ours, Theirs odb.Entry }

func (m Merger) withGit(ctx context.Context, ours, theirs odb.ID) (Result, error) {
	if _, err := m.Quarantine.Save(m.Store, ours, theirs); err != nil {
		return Result{}, err
	}
	output, err := m.Quarantine.Git(ctx, nil, "merge-tree", "--write-tree", "--no-messages", "-z", ours.String(), theirs.String())
	if exit, ok := errors.AsType[*git.ExitError](err); err != nil && (!ok || exit.Status != 1) {
		return Result{}, err
	}
	fields := strings.Split(strings.TrimRight(string(output), "\x00"), "\x00")
	if !plumbing.IsHash(fields[0]) || err != nil && len(fields) == 1 {
		return Result{}, fmt.Errorf("git merge-tree gave no tree or no paths: %w", err)
	}
	tree := plumbing.NewHash(fields[0])
	if err := m.Quarantine.Adopt(m.Store, tree); err != nil {
		return Result{}, err
	}
	stages, displaced, err := m.readStages(fields[1:], ours, theirs)
	if err == nil {
		tree, err = m.Store.EditTree(tree, displaced)
	}
	if err != nil || len(stages) == 0 {
		return Result{Tree: tree, ByGit: true}, err
	}
	return Result{Conflicts: slices.Sorted(maps.Keys(stages)), Unsettled: Unsettled{Marked: tree, Stages: stages}, ByGit: true}, nil
}

// readStages also returns the edits that remove what git displaced: it moves a
// file that is in a folder's way to PATH~COMMIT.
func (m Merger) readStages(lines []string, ours, theirs odb.ID) (_ map[string]Stages, displaced []odb.Edit, _ error) {
	all := map[string]Stages{}
	for _, line := range lines {
		var entry odb.Entry
		var id string
		var stage int
		header, written, _ := strings.Cut(line, "\t")
		if _, err := fmt.Sscanf(header, "%o %s %d", &entry.Mode, &id, &stage); err != nil || stage < 1 || stage > 3 {
			return nil, nil, fmt.Errorf("git merge-tree gave %q for a conflict", header)
		}
		entry.Hash = plumbing.NewHash(id)
		path := strings.TrimSuffix(strings.TrimSuffix(written, "~"+ours.String()), "~"+theirs.String())
		if removal := (odb.Edit{Path: written}); path != written && !slices.Contains(displaced, removal) {
			displaced = append(displaced, removal)
		}
		if m.Generated(path) {
			continue
		}
		// With two merge bases or a rename, git may have made the file itself.
		if entry.Mode.IsFile() {
			if err := m.Quarantine.Adopt(m.Store, entry.Hash); err != nil {
				return nil, nil, err
			}
		}
		stages := all[path]
		*[]*odb.Entry{&stages.Base, &stages.Ours, &stages.Theirs}[stage-1] = entry
		all[path] = stages
	}
	return all, displaced, nil
}
