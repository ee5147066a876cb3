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
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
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
