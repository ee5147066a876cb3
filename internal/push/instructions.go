package push

import (
	"bytes"
	"context"
	"path"
	"slices"

	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// instructions tells which files agents may load as instructions: those that package rule knows by
// name, what main's pull in, and the other files of a skill that a push brings.
type instructions struct {
	store  *odb.Store
	pulled *pulled
	// skills are the folders that a diff has seen to have a SKILL.md.
	skills map[string]bool
}

func (p *Push) instructionsOn(ctx context.Context, main *odb.Node) (*instructions, error) {
	found, err := p.pulledAt(ctx, main)
	return &instructions{store: p.store, pulled: found, skills: map[string]bool{}}, err
}

// diff is changedFiles that also notes the skills of both trees.
func (in *instructions) diff(from, to odb.ID) ([]odb.Change, error) {
	return changedFiles(in.store, from, to, in.noteSkill)
}

// changedFiles returns the files that differ between two trees, except manifests. It passes the
// folders that differ to onFolder, unless that is nil.
func changedFiles(store *odb.Store, from, to odb.ID, onFolder func(odb.Change) error) (files []odb.Change, _ error) {
	err := store.Diff(from, to, func(change odb.Change) error {
		switch {
		case change.IsFolder() && onFolder != nil:
			return onFolder(change)
		case !change.IsFolder() && !manifest.IsManifest(change.Path):
			files = append(files, odb.Change{Path: change.Path, Old: unnamed(change.Old), New: unnamed(change.New)})
		}
		return nil
	})
	return files, err
}

// mayBeSkill is false where a stray SKILL.md would make all lessons wait, or a demand's plan.
func mayBeSkill(folder string) bool {
	parent := path.Dir(folder)
	return parent != "." && parent != "demand"
}

func (in *instructions) noteSkill(folder odb.Change) error {
	if !mayBeSkill(folder.Path) {
		return nil
	}
	for _, side := range []odb.Entry{folder.Old, folder.New} {
		listing, err := in.store.Listing(odb.Subtree(side))
		if err != nil {
			return err
		}
		for name := range listing.Names() {
			if bytes.EqualFold(name, []byte(rule.SkillFile)) {
				in.skills[folder.Path] = true
				return nil
			}
		}
	}
	return nil
}

func (in *instructions) has(name string) bool {
	return rule.Instructs(name) || in.pulled.has(name) || slices.ContainsFunc(foldersOf(name), func(folder string) bool { return in.skills[folder] })
}

// foldersOf lists the folders that a path lies in, innermost first.
func foldersOf(name string) (folders []string) {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}
