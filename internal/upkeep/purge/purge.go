// Package purge makes a repository's history anew, without some content.
//
// Every commit is kept, reachable or not, since events and attention items name
// them by id. One keeps its id unless its tree or an ancestor changes. All else
// is left behind: the new packs hold only what commits, tags and refs reach.
//
// Nothing here changes the repository. The caller journals the result.
package purge

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push/quarantine"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/manifest"
)

// ErrOutdated means that later writes change what has to go. Start another Rewrite.
var ErrOutdated = errors.New("what is to be purged has changed")

// Config is what a Rewrite needs.
type Config struct {
	Project journal.Project
	// Request has passed Check.
	Request gitshelf.PurgeRequest
	Git     *git.Runner
	LFS     lfs.Store
	// Scratch makes an empty folder, which the Rewrite takes over.
	Scratch func() (string, error)
}

// Rewrite is one purge in the making. It can follow a repository that moves
// on, at a cost that follows the new objects. It is not safe for concurrent use.
type Rewrite struct {
	Config
	store      *odb.Store
	quarantine *quarantine.Quarantine
	snapshot   *repo.Snapshot

	inventory inventory
	search    search
	// erased are the blobs that go, and is nil until they are known.
	erased map[odb.ID]bool

	stripped map[place]odb.ID
	shelf    *shelf
	// renamed has the commits and tags that change.
	renamed map[odb.ID]odb.ID
	refs    []journal.RefChange
	// unsaved are made objects that no pack has yet.
	unsaved []odb.ID
	packed  packing
}

// New starts a rewrite of the repository, which the caller closes.
func New(config Config, snapshot *repo.Snapshot) *Rewrite {
	q := quarantine.New(config.Git, config.Scratch, snapshot.GitDir())
	r := &Rewrite{
		Config: config, store: snapshot.Store(), quarantine: q, inventory: newInventory(), search: newSearch(),
		stripped: map[place]odb.ID{}, renamed: map[odb.ID]odb.ID{},
	}
	if config.Project.Kind == gitshelf.KindShelf {
		r.shelf = newShelf(manifest.NewBuilder())
	}
	return r
}

// Close removes all that was made.
func (r *Rewrite) Close() { r.quarantine.Close() }

// CatchUp rewrites what the snapshot has that earlier ones lacked. The snapshot
// stays in use until the next call. After an error the Rewrite is of no use.
func (r *Rewrite) CatchUp(ctx context.Context, snapshot *repo.Snapshot) error {
	r.snapshot = snapshot
	r.store.Rebase(snapshot.Packs())
	commits, err := r.takeStock(ctx)
	if err != nil {
		return err
	}
	erased, err := r.findErased(ctx, commits)
	switch {
	case err != nil:
		return err
	case r.erased != nil && !maps.Equal(erased, r.erased):
		return ErrOutdated
	}
	r.erased = erased
	if err := r.rewriteLandings(ctx); err != nil {
		return err
	}
	for _, commit := range commits {
		if err := errors.Join(ctx.Err(), r.rewriteCommit(commit), r.saveIfMany()); err != nil {
			return err
		}
	}
	if err := r.moveRefs(ctx); err != nil {
		return err
	}
	return r.save()
}

// current returns the id that an object has after the purge, or the zero id.
func (r *Rewrite) current(id odb.ID) odb.ID {
	if renamed, ok := r.renamed[id]; ok || r.erased[id] {
		return renamed
	}
	return id
}

// Refs lists every ref, moved or not.
func (r *Rewrite) Refs() []journal.RefChange { return r.refs }

// RenamedCommits gives each commit that changes its new id.
func (r *Rewrite) RenamedCommits() map[odb.ID]odb.ID {
	commits := maps.Clone(r.renamed)
	for _, tag := range r.inventory.tags {
		delete(commits, tag)
	}
	return commits
}

