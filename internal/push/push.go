// Package push is the one write path to a repository, whatever the transport.
//
// [Receiver.Receive] does what needs no lock: it takes the objects into quarantine
// and checks them. [Push.Decide] then judges each ref against the present state,
// merges, and fills in a draft for the journal. A draft that loses its race is
// decided again. Nothing here writes to the journal or to a bare copy.
package push

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/push/quarantine"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/purged"
	"github.com/gitshelf/gitshelf/internal/store/quota"
	"github.com/gitshelf/gitshelf/manifest"
)

// Receiver holds what all pushes share.
type Receiver struct {
	Journal interface {
		journal.Events
		journal.Demands
		journal.AttentionItems
		journal.Repositories
		journal.Purges
		journal.Origins
		journal.OrgShelves
	}
	Quota         quota.Meter
	Copies        *repo.Manager
	LFS           lfs.Store
	Git           *git.Runner
	Limits        limits.Limits
	ConflictGrace time.Duration
	// Merges counts them, by whether they needed git.
	Merges *prometheus.CounterVec
	Pasts  purged.Cache

	manifests atomic.Pointer[manifest.Builder]
	// pulledByTree has what the instructions of recent tips of main pull in.
	pulledByTree *lru.Cache[odb.ID, *pulled]
	pulledOnce   sync.Once
}

// ForgetManifests starts with a new builder, since one remembers titles that a
// purge may have erased. It is also called before the first push.
func (r *Receiver) ForgetManifests() { r.manifests.Store(manifest.NewBuilder()) }

// Command asks to move a ref. A zero Old creates it, and a zero New deletes it.
type Command struct {
	Ref      string
	Old, New odb.ID
}

// Request is a push without its objects.
type Request struct {
	Commands []Command
	Atomic   bool
	Options  []string
	// Shallow says that the client's history is cut off.
	Shallow bool
}

// IsImport reports whether the push asks to land unrelated history.
func (r Request) IsImport() bool { return slices.Contains(r.Options, wire.ImportOption) }

// Result is the answer to one command.
type Result struct {
	Ref string
	// Refusal is nil when the command was accepted.
	Refusal error
	// Base is, for a landing, the commit from which the client should show the
	// push to have started.
	Base odb.ID
	// Notes are for the pusher to read.
	Notes []string
}

// Push is one push in progress. It is not safe for concurrent use.
type Push struct {
	*Receiver
	request    Request
	declared   declaration
	judge      policy.Judge
	store      *odb.Store
	quarantine *quarantine.Quarantine

	// Received is the pack that the client sent, or nil.
	Received *odb.Pack
	// thinned is a Received that git has checked, as deltas against stored objects. It may be nil.
	thinned *odb.Pack
	// uploads are in the blob store, and no write names them yet.
	uploads []journal.Pack
	// fresh holds the pushed commits that no ref reached when the push arrived.
	fresh map[odb.ID]bool
	// supplied are the files that a person wrote to resolve a conflict, which need no review.
	supplied []string
	// tentative says that it is being decided on a state that git cannot see.
	tentative bool
}

