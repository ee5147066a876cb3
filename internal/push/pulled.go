package push

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// An agent that loads an instruction also loads what that pulls in: the files that it imports with
// @path, what it leads to if it is a link, and the rest of its folder if it is a skill. Those are
// instructions too, wherever they are, and so is what they pull in.

const (
	// rememberedTips bounds a cache whose entries mostly share one value for each shelf.
	rememberedTips = 16384
	// maxLinkHops is as many links as macOS follows in one path.
	maxLinkHops = 32
	// maxImporterBytes is far more than fits in a model's context.
	maxImporterBytes = 8 << 20
)

// pulled is what the instructions of one tree pull in. Pushes share it, so it never changes once made.
type pulled struct {
	// named are the files that are instructions by their names.
	named map[string]bool
	// steps has each path on the way to what is pulled in, and folders those that are pulled in whole.
	// Both are in folded case, and need not exist.
	steps, folders map[string]bool
	// files are those that exist and are not named.
	files map[string]bool
}

func (p *pulled) has(name string) bool {
	if len(p.steps) == 0 {
		return false
	}
	name = rule.Fold(name)
	return p.steps[name] || p.folders["."] || slices.ContainsFunc(foldersOf(name), func(folder string) bool { return p.folders[folder] })
}

// pulledAt starts from the nearest landing that it remembers, so an everyday push reads only the
// folders that changed since.
func (p *Push) pulledAt(ctx context.Context, tip *odb.Node) (*pulled, error) {
	p.pulledOnce.Do(func() { p.pulledByTree, _ = lru.New[odb.ID, *pulled](rememberedTips) }) // the size is positive
	known, from := &pulled{}, odb.ID{}
	for landing := tip; landing != nil; landing = landing.FirstParent() {
		if remembered, ok := p.pulledByTree.Get(landing.Tree); ok {
			known, from = remembered, landing.Tree
			break
		}
	}
	found, err := known.after(ctx, p.store, from, tip.Tree)
	if err == nil {
		p.pulledByTree.Add(tip.Tree, found)
	}
	return found, err
}

// after is given the tree that p is of, and returns the same for another.
func (p *pulled) after(ctx context.Context, store *odb.Store, from, to odb.ID) (*pulled, error) {
	var changes []odb.Change
	err := store.Diff(from, to, func(change odb.Change) error {
		if !change.IsFolder() && !manifest.IsManifest(change.Path) && (rule.Instructs(change.Path) || p.has(change.Path)) {
			changes = append(changes, change)
		}
		return ctx.Err()
	})
	if err != nil || len(changes) == 0 {
		return p, err
	}
	next := &pulled{named: map[string]bool{}, steps: map[string]bool{}, folders: map[string]bool{}, files: map[string]bool{}}
	maps.Copy(next.named, p.named)
	for _, change := range changes {
		if change.Deleted() {
			delete(next.named, change.Path)
		} else if rule.Instructs(change.Path) {
			next.named[change.Path] = true
		}
	}
	walk := pullWalk{pulled: next, store: store, root: to, seen: map[pull]bool{}, listed: map[odb.ID]map[string]odb.Entry{}}
	return next, walk.run(ctx)
}

// pull is a path that an agent opens.
type pull struct {
	path string
	// whole takes in a folder's contents. An import does not, since it reads only a file.
	whole bool
}

// pullWalk fills in a pulled from its named files.
type pullWalk struct {
	*pulled
	store *odb.Store
	root  odb.ID
	todo  []pull
	seen  map[pull]bool
	// listed has the entries of the folders that were read, by their folded names.
	listed map[odb.ID]map[string]odb.Entry
}

func (w *pullWalk) add(next pull) {
	if !w.seen[next] {
		w.seen[next], w.todo = true, append(w.todo, next)
	}
}

func (w *pullWalk) run(ctx context.Context) error {
	for name := range w.named {
		w.add(pull{path: name, whole: true})
		if strings.EqualFold(path.Base(name), rule.SkillFile) && mayBeSkill(path.Dir(name)) {
			w.add(pull{path: path.Dir(name), whole: true})
		}
	}
	for ; len(w.todo) > 0 && ctx.Err() == nil; w.todo = w.todo[1:] {
		if err := w.open(w.todo[0]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *pullWalk) open(next pull) error {
	name, entry, err := w.resolve(next.path)
	if err != nil || manifest.IsManifest(name) {
		return err
	}
	if next.whole {
		w.folders[rule.Fold(name)] = true
		within, err := w.store.Tree(odb.Subtree(entry))
		if err != nil {
			return err
		}
		for _, child := range within {
			w.add(pull{path: path.Join(name, child.Name), whole: true})
		}
	}
	if !odb.IsRegular(entry) {
		return nil
	}
	if !w.named[name] {
		w.files[name] = true
	}
	if size, err := w.store.Size(entry.Hash); err != nil || size > maxImporterBytes {
		return err
	}
	file, _, err := linesAt(w.store, entry)
	// Through a link, an agent may start an import from the folder of either end.
	for _, importer := range slices.Compact([]string{next.path, name}) {
		for _, imported := range rule.Imports(importer, file.text) {
			w.add(pull{path: imported})
		}
	}
	return err
}

// resolve follows the links in a path, as a file system that ignores case would, and notes each step.
// The entry is zero if nothing is there.
func (w *pullWalk) resolve(name string) (_ string, entry odb.Entry, err error) {
	for range maxLinkHops {
		at, segments := ".", strings.Split(name, "/")
		entry = odb.Entry{Mode: filemode.Dir, Hash: w.root}
		for ; len(segments) > 0 && segments[0] != "." && entry.Mode != filemode.Symlink; segments = segments[1:] {
			if entry, err = w.child(entry, segments[0]); err != nil {
				return "", odb.Entry{}, err
			}
			at = path.Join(at, entry.Name)
			w.steps[rule.Fold(at)] = true
		}
		if entry.Mode != filemode.Symlink {
			return at, entry, nil
		}
		target, err := w.store.Blob(entry.Hash)
		if err != nil {
			return "", odb.Entry{}, err
		}
		// A shelf's links are relative, and have ".." only at their start.
		name = path.Join(path.Dir(at), string(target), path.Join(segments...))
	}
	return name, odb.Entry{}, nil
}

// child has only a name if the folder has no such entry.
func (w *pullWalk) child(folder odb.Entry, name string) (odb.Entry, error) {
	id := odb.Subtree(folder)
	if w.listed[id] == nil {
		entries, err := w.store.Tree(id)
		if err != nil {
			return odb.Entry{}, err
		}
		w.listed[id] = make(map[string]odb.Entry, len(entries))
		for _, entry := range entries {
			w.listed[id][rule.Fold(entry.Name)] = entry
		}
	}
	if entry, ok := w.listed[id][rule.Fold(name)]; ok {
		return entry, nil
	}
	return odb.Entry{Name: name}, nil
}
