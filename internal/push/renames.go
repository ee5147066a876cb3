package push

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// renames maps the old paths of files to their new ones.
type renames map[string]string

// after is where the file is that was at path.
func (r renames) after(path string) string {
	if to, renamed := r[path]; renamed {
		return to
	}
	return path
}

// before is where the file was that is at path.
func (r renames) before(path string) string {
	for from, to := range r {
		if to == path {
			return from
		}
	}
	return path
}

// renamesBetween finds renames as git's merge does, between two stored trees.
func (p *Push) renamesBetween(ctx context.Context, from, to odb.ID) (renames, error) {
	var added, deleted bool
	err := p.store.Diff(from, to, func(change odb.Change) error {
		if !change.IsFolder() && !manifest.IsManifest(change.Path) {
			added, deleted = added || change.Added(), deleted || change.Deleted()
		}
		return nil
	})
	if err != nil || !added || !deleted {
		return nil, err
	}
	output, err := p.quarantine.Git(ctx, nil,
		"diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", from.String(), to.String())
	if err != nil {
		return nil, fmt.Errorf("find renames: %w", err)
	}
	found := renames{}
	// Each record is a status, the old path and the new path.
	fields := strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
	for record := range slices.Chunk(fields, 3) {
		if !manifest.IsManifest(record[1]) && !manifest.IsManifest(record[2]) {
			found[record[1]] = record[2]
		}
	}
	return found, nil
}
