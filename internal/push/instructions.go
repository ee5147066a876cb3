package push

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

const (
	rememberedRuleFolders = 4096
	// maxLinkHops is as many links as macOS follows in one path.
	maxLinkHops = 32
)

// instructions tells which files agents may load as instructions: those that package rule knows by
// name, the other files of a skill, and those that a linked rule leads to.
type instructions struct {
	store *odb.Store
	// skills are the folders that were seen to have a SKILL.md.
	skills map[string]bool
	linked map[string]bool
}

// instructionsOn starts from main's tree, whose links count.
func (p *Push) instructionsOn(main odb.ID) (*instructions, error) {
	in := &instructions{store: p.store, skills: map[string]bool{}, linked: map[string]bool{}}
	root, err := p.store.Tree(main)
	if err != nil {
		return nil, err
	}
	var links []string
	for _, entry := range root {
		switch {
		case entry.Mode == filemode.Symlink && rule.Instructs(entry.Name):
			links = append(links, entry.Name)
		case entry.Mode == filemode.Dir && entry.Name+"/" == rule.Folder:
			within, err := p.linksInRules(entry.Hash)
			if err != nil {
				return nil, err
			}
			links = append(links, within...)
		}
	}
	for _, link := range links {
		if err := in.follow(main, link); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// linksInRules remembers its answers, so that an everyday push does not walk the rules.
func (p *Push) linksInRules(folder odb.ID) ([]string, error) {
	p.ruleLinksOnce.Do(func() { p.ruleLinks, _ = lru.New[odb.ID, []string](rememberedRuleFolders) }) // the size is positive
	links, known := p.ruleLinks.Get(folder)
	if known {
		return links, nil
	}
	err := p.store.Diff(odb.ID{}, folder, func(change odb.Change) error {
		if change.New.Mode == filemode.Symlink {
			links = append(links, rule.Folder+change.Path)
		}
		return nil
	})
	if err == nil {
		p.ruleLinks.Add(folder, links)
	}
	return links, err
}

// follow notes each path on the way from a link to its file, which need not exist.
func (in *instructions) follow(tree odb.ID, link string) error {
	at, rest := "", strings.Split(link, "/")
	for hops := 0; len(rest) > 0 && hops <= maxLinkHops; {
		next := path.Join(at, rest[0])
		rest, in.linked[next] = rest[1:], true
		entry, err := in.store.Find(tree, next)
		if err != nil {
			return err
		}
		if entry.Mode != filemode.Symlink {
			at = next
			continue
		}
		target, err := in.store.Blob(entry.Hash)
		if err != nil {
			return err
		}
		rest = append(strings.Split(string(target), "/"), rest...)
		hops++
	}
	return nil
}

// diff returns the files that differ between two trees, except manifests, and notes their skills.
func (in *instructions) diff(from, to odb.ID) (files []odb.Change, _ error) {
	err := in.store.Diff(from, to, func(change odb.Change) error {
		if change.IsFolder() {
			return in.noteSkill(change)
		}
		if !manifest.IsManifest(change.Path) {
			files = append(files, odb.Change{Path: change.Path, Old: unnamed(change.Old), New: unnamed(change.New)})
		}
		return nil
	})
	return files, err
}

func (in *instructions) noteSkill(folder odb.Change) error {
	// A stray SKILL.md must not make all lessons wait, nor a demand's plan.
	if parent := path.Dir(folder.Path); parent == "." || parent == "demand" {
		return nil
	}
	for _, side := range []odb.Entry{folder.Old, folder.New} {
		entries, err := in.store.Tree(odb.Subtree(side))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(entries, func(entry odb.Entry) bool { return strings.EqualFold(entry.Name, rule.SkillFile) }) {
			in.skills[folder.Path] = true
			break
		}
	}
	return nil
}

func (in *instructions) has(name string) bool {
	return rule.Instructs(name) || in.linked[name] || slices.ContainsFunc(foldersOf(name), func(folder string) bool { return in.skills[folder] })
}

// foldersOf lists the folders that a path lies in, innermost first.
func foldersOf(name string) (folders []string) {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}
