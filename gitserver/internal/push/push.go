// Package push is the one write path to a repository, whatever the transport.
//
// Prepare does what needs no lock: it takes the objects into quarantine and
// checks them. Decide then judges each ref against the present state, merges,
// and fills in a draft for the journal. A draft that loses its race is decided
// again.
package push

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/attributes"
	"github.com/gitshelf/gitshelf/gitserver/internal/auth"
	"github.com/gitshelf/gitshelf/gitserver/internal/copies"
	"github.com/gitshelf/gitshelf/gitserver/internal/lfs"
	"github.com/gitshelf/gitshelf/gitserver/internal/limits"
	"github.com/gitshelf/gitshelf/gitserver/internal/manifest"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/gitserver/internal/policy"
	"github.com/gitshelf/gitshelf/gitserver/internal/purged"
	"github.com/gitshelf/gitshelf/gitserver/internal/quarantine"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/wire"
)

// Receiver holds what all pushes share.
type Receiver struct {
	Journal       journal.Journal
	Copies        *copies.Manager
	LFS           lfs.Store
	Git           *git.Runner
	Limits        limits.Limits
	ConflictGrace time.Duration
	// OnMerge is told of each merge, and whether it needed git.
	OnMerge func(byGit bool)
	Pasts   purged.Cache
	// Manifests is replaced after a purge, since a builder remembers titles.
	Manifests atomic.Pointer[manifest.Builder]
}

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
	judge      policy.Judge
	store      *odb.Store
	quarantine *quarantine.Quarantine

	// Received is the pack that the client sent, or nil.
	Received *odb.Pack
	// fresh holds the pushed commits that no ref reached when the push arrived.
	fresh map[odb.ID]bool
	// tentative says that it is being decided on a state that git cannot see.
	tentative bool
}

// Begin starts a push, which the caller closes.
func (r *Receiver) Begin(ctx context.Context, snapshot *copies.Snapshot, caller auth.Caller, project journal.Project) (*Push, error) {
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

// Close removes the quarantine.
func (p *Push) Close() { p.quarantine.Close() }

// Prepare takes in the request and its pack, which may be nil. A refusal here
// is one of the whole push.
func (p *Push) Prepare(ctx context.Context, snapshot *copies.Snapshot, request Request, pack io.Reader) error {
	p.request, p.judge.Importing = request, request.IsImport()
	p.store.Rebase(snapshot.Packs())
	var oversize odb.ID
	if pack != nil {
		received, err := p.quarantine.Receive(ctx, p.store, pack, p.Limits)
		if received.Pack != nil {
			p.store.Stage(received.Pack)
			err = cmp.Or(p.checkPurged(ctx, snapshot, received.Pack), err)
		}
		if errors.Is(err, quarantine.ErrIncomplete) {
			return p.judge.RefuseIncomplete(request.Shallow)
		}
		if err != nil {
			return err
		}
		if p.Received = received.Pack; p.Received != nil {
			if oversize, err = p.judge.CheckPack(ctx, p.Received, received.Largest); err != nil {
				return err
			}
			if err := p.lookUpPointers(ctx); err != nil {
				return err
			}
		}
	}
	if err := p.survey(ctx, snapshot.Refs()); err != nil {
		return err
	}
	if oversize.IsZero() {
		return p.checkSecrets(ctx)
	}
	ranges, err := p.freshRanges(ctx)
	if err != nil {
		return err
	}
	return p.judge.RefuseOversize(ctx, oversize, ranges)
}

// IsSmallLanding reports whether a prepared push brings a few commits to a shelf's main, and does no more.
func (p *Push) IsSmallLanding() bool {
	commands := p.request.Commands
	return p.judge.Project.Kind == gitshelf.KindShelf && len(commands) == 1 && commands[0].Ref == policy.MainRef &&
		!p.judge.Importing && p.Received != nil && p.Received.InMemory()
}

// checkSecrets judges the pack as a whole, since the journal stores all of it
// when any ref is accepted or a conflict is kept.
func (p *Push) checkSecrets(ctx context.Context) error {
	suspects, err := p.judge.FindSecrets(ctx, p.Received, p.request.Options)
	if err != nil || len(suspects) == 0 {
		return err
	}
	ranges, err := p.freshRanges(ctx)
	if err != nil {
		return err
	}
	refs := map[odb.ID]string{}
	for _, command := range p.request.Commands {
		refs[command.New] = command.Ref
	}
	return p.judge.RefuseSecrets(ctx, suspects, ranges, refs)
}

func (p *Push) freshRanges(ctx context.Context) (ranges []policy.Range, _ error) {
	for _, command := range p.request.Commands {
		tip, err := p.commitAt(ctx, command.New)
		if err != nil {
			return nil, err
		}
		if tip != nil {
			ranges = append(ranges, p.freshRange(command.Ref, tip))
		}
	}
	return ranges, nil
}

// survey finds the fresh commits and checks the shapes of their trees. They
// need not be in this pack: an earlier one may have brought them unreferenced.
func (p *Push) survey(ctx context.Context, refs copies.Refs) error {
	var tips, known []*odb.Node
	var trees []odb.ID
	for _, command := range p.request.Commands {
		if !p.store.Has(command.New) {
			continue
		}
		target, kind, err := p.store.Peel(command.New)
		if err != nil {
			return err
		}
		if kind == plumbing.TreeObject {
			trees = append(trees, target)
		}
		if tips, err = p.appendCommit(ctx, tips, target); err != nil {
			return err
		}
	}
	for _, ref := range refs {
		if strings.HasPrefix(ref.Name, wire.ParkedRefs) {
			continue // parked commits were not judged, so they stay fresh
		}
		var err error
		if known, err = p.appendCommit(ctx, known, ref.ID); err != nil {
			return err
		}
	}
	p.fresh = map[odb.ID]bool{}
	for _, commit := range p.store.Gained(tips, known) {
		p.fresh[commit.ID] = true
		trees = append(trees, commit.Tree)
	}
	// Packs store the newest trees whole and the older as deltas of them.
	slices.Reverse(trees)
	return p.judge.CheckShapes(ctx, trees)
}

func (p *Push) appendCommit(ctx context.Context, nodes []*odb.Node, id odb.ID) ([]*odb.Node, error) {
	node, err := p.commitAt(ctx, id)
	if node != nil {
		nodes = append(nodes, node)
	}
	return nodes, err
}

// commitAt returns the commit that id is or tags, or nil if there is none.
func (p *Push) commitAt(ctx context.Context, id odb.ID) (*odb.Node, error) {
	if !p.store.Has(id) {
		return nil, nil
	}
	target, kind, err := p.store.Peel(id)
	if err != nil || kind != plumbing.CommitObject {
		return nil, err
	}
	return p.store.Node(ctx, target)
}

func (p *Push) freshRange(ref string, tip *odb.Node) policy.Range {
	return policy.Range{Ref: ref, Tip: tip, Commits: tip.Within(p.fresh, len(p.fresh))}
}
