package push

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/push/merge"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// inheritor is the token of the server when it lands an organisation's rules. No
// credential has that id, so it owns no conflict that its landing could settle.
const inheritor = "org-rules"

// OrgFile is one of an organisation's rules.
type OrgFile struct {
	// Path is relative to the organisation's folder.
	Path    string
	Mode    filemode.FileMode
	ID      odb.ID
	Content []byte
}

// Inheritance is a change to the organisation's folder in one shelf.
type Inheritance struct {
	// Held is the organisation whose folder the server has written so far, or "".
	Held string
	// Org is the one whose folder is to have just these files, or "".
	Org     string
	Files   []OrgFile
	Message string
}

// Displaced is a file or folder of the shelf's own that made room for the organisation's.
type Displaced struct{ From, To string }

// IsStarter reports whether a file is one that every shelf is born with, unchanged.
func IsStarter(name string, id odb.ID) bool { return isUntouchedStarter(name, id) }

// Inherit prepares the push of the commit that makes the change, unless nothing
// would change. That push meets the same checks as any other.
func (p *Push) Inherit(ctx context.Context, snapshot *repo.Snapshot, change Inheritance, now time.Time) ([]Displaced, error) {
	p.judge.NoCheckout = true
	p.judge.Caller = auth.Caller{Identity: gitshelf.Identity{
		Actor: gitshelf.Actor{Token: inheritor}, Access: gitshelf.AccessWrite, Paths: []string{rule.Folder},
	}}
	tip := snapshot.Refs().Get(policy.MainRef)
	before, _, err := p.store.Links(tip)
	if err != nil {
		return nil, err
	}
	after, displaced, err := p.inheritedTree(before, change)
	if err != nil {
		return nil, err
	}
	if same, err := p.sameButManifests(before, after); same || err != nil {
		return nil, err
	}
	commit, err := p.putOwnCommit(change.Message, now, after, tip)
	if err != nil {
		return nil, err
	}
	return displaced, p.prepareMade(ctx, snapshot, Command{Ref: policy.MainRef, New: commit})
}

func (p *Push) inheritedTree(root odb.ID, change Inheritance) (_ odb.ID, displaced []Displaced, _ error) {
	rulesName := strings.TrimSuffix(rule.Folder, "/")
	rules, err := p.store.Find(root, rulesName)
	if err != nil {
		return root, nil, err
	}
	old, err := p.store.Tree(odb.Subtree(rules))
	if err != nil {
		return root, nil, err
	}
	given, err := p.folderOf(change.Files)
	if err != nil {
		return root, nil, err
	}
	entries := map[string]odb.Entry{}
	for _, entry := range old {
		if change.Held == "" || rule.Folder+entry.Name != rule.OrgFolder(change.Held) {
			entries[entry.Name] = entry
		}
	}
	if change.Org != "" {
		if displaced, err = p.makeRoom(entries, change.Org, given); err != nil {
			return root, nil, err
		}
	}
	if len(change.Files) > 0 {
		name := path.Base(rule.OrgFolder(change.Org))
		entries[name] = odb.Entry{Name: name, Mode: filemode.Dir, Hash: given}
	}
	top, err := p.store.Tree(root)
	top = slices.DeleteFunc(slices.Clone(top), func(entry odb.Entry) bool { return entry.Name == rulesName })
	if len(entries) > 0 {
		top = append(top, odb.Entry{Name: rulesName, Mode: filemode.Dir, Hash: p.store.PutTree(slices.Collect(maps.Values(entries)))})
	}
	return p.store.PutTree(top), displaced, err
}

func (p *Push) folderOf(files []OrgFile) (odb.ID, error) {
	edits := make([]odb.Edit, len(files))
	for i, file := range files {
		if !p.store.Has(file.ID) {
			p.store.Put(plumbing.BlobObject, file.Content)
		}
		edits[i] = odb.Edit{Path: file.Path, Mode: file.Mode, ID: file.ID}
	}
	return p.store.EditTree(plumbing.ZeroHash, edits)
}

// makeRoom renames what the shelf itself has under the name of the organisation's
// folder, so that those rules go on applying. A copy of the given folder just goes.
func (p *Push) makeRoom(entries map[string]odb.Entry, org string, given odb.ID) (displaced []Displaced, _ error) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if !policy.InOrgFolder(org, rule.Folder+name) {
			continue
		}
		own := entries[name]
		delete(entries, name)
		if own.Mode == filemode.Dir {
			if same, err := p.sameButManifests(own.Hash, given); err != nil {
				return nil, err
			} else if same {
				continue
			}
		}
		own.Name = freeName(slices.Collect(maps.Keys(entries)), org+"-own")
		entries[own.Name] = own
		displaced = append(displaced, Displaced{From: rule.Folder + name, To: rule.Folder + own.Name})
	}
	return displaced, nil
}

func freeName(taken []string, wanted string) string {
	name := wanted
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

func (p *Push) sameButManifests(a, b odb.ID) (bool, error) {
	same := true
	err := p.store.Diff(a, b, func(change odb.Change) error {
		same = same && (change.IsFolder() || manifest.IsManifest(change.Path))
		return nil
	})
	return same, err
}

// checkOrgFolder refuses a landing that changes the organisation's folder. It must see
// the plain merge, before any of that is kept for a person who could never land it. The
// folder is the server's from the moment that a shelf is named until its files have gone.
func (s *decision) checkOrgFolder(ctx context.Context, l policy.Landing, merged merge.Result) error {
	if s.judge.Caller.Actor.Token == inheritor {
		return nil
	}
	project, tree := s.draft.Project, merged.Tree
	if len(merged.Conflicts) > 0 {
		tree = cmp.Or(merged.Marked, l.OldTip.Tree)
	}
	own, _, _ := strings.Cut(project.Name, "/")
	// The two differ only just after a project was undeleted into another organisation.
	for _, org := range slices.Compact([]string{own, cmp.Or(project.Inherited.Org, own)}) {
		paths, err := s.judge.OrgFolderChanges(org, l.OldTip.Tree, tree, merged.Conflicts)
		if err != nil {
			return err
		}
		if len(paths) == 0 {
			continue
		}
		named, err := s.Journal.OrgShelf(ctx, org)
		switch {
		case err != nil:
			return err
		case org == own && named.GivesTo(project.Project):
			return s.judge.RefuseOrgFolder(org, named.SourceName, l, paths)
		case org == project.Inherited.Org:
			return s.judge.RefuseOrgFolder(org, "", l, paths)
		}
	}
	return nil
}
