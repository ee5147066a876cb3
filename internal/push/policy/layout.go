package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

var (
	sections    = []string{"rules", "index", "memory", "demand"}
	rootFiles   = []string{"README.md", "AGENTS.md", "CLAUDE.md", "LICENSE", ".gitattributes", ".gitignore", manifest.Name}
	demandFiles = []string{"README.md", manifest.Name}
)

// One path over these would make every checkout fail, on Linux or on macOS.
const (
	maxNameBytes = 255
	maxPathBytes = 900
)

// InLayout reports whether a path is a section, lies in one, or is a root file.
func InLayout(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(sections, top) || slices.Contains(rootFiles, name)
}

type layoutRule int

const (
	fitsLayout layoutRule = iota
	outsideSections
	outsideDemandFolder
	reservedName
	amongPages
	overlongName
	notUTF8
)

func ruleBroken(change odb.Change) layoutRule {
	folder, name := path.Split(change.Path)
	switch isFolder := change.IsFolder(); {
	case len(name) > maxNameBytes || len(change.Path) > maxPathBytes:
		return overlongName
	case !utf8.ValidString(name):
		return notUTF8
	case fold(name) == fold(manifest.Name) && (isFolder || name != manifest.Name):
		return reservedName
	case !isFolder && !manifest.IsManifest(name) && strings.Contains(fold("/"+change.Path+"/"), fold("/"+manifest.PagesFolder+"/")):
		return amongPages
	case folder == "" && isFolder && !slices.Contains(sections, name),
		folder == "" && !isFolder && !slices.Contains(rootFiles, name):
		return outsideSections
	case folder == "demand/" && !isFolder && !slices.Contains(demandFiles, name):
		return outsideDemandFolder
	}
	return fitsLayout
}

// misfit is the new paths that break the first layout rule to be broken.
type misfit struct {
	rule  layoutRule
	paths offenders
}

func (m *misfit) with(change odb.Change) *misfit {
	rule := ruleBroken(change)
	if m == nil && rule != fitsLayout {
		m = &misfit{rule: rule}
	}
	if m != nil && m.rule == rule {
		m.paths.add(change.Path)
	}
	return m
}

func (j Judge) refuseLayout(l Landing, m *misfit) error {
	first := m.paths[0]
	refuse := func(format string, args ...any) refusal.Draft {
		return refusal.New(gitshelf.ErrRefused, "%s", fmt.Sprintf(format, args...)).Paths(m.paths...)
	}
	switch m.rule {
	case overlongName:
		return j.fix(refuse("a name may have %d bytes and a path %d, so that every system can check it out: %s", maxNameBytes, maxPathBytes, listPaths(m.paths)),
			"give it a shorter path", l.commands("Shorten a path", j.moveHome(first, "renamed"+shortExtension(first))...)...)
	case notUTF8:
		return j.fix(refuse("a name must be UTF-8, so that macOS can check it out: %s", listPaths(m.paths)),
			"give it another name", l.commands("Rename a file in UTF-8", rename(first, strings.ToValidUTF8(first, "_")))...)
	case amongPages:
		return j.fix(refuse("%s, in any letter case, is the folder in which the server generates a manifest's pages: %s", manifest.PagesFolder, listPaths(m.paths)),
			"move it elsewhere", l.commands("Move a file out of a reserved folder", j.moveHome(first, "moved"+shortExtension(first))...)...)
	case reservedName:
		return j.fix(refuse("%s, in any letter case, is the name of the file that the server generates: %s", manifest.Name, listPaths(m.paths)),
			"give it another name", l.commands("Rename a reserved name", rename(first, numbered(first)))...)
	}
	refused := refuse("a shelf holds only rules/, index/, memory/, demand/<id>/ and the root files %s; these fit nowhere: %s",
		strings.Join(rootFiles, ", "), listPaths(m.paths))
	if j.Importing {
		return refused.Fix("import the whole tree into a folder under one of those, with --into index/imported")
	}
	home := shell.Quote(j.home(m.rule) + "/")
	return j.fix(refused, "move them into one of those folders",
		l.commands("Move files into the layout", "mkdir -p "+home, "git mv -- "+quoteAll(m.paths)+" "+home)...)
}

// home picks a folder that the caller may write, for files that need one.
func (j Judge) home(rule layoutRule) string {
	folders := []string{"memory"}
	if demand := j.Caller.Actor.Demand; demand != "" {
		folders = append(folders, "demand/"+demand)
		if rule == outsideDemandFolder {
			slices.Reverse(folders)
		}
	}
	for _, allowed := range j.Caller.Paths {
		folders = append(folders, strings.TrimSuffix(allowed, "/"))
	}
	at := slices.IndexFunc(folders, func(folder string) bool { return j.Caller.MayWrite(folder + "/file") })
	return folders[max(at, 0)]
}

func (j Judge) moveHome(from, name string) []string {
	home := j.home(overlongName)
	return []string{"mkdir -p " + shell.Quote(home), rename(from, home+"/"+name)}
}

func shortExtension(name string) string {
	if extension := path.Ext(name); len(extension) <= 10 {
		return extension
	}
	return ""
}

// numbered turns notes.md into notes-2.md.
func numbered(name string) string {
	extension := path.Ext(name)
	return strings.TrimSuffix(name, extension) + "-2" + extension
}

func rename(from, to string) string { return "git mv -- " + quoteAll([]string{from, to}) }

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shell.Quote(word)
	}
	return strings.Join(quoted, " ")
}

// fold maps names that macOS or Windows take for one file to one string. This
// is Unicode's canonical caseless match.
func fold(name string) string {
	if asciiStart(name) == name {
		return strings.ToLower(name)
	}
	return norm.NFD.String(cases.Fold().String(norm.NFD.String(name)))
}

func asciiStart(name string) string {
	if end := strings.IndexFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }); end >= 0 {
		return name[:end]
	}
	return name
}

// checkCollisions compares each added name with the others in its folder.
func (j Judge) checkCollisions(l Landing, merged odb.ID, added map[string][]string) error {
	for _, folder := range slices.Sorted(maps.Keys(added)) {
		tree, err := j.Store.Find(merged, strings.TrimSuffix(folder, "/"))
		if err != nil {
			return err
		}
		listing, err := j.Store.Listing(tree.Hash)
		if err != nil {
			return err
		}
		newcomers := make(map[string]string, len(added[folder]))
		for _, name := range added[folder] {
			newcomers[fold(name)] = name
		}
		// For more than a few, one pass over all the names is quicker than a search for each.
		prefixes := []string{""}
		if len(newcomers) <= 8 {
			prefixes = slices.Sorted(maps.Keys(newcomers))
		}
		for _, prefix := range prefixes {
			for other := range listing.NamesLike(asciiStart(prefix)) {
				if name, ok := newcomers[fold(string(other))]; ok && name != string(other) {
					return j.refuseCollision(l, folder+name, folder+string(other))
				}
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