// Record is what the journal must remember.
func (r *Rewrite) Record() journal.Purge {
	record := journal.Purge{Paths: r.Request.Paths, Rewritten: r.renamed, Blobs: slices.Collect(maps.Keys(r.erased))}
	if r.shelf != nil {
		record.Blobs = slices.AppendSeq(record.Blobs, maps.Keys(r.shelf.replaced))
	}
	plumbing.HashesSort(record.Blobs)
	for _, c := range r.search.going(r.Request.Copies) {
		record.LFS = append(record.LFS, c.OID)
	}
	return record
}

// MaxNamed is how many paths and blobs one purge takes.
const MaxNamed = 100

var contentID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Check returns the request in its plain form, or refuses it.
func Check(project gitshelf.Project, request gitshelf.PurgeRequest) (gitshelf.PurgeRequest, error) {
	request.Paths, request.Blobs = slices.Clone(request.Paths), slices.Clone(request.Blobs)
	switch named := len(request.Paths) + len(request.Blobs); {
	case named == 0 || named > MaxNamed:
		return request, refusal.Invalid("a purge takes from 1 to %d paths and blobs", MaxNamed).
			Fix("name a file or folder with --path, or a blob or LFS object with --blob")
	case !slices.Contains([]gitshelf.PurgeCopies{"", gitshelf.PurgeCopiesErase, gitshelf.PurgeCopiesKeep}, request.Copies):
		return request, refusal.Invalid("%.50q says nothing of copies", request.Copies).Fix("use erase or keep")
	}
	for i, path := range request.Paths {
		path = strings.TrimSuffix(strings.TrimPrefix(path, "./"), "/")
		switch request.Paths[i] = path; {
		case path == "." || !fs.ValidPath(path):
			return request, refusal.Invalid("%.300q is no path in a repository", path).
				Fix("write it from the top, such as memory/notes.md; for a name that is not UTF-8, give its versions with --blob")
		case project.Kind == gitshelf.KindShelf && manifest.IsManifest(path):
			return request, errGenerated
		}
	}
	for i, id := range request.Blobs {
		// Not repeated in the refusal, as it may be the secret itself.
		request.Blobs[i] = strings.ToLower(strings.TrimPrefix(id, "sha256:"))
		if !contentID.MatchString(request.Blobs[i]) {
			return request, refusal.Invalid("a blob is named by 40 hex digits, and an LFS object by 64").
				Fix("take the whole id from git rev-parse COMMIT:PATH, or from git lfs ls-files --all --long")
		}
	}
	return request, nil
}

var errGenerated = refusal.New(gitshelf.ErrRefused, "the server generates a shelf's manifests from its documents").
	Fix("purge the document that the manifest quotes, and its row goes too")

const maxListedPaths = 1000

// Summary is what people are told.
func (r *Rewrite) Summary() gitshelf.Purge {
	summary := gitshelf.Purge{Commits: len(r.RenamedCommits()), Refs: []gitshelf.RefMove{}}
	for _, change := range r.refs {
		if change.Old != change.New {
			summary.Refs = append(summary.Refs, gitshelf.RefMove{Ref: change.Name, Before: change.Old.String(), After: change.New.String()})
		}
	}
	r.search.summarize(&summary, r.Request.Copies)
	return summary
}

func (s *search) summarize(summary *gitshelf.Purge, choice gitshelf.PurgeCopies) {
	paths, copies := map[string]bool{}, map[string]bool{}
	for _, c := range s.contents {
		maps.Copy(paths, c.paths)
		if !c.goes(choice) {
			maps.Copy(copies, c.copies)
			continue
		}
		maps.Copy(paths, c.copies)
		summary.Versions++
		if c.inLFS {
			summary.LFSObjects++
		}
	}
	summary.Truncated = max(len(paths), len(copies)) > maxListedPaths
	summary.Paths = append([]string{}, slices.Sorted(maps.Keys(paths))[:min(len(paths), maxListedPaths)]...)
	summary.Copies = slices.Sorted(maps.Keys(copies))[:min(len(copies), maxListedPaths)]
}
