package push

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Purpose marks a landing that a person makes of a demand's work.
type Purpose struct {
	// Demand is whose work lands or is undone. It may be empty.
	Demand string
	Revert bool
	// Item is the conflict that is resolved, or "". With Dismiss, its commit
	// lands without its changes.
	Item    string
	Dismiss bool
	// approves is the proposal that lands, or nil.
	approves *journal.AttentionItem
}

func (p Purpose) reverts() string {
	if p.Revert {
		return p.Demand
	}
	return ""
}

// decision is one attempt at deciding a push.
type decision struct {
	*Push
	purpose Purpose
	draft   *journal.Draft
	refs    repo.Refs
	// demand is the row of the demand whose work this is, or nil.
	demand *journal.Demand
	// created holds the refs that earlier commands of this push make.
	created  []string
	holdings holdings

	pathBudget, commitBudget int
}

// verdict is a command's result, with what to record if it stands.
type verdict struct {
	Result
	// record is nil when nothing changes. A refusal has one only for a
	// conflict, whose commits are kept.
	record func()
}

// Decide judges every command against snapshot, and adds what follows to d.
// It also returns d's packs as files, for the bare copy.
func (p *Push) Decide(ctx context.Context, snapshot *repo.Snapshot, d *journal.Draft, purpose Purpose) ([]Result, []*odb.Pack, error) {
	p.store.Rebase(snapshot.Packs())
	defer p.store.LimitLargeReads(ctx)()
	p.judge.Project, p.tentative = d.Project.Project, snapshot.IsTentative()
	s := &decision{Push: p, purpose: purpose, draft: d, refs: snapshot.Refs(), pathBudget: browse.PathBudget, commitBudget: commitsPerWrite}
	if id := cmp.Or(d.Actor.Demand, purpose.Demand); id != "" && !purpose.Revert {
		demand, err := p.Journal.Demand(ctx, d.Project.UID, id)
		if err != nil {
			return nil, nil, err
		}
		s.demand = &demand
	}
	verdicts, err := s.judgeAll(ctx)
	if err != nil {
		return nil, nil, err
	}
	results := make([]Result, len(verdicts))
	for i, v := range verdicts {
		results[i] = v.Result
		if v.record != nil {
			v.record()
		}
	}
	if len(d.Events) == 0 {
		return results, nil, nil
	}
	if s.demand != nil {
		d.Demands = append(d.Demands, *s.demand)
	}
	s.adoptDefaultBranch()
	if err := s.recordOrigins(ctx); err != nil {
		return nil, nil, err
	}
	packs, err := s.neededPacks(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, pack := range packs {
		stored, err := p.forJournal(ctx, pack)
		if err != nil {
			return nil, nil, err
		}
		d.Packs = append(d.Packs, stored)
	}
	return results, packs, nil
}

func (s *decision) judgeAll(ctx context.Context) ([]verdict, error) {
	verdicts := make([]verdict, len(s.request.Commands))
	seen := map[string]bool{}
	for i, command := range s.request.Commands {
		if seen[command.Ref] {
			return nil, refusal.Invalid("the push names %.200q twice", command.Ref).Fix("name each ref once")
		}
		seen[command.Ref] = true
		v, err := s.judgeOne(ctx, command)
		if _, refused := errors.AsType[*gitshelf.Error](err); refused {
			v.Refusal = err
		} else if err != nil {
			return nil, err
		}
		v.Ref = command.Ref
		verdicts[i] = v
	}
	failed := slices.IndexFunc(verdicts, func(v verdict) bool { return v.Refusal != nil })
	for i, v := range verdicts {
		if s.request.Atomic && failed >= 0 && v.Refusal == nil {
			verdicts[i] = verdict{Result: Result{Ref: v.Ref, Refusal: refusal.
				New(gitshelf.ErrRefused, "the push is atomic, and %.200q was refused", verdicts[failed].Ref).
				Fix("mend that ref, or push without --atomic")}}
		}
	}
	return verdicts, nil
}

func (s *decision) judgeOne(ctx context.Context, command Command) (verdict, error) {
	pushed, err := s.commitAt(ctx, command.New)
	s.judge.Pushed = plumbing.ZeroHash
	if err != nil {
		return verdict{}, err
	}
	if pushed != nil {
		s.judge.Pushed = pushed.ID
	}
	if command.Ref == wire.NoteRef {
		return s.note(ctx, command.New)
	}
	if err := s.judge.CheckRefName(command.Ref); err != nil {
		return verdict{}, err
	}
	if strings.HasPrefix(command.Ref, wire.ParkedRefs) {
		return s.park(ctx, command, pushed)
	}
	if command.New.IsZero() {
		if command.Ref == s.defaultRef() {
			return verdict{}, s.judge.RefuseDeleteDefault()
		}
		return s.update(ctx, command)
	}
	// index-pack never saw the commands.
	if !s.store.Has(command.New) {
		return verdict{}, s.judge.RefuseIncomplete(s.request.Shallow)
	}
	kind, err := s.store.Kind(command.New)
	if err != nil {
		return verdict{}, err
	}
	if kind != plumbing.CommitObject && plumbing.ReferenceName(command.Ref).IsBranch() {
		return verdict{}, refusal.New(gitshelf.ErrRefused, "a branch must point at a commit, and %s is a %s", command.New, kind).
			Fix("push a commit; for a tag's commit, write 'TAG^{commit}' before the colon")
	}
	if s.draft.Project.Kind == gitshelf.KindShelf && command.Ref == policy.MainRef {
		return s.land(ctx, pushed)
	}
	return s.update(ctx, command)
}

func (s *decision) defaultRef() string {
	return plumbing.NewBranchReferenceName(s.draft.Project.DefaultBranch).String()
}

// adoptDefaultBranch points HEAD at a pushed branch when the one that it names
// does not exist, or clones would check nothing out.
func (s *decision) adoptDefaultBranch() {
	if !s.refs.Get(s.defaultRef()).IsZero() {
		return
	}
	var branches []string
	for _, change := range s.draft.Refs {
		if branch, ok := strings.CutPrefix(change.Name, "refs/heads/"); ok && !change.New.IsZero() {
			branches = append(branches, branch)
		}
	}
	if len(branches) > 0 && !slices.Contains(branches, s.draft.Project.DefaultBranch) {
		s.draft.Project.DefaultBranch = branches[max(slices.Index(branches, "master"), 0)]
		s.draft.EmitProject(gitshelf.EventProjectUpdated)
	}
}

func (s *decision) neededPacks(ctx context.Context) (packs []*odb.Pack, err error) {
	var tips []odb.ID
	for _, change := range s.draft.Refs {
		if !change.New.IsZero() && !s.store.IsStored(change.New) {
			tips = append(tips, change.New)
		}
	}
	if len(tips) > 0 && s.Received != nil {
		packs = append(packs, s.Received)
	}
	made, err := s.store.ThinMade(ctx, journal.MaxInlinePack, tips...)
	if err != nil || made.IsEmpty() {
		return packs, err
	}
	return append(packs, made.Open()), nil
}

// originsPerWrite keeps the import of a long history from holding the database.
// Its older commits get no origin.
const originsPerWrite = 20_000

// recordOrigins names the commits that the draft's refs bring: the pushed ones,
// and the landing.
func (s *decision) recordOrigins(ctx context.Context) error {
	unrecorded := maps.Clone(s.fresh)
	for _, change := range s.draft.Refs {
		tip, err := s.commitAt(ctx, change.New)
		if err != nil {
			return err
		}
		if tip == nil || unrecorded == nil {
			continue
		}
		if !s.fresh[tip.ID] && !s.store.IsStored(tip.ID) {
			unrecorded[tip.ID] = true
		}
		for _, commit := range tip.Within(unrecorded, originsPerWrite-len(s.draft.Brought)) {
			s.draft.Brought = append(s.draft.Brought, commit.ID)
			delete(unrecorded, commit.ID)
		}
	}
	return nil
}
