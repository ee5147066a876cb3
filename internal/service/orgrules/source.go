package orgrules

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/manifest"
)

// maxBytes bounds the rules outside LFS, which are held in memory while they are handed out.
const maxBytes = 32 << 20

// sourceDeleted is the version of a source that is no longer there to read.
const sourceDeleted = "deleted"

// attributesHead keeps each shelf's own patterns off the folder. They could call
// for a conversion that nobody is allowed to make there.
const attributesHead = `# The server copies this folder from the organisation's shelf, and refuses changes to it.
* !filter !diff !merge !text !eol !ident !working-tree-encoding
`

// goal is what an organisation's shelves should have now.
type goal struct {
	journal.OrgShelf
	// source is the zero value if none is named, or if that one is gone.
	source journal.Project
	// version is "" if none is named.
	version string
}

func (g goal) isFrozen() bool { return g.version == sourceDeleted }

// versionFor is "" for a project that should have no copy.
func (g goal) versionFor(project journal.Project) string {
	if !g.GivesTo(project.Project) {
		return ""
	}
	return g.version
}

// isDue reports whether a project's cursor is not where it should be.
func (g goal) isDue(project journal.Project) bool {
	has := project.Inherited
	switch version := g.versionFor(project); version {
	case "":
		return has != journal.Inherited{}
	case sourceDeleted:
		// Deleting a project must not strip every agent of its rules, so a shelf keeps what it has.
		return has.Org != g.Org
	default:
		// The rules may have gone back to these after a refusal, whose item then has to close.
		return has.Org != g.Org || has.Version != version || has.Problem != "" && !strings.HasPrefix(has.Problem, version+" ")
	}
}

// knownVersion is the version of a source's rules as of one write to its repository.
type knownVersion struct {
	uid            string
	epoch, repoSeq int64
	rulesTree      odb.ID
	version        string
}

func (s *Service) currentGoal(ctx context.Context, org string) (goal, error) {
	row, err := s.Journal.OrgShelf(ctx, org)
	if err != nil {
		return goal{}, err
	}
	return s.goalOf(ctx, row)
}

// goalOf opens the source's repository only if that was written to since the last call.
func (s *Service) goalOf(ctx context.Context, row journal.OrgShelf) (goal, error) {
	g, err := s.locate(ctx, row)
	if err != nil || g.source.UID == "" {
		return g, err
	}
	known := s.versions.get(row.Org)
	if known.uid != g.source.UID || known.epoch != g.source.Epoch || known.repoSeq != g.source.RepoSeq {
		rules := edition{goal: g}
		err := s.open(ctx, &rules, known)
		return rules.goal, err
	}
	g.version = known.version
	return g, nil
}

// locate leaves the version of a live source to its caller.
func (s *Service) locate(ctx context.Context, row journal.OrgShelf) (goal, error) {
	if row.SourceUID == "" {
		return goal{OrgShelf: row}, nil
	}
	// Before the read, so that a write which the read misses wakes the worker.
	s.sources.set(row.SourceUID, true)
	source, err := s.Journal.Project(ctx, row.SourceUID)
	switch {
	case err != nil && !errors.Is(err, journal.ErrNotFound):
		return goal{}, err
	// One that was undeleted into another organisation has other admins now.
	case err != nil || !source.DeletedAt.IsZero() || access.OrgOf(source.Name) != row.Org:
		return goal{OrgShelf: row, version: sourceDeleted}, nil
	}
	return goal{OrgShelf: row, source: source}, nil
}

// edition is a goal with its files. It does not hold the source's copy, which a purge would wait for.
type edition struct {
	goal
	commit odb.ID
	files  []push.OrgFile
	// pointers has those of the files that are in LFS, by their paths.
	pointers map[string]lfspointer.Pointer
	// problem is a refusal that says why no shelf can have it, or nil.
	problem error
}

