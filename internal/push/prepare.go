package push

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/push/quarantine"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// prepare takes in the request and its pack, which may be nil. A refusal here
// is one of the whole push.
func (p *Push) prepare(ctx context.Context, snapshot *repo.Snapshot, request Request, pack io.Reader) error {
	p.declared, request.Options = takeDeclaration(request.Options)
	p.request, p.judge.Importing = request, request.IsImport()
	// A shelf judges and credits each commit by its author.
	p.quarantine.AllowOddPeople = request.IsImport() && p.judge.Project.Kind == gitshelf.KindPlain
	p.store.Rebase(snapshot.Packs())
	defer p.store.LimitLargeReads(ctx)()
	oversize, err := p.receive(ctx, snapshot, pack)
	if err != nil {
		return err
	}
	if err := p.survey(ctx, snapshot.Refs()); err != nil {
		return err
	}
	if err := p.judge.CheckCommits(ctx, p.Received, p.fresh); err != nil {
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

// receive returns the first blob that is too large for a shelf, or the zero id.
func (p *Push) receive(ctx context.Context, snapshot *repo.Snapshot, pack io.Reader) (oversize odb.ID, _ error) {
	if pack == nil {
		return oversize, nil
	}
	received, err := p.quarantine.Receive(ctx, p.store, pack, p.Limits)
	if received.Pack != nil {
		p.store.Stage(received.Pack)
		err = cmp.Or(p.checkPurged(ctx, snapshot, received.Pack), err)
	}
	if errors.Is(err, quarantine.ErrIncomplete) {
		return oversize, p.judge.RefuseIncomplete(p.request.Shallow)
	}
	if err != nil || received.Pack == nil {
		return oversize, err
	}
	p.Received = received.Pack
	if oversize, err = p.judge.CheckPack(ctx, p.Received, received.Largest); err != nil {
		return oversize, err
	}
	return oversize, p.lookUpPointers(ctx)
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
func (p *Push) survey(ctx context.Context, refs repo.Refs) error {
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
	var base odb.ID
	for i, commit := range p.store.Gained(tips, known) {
		if parent := commit.FirstParent(); i == 0 && parent != nil {
			base = parent.Tree
		}
		p.fresh[commit.ID] = true
		trees = append(trees, commit.Tree)
	}
	// Packs store the newest trees whole and the older as deltas of them.
	slices.Reverse(trees)
	return p.judge.CheckShapes(ctx, base, trees...)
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

// checkPurged comes before every other rule, whose fixes would be no help to a
// stale clone.
func (p *Push) checkPurged(ctx context.Context, snapshot *repo.Snapshot, pack *odb.Pack) error {
	var pushed []journal.Ref
	for _, command := range p.request.Commands {
		if !command.New.IsZero() {
			pushed = append(pushed, journal.Ref{Name: command.Ref, ID: command.New})
		}
	}
	return p.judge.CheckPurged(ctx, pack, pushed, snapshot.Refs().Get)
}