// Receive starts a git client's push, which the caller closes. The pack may be nil.
func (r *Receiver) Receive(
	ctx context.Context, snapshot *repo.Snapshot, caller auth.Caller, project journal.Project, request Request, pack io.Reader,
) (*Push, error) {
	p, err := r.Begin(ctx, snapshot, caller, project)
	if err != nil {
		return nil, err
	}
	if err = p.prepare(ctx, snapshot, request, pack); err == nil {
		err = p.readyForJournal(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Begin starts a push whose commit the server is to make. The caller closes it.
func (r *Receiver) Begin(ctx context.Context, snapshot *repo.Snapshot, caller auth.Caller, project journal.Project) (*Push, error) {
	past, err := r.Pasts.Of(ctx, r.Journal, project)
	if err != nil {
		return nil, err
	}
	q := quarantine.New(r.Git, r.Copies.Scratch, snapshot.GitDir())
	// A shallow clone from before a purge builds on commits that are gone.
	q.KeepIncomplete = !past.IsEmpty()
	store := snapshot.Store()
	judge := policy.Judge{
		Store: store, Limits: r.Limits, Caller: caller, Project: project.Project, Past: past,
		Attributes: attributes.NewReader(store), LFS: lfs.NewInventory(r.LFS, project.UID),
	}
	return &Push{Receiver: r, judge: judge, store: store, quarantine: q}, nil
}

// Close removes the quarantine, and the uploads that were not kept.
func (p *Push) Close() {
	for _, pack := range p.uploads {
		p.Copies.DeleteBlobs(pack.BlobKey)
	}
	p.quarantine.Close()
}

// IsSmallLanding reports whether a prepared push brings a few commits to a shelf's main, and does no more.
func (p *Push) IsSmallLanding() bool {
	commands := p.request.Commands
	return p.judge.Project.Kind == gitshelf.KindShelf && len(commands) == 1 && commands[0].Ref == policy.MainRef &&
		!p.judge.Importing && p.Received != nil && p.Received.InMemory()
}

// readyForJournal thins or uploads the received pack now, since under the project's
// lock either would hold up every other push.
func (p *Push) readyForJournal(ctx context.Context) (err error) {
	if p.Received == nil {
		return nil
	}
	if err := p.thin(ctx); err != nil || p.thinned != nil || p.Received.Size <= journal.MaxInlinePack {
		return err
	}
	if err := p.Quota.Admit(ctx, p.judge.Project, p.Received.Size); err != nil {
		return err
	}
	_, err = p.forJournal(ctx, p.Received)
	return err
}

// Only a pack between these sizes is worth the try to store it as deltas.
const minThinned, maxThinned = 8 << 10, 16 << 20

// thin is for a pack that git has completed with whole trees. Only a shelf has wide folders that each push changes.
func (p *Push) thin(ctx context.Context) error {
	pack := p.Received
	if p.judge.Project.Kind != gitshelf.KindShelf || pack.InMemory() || pack.Size < minThinned || pack.Size > maxThinned {
		return nil
	}
	defer p.store.LimitLargeReads(ctx)()
	thin, err := p.store.Thin(ctx, pack, int(min(pack.Size*3/4, journal.MaxInlinePack)))
	switch {
	case errors.Is(err, odb.ErrNotThin) || errors.Is(err, odb.ErrUnreadable):
		return nil
	case err == nil && !thin.IsEmpty():
		p.thinned = thin.Open()
	}
	return err
}

// forJournal returns the received pack, or the one that the server made, as a journal row
// holds it. It uploads a large one once. That is never thin, since a checkpoint may come to name it.
func (p *Push) forJournal(ctx context.Context, pack *odb.Pack) (journal.Pack, error) {
	if pack == p.Received && p.thinned != nil {
		pack = p.thinned
	}
	if pack.Size <= journal.MaxInlinePack {
		data := make([]byte, pack.Size)
		_, err := io.ReadFull(pack.Content(), data)
		return journal.Pack{Checksum: pack.Checksum, Size: pack.Size, Data: data}, err
	}
	if at := slices.IndexFunc(p.uploads, func(stored journal.Pack) bool { return stored.Checksum == pack.Checksum }); at >= 0 {
		return p.uploads[at], nil
	}
	uploaded, err := p.Copies.Upload(ctx, p.judge.Project.UID, pack)
	if err == nil {
		p.uploads = append(p.uploads, uploaded)
	}
	return uploaded, err
}

// KeepUploads spares from Close the packs of a write that may be in the journal.
func (p *Push) KeepUploads(packs []journal.Pack) {
	for _, kept := range packs {
		p.uploads = slices.DeleteFunc(p.uploads, func(stored journal.Pack) bool { return stored.BlobKey == kept.BlobKey })
	}
}
