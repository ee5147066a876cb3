package policy

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// fold maps names that macOS or Windows take for one file to one string. This
// is Unicode's canonical caseless match.
func fold(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(name)
	}
	return norm.NFD.String(cases.Fold().String(norm.NFD.String(name)))
}

// checkCollisions compares each added name with the others in its folder.
func (j Judge) checkCollisions(l Landing, merged odb.ID, added map[string][]string) error {
	for _, folder := range slices.Sorted(maps.Keys(added)) {
		tree, err := j.Store.Find(merged, strings.TrimSuffix(folder, "/"))
		if err != nil {
			return err
		}
		entries, err := j.Store.Tree(tree.Hash)
		if err != nil {
			return err
		}
		newcomers := make(map[string]string, len(added[folder]))
		for _, name := range added[folder] {
			newcomers[fold(name)] = name
		}
		for _, entry := range entries {
			if name, ok := newcomers[fold(entry.Name)]; ok && name != entry.Name {
				return j.refuseCollision(l, folder+name, folder+entry.Name)
			}
		}
	}
	return nil
}

func (j Judge) refuseCollision(l Landing, newcomer, other string) error {
	// %+q spells out what is not ASCII, since the two may look alike.
	return j.fix(
		refusal.New(gitshelf.ErrRefused, "%+q differs from %+q only by letter case or Unicode form, so they are one file on some systems", newcomer, other).
			Paths(newcomer, other),
		"give it another name", l.commands("Rename a colliding path", rename(newcomer, numbered(newcomer)))...)
}