func (s *Service) read(ctx context.Context, row journal.OrgShelf) (rules edition, err error) {
	rules.goal, err = s.locate(ctx, row)
	if rules.isFrozen() {
		rules.problem = refusal.New(gitshelf.ErrNotFound, "the organisation's shelf, %s, was deleted", row.SourceName).
			Fix("have an admin of %s run gitshelf project undelete %s, or name another with gitshelf org shelf %[1]s %[1]s/NAME", row.Org, row.SourceName)
	}
	if err != nil || rules.source.UID == "" {
		return rules, err
	}
	return rules, s.open(ctx, &rules, knownVersion{})
}

// open sets the version, and reads the files unless they are the known ones.
func (s *Service) open(ctx context.Context, rules *edition, known knownVersion) error {
	snapshot, err := s.Copies.Acquire(ctx, rules.source)
	if err != nil {
		return repo.Explain(err)
	}
	defer snapshot.Release()
	store := snapshot.Store()
	rules.commit = snapshot.Refs().Get(policy.MainRef)
	root, _, err := store.Links(rules.commit)
	if err != nil {
		return snapshot.Diagnose(err)
	}
	folder, err := store.Find(root, strings.TrimSuffix(rule.Folder, "/"))
	tree := odb.Subtree(folder)
	if err == nil && known.version != "" && known.uid == rules.source.UID && known.rulesTree == tree {
		rules.version = known.version
	} else if err == nil {
		err = rules.readFiles(store, tree)
	}
	if err != nil {
		return snapshot.Diagnose(err)
	}
	s.versions.set(rules.Org, knownVersion{
		uid: rules.source.UID, epoch: rules.source.Epoch, repoSeq: snapshot.Seq(), rulesTree: tree, version: rules.version,
	})
	return nil
}

func (e *edition) readFiles(store *odb.Store, tree odb.ID) error {
	e.pointers = map[string]lfspointer.Pointer{}
	digest, room := sha256.New(), int64(maxBytes)
	err := store.Diff(odb.ID{}, tree, func(change odb.Change) error {
		if !change.New.Mode.IsFile() || !isHandedOut(e.Org, rule.Folder+change.Path, change.New.Hash) {
			return nil
		}
		fmt.Fprintf(digest, "%s %s %s\x00", change.New.Mode, change.New.Hash, change.Path)
		size, err := store.Size(change.New.Hash)
		room -= size
		if err != nil || room < 0 {
			return err
		}
		content, err := store.Blob(change.New.Hash)
		if pointer, ok := lfspointer.Parse(content); ok && odb.IsRegular(change.New) && string(pointer.Encode()) == string(content) {
			e.pointers[change.Path] = pointer
		}
		e.files = append(e.files, push.OrgFile{Path: change.Path, Mode: change.New.Mode, ID: change.New.Hash, Content: content})
		return err
	})
	e.version = hex.EncodeToString(digest.Sum(nil)[:20])
	if room < 0 {
		e.problem = refusal.New(gitshelf.ErrTooLarge, "%s has over %d MiB in rules/ outside Git LFS", e.source.Name, maxBytes>>20).
			Fix("move large files there to LFS, or out of rules/")
	}
	e.files = append(e.files, e.attributes())
	return err
}

// isHandedOut is false for what each shelf has already, or has made for it.
func isHandedOut(org, name string, id odb.ID) bool {
	return !manifest.IsManifest(name) && path.Base(name) != attributes.FileName && !policy.InOrgFolder(org, name) && !push.IsStarter(name, id)
}

// attributes sends just the pointers to LFS, whatever patterns either shelf has.
func (e *edition) attributes() push.OrgFile {
	text := attributesHead
	for _, file := range e.files {
		if _, inLFS := e.pointers[file.Path]; inLFS {
			text += attributes.TrackBelow(file.Path) + "\n"
		}
	}
	content := []byte(text)
	return push.OrgFile{Path: attributes.FileName, Mode: filemode.Regular, ID: plumbing.ComputeHash(plumbing.BlobObject, content), Content: content}
}

// name is the source's as people know it.
func (g goal) name() string { return cmp.Or(g.source.Name, g.SourceName) }
