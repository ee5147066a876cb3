package push

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A proposal is one commit by the server, on top of the landing that left its changes out. A hidden
// ref keeps it while its item is open. A demand has one open proposal, which its later pushes update.

const proposalRefs = git.ServerRefs + "proposals/"

// proposing is what a landing does to a demand's proposal.
type proposing struct {
	// item is the id of the proposal in which changes of this push wait, or "".
	item   string
	notes  []string
	record func()
}

// propose opens, updates or withdraws the proposal. Landing has the tree landed.
func (r *review) propose(ctx context.Context, landing, landed odb.ID) (proposing, error) {
	none := proposing{record: func() {}}
	by := r.draft.Actor
	if r.history != nil && r.history.proposer.Demand != "" && len(r.held) > 0 {
		by = r.history.proposer
	}
	if r.instructions == nil || by.Demand == "" || len(r.held) == 0 && len(r.refs.Under(proposalRefs)) == 0 {
		return none, nil
	}
	// A clone that has not pulled still has the proposed files. The merge does not show what it does to
	// them, as when it takes a change back.
	pushed, err := r.instructions.diff(r.from, r.landing.Gained.Tip.Tree)
	if err != nil || len(r.held) == 0 && !slices.ContainsFunc(pushed, func(c odb.Change) bool { return r.instructions.has(c.Path) }) {
		return none, err
	}
	items, err := r.Journal.Attention(ctx, r.draft.Project.UID, journal.AttentionQuery{Owner: auth.DemandOwner(by.Demand)})
	if err != nil {
		return none, err
	}
	item, earlier := r.newProposal(by), outlook{main: landed, tree: landed}
	if at := slices.IndexFunc(items, isOpenProposal); at >= 0 {
		item = items[at]
		if earlier, err = r.outlookOf(ctx, item.AttentionItem, landed); err != nil {
			return none, err
		}
	}
	next, replaced, err := r.update(earlier, pushed)
	switch {
	case err != nil:
		return none, err
	case len(next.changes) == 0 && item.Commit == "":
		return none, nil
	case len(next.changes) == 0:
		return r.withdraw(item), nil
	}
	p := proposing{item: item.ID, notes: append(r.proposalNotes(item, replaced), rejections(items, r.held)...), record: none.record}
	if next.tree == earlier.tree {
		return p, nil
	}
	commit := serverCommit(&journal.Draft{Actor: by, Now: r.draft.Now}, "Propose a change of demand "+by.Demand, next.tree, landing)
	id, err := r.store.PutCommit(commit)
	item.Actor, item.Commit, item.Against, item.Paths = by, id.String(), landing.String(), pathsOf(next.changes)
	item.Revision++
	p.record = func() {
		change := journal.RefChange{Name: item.Ref, Old: r.refs.Get(item.Ref), New: id}
		r.draft.MoveRef(change, gitshelf.Event{Type: gitshelf.EventAttentionRaised, Attention: &item.AttentionItem})
		if item.Revision == 1 {
			r.draft.OpenAttention(item)
		} else {
			r.draft.Attention = append(r.draft.Attention, item)
		}
	}
	return p, err
}

func isOpenProposal(item journal.AttentionItem) bool {
	return item.Kind == gitshelf.AttentionProposal && item.State != gitshelf.AttentionResolved
}

func (r *review) newProposal(by gitshelf.Actor) journal.AttentionItem {
	id := uuid.Must(uuid.NewV7()).String()
	return journal.AttentionItem{Owner: auth.DemandOwner(by.Demand), AttentionItem: gitshelf.AttentionItem{
		ID: id, Kind: gitshelf.AttentionProposal, State: gitshelf.AttentionOpen, Demand: by.Demand, Ref: proposalRefs + id,
		CreatedAt: r.draft.Now, OpensAt: r.draft.Now,
	}}
}

// update adds this push to what was proposed before. It also returns the files in which the push
// replaces proposed lines that it did not start from.
func (r *review) update(earlier outlook, pushed []odb.Change) (_ outlook, replaced []string, err error) {
	edits, proposed := map[string]odb.Edit{}, map[string]odb.Entry{}
	for name, change := range r.held {
		edits[name] = editTo(name, change.New)
	}
	for _, change := range earlier.changes {
		proposed[change.Path] = change.New
	}
	for _, change := range pushed {
		before, isProposed := proposed[change.Path]
		if !isProposed {
			continue
		}
		entry, collides, err := versions{base: change.Old, main: before, kept: change.New}.overlay(r.store)
		if err != nil {
			return outlook{}, nil, err
		}
		edits[change.Path] = editTo(change.Path, entry)
		if collides {
			replaced = append(replaced, change.Path)
		}
	}
	next := outlook{main: earlier.main}
	if next.tree, err = r.overwrite(earlier.tree, slices.Collect(maps.Values(edits))); err == nil {
		err = next.compare(r.store)
	}
	return next, replaced, err
}

func (r *review) withdraw(item journal.AttentionItem) proposing {
	note := fmt.Sprintf("note: proposal %s has nothing left to change, so it is withdrawn", item.ID)
	return proposing{notes: []string{note}, record: func() { closeProposal(r.draft, item, gitshelf.DecisionWithdrawn) }}
}

// closeProposal adds a decided item to d. Its commit stays fetchable by id, as a copy never drops an object.
func closeProposal(d *journal.Draft, item journal.AttentionItem, decision gitshelf.Decision) {
	change := journal.RefChange{Name: item.Ref, Old: plumbing.NewHash(item.Commit)}
	item.State, item.ResolvedAt, item.ResolvedBy, item.Ref = gitshelf.AttentionResolved, d.Now, d.Actor, ""
	item.Decision, item.Dismissed = decision, decision == gitshelf.DecisionRejected
	d.MoveRef(change, gitshelf.Event{Type: gitshelf.EventAttentionResolved, Attention: &item.AttentionItem})
	d.Attention = append(d.Attention, item)
}

func (r *review) proposalNotes(item journal.AttentionItem, replaced []string) []string {
	notes := []string{fmt.Sprintf("note: this push updates proposal %s, which waits for a person", item.ID)}
	if len(r.held) > 0 {
		notes[0] = ProposalNote(r.draft.Project.Name, item.ID, r.heldPaths(), r.draft.Actor)
	}
	if len(replaced) > 0 {
		notes = append(notes, fmt.Sprintf("note: in %s, this push replaces lines that were proposed before. To see those, run: "+
			"git fetch origin %s && git show FETCH_HEAD", policy.ListPaths(replaced), item.Commit))
	}
	return notes
}

func byPath(changes map[string]odb.Change) []odb.Change {
	return slices.SortedFunc(maps.Values(changes), func(a, b odb.Change) int { return strings.Compare(a.Path, b.Path) })
}

// pathsOf is for an event or an item, so it is bounded.
func pathsOf(changes []odb.Change) (paths []string) {
	for _, change := range changes[:min(len(changes), maxConflictPaths)] {
		paths = append(paths, readable(change.Path))
	}
	return paths
}

func (r *review) heldPaths() []string {
	return pathsOf(byPath(r.held))
}

// ProposalNote tells a writer which changes wait in a demand's proposal.
func ProposalNote(project, item string, held []string, writer gitshelf.Actor) string {
	if writer.Demand == "" {
		return fmt.Sprintf("note: main keeps %s as before, since a demand's commit changed what agents load as instructions. "+
			"That waits as proposal %s, and the rest has landed. A person reviews it with: gitshelf attention show %s %[2]s",
			policy.ListPaths(held), item, project)
	}
	return fmt.Sprintf("note: main keeps %s as before, since a change to what agents load as instructions needs a person's yes. "+
		"Yours is safe in proposal %s, and the rest has landed. A pull gives you main's version until it is approved, "+
		"so carry on. To see the answer, run: gitshelf-sandbox proposals", policy.ListPaths(held), item)
}

// rejections reminds a demand of the last reason that it was given against changing one of these paths.
func rejections(items []journal.AttentionItem, held map[string]odb.Change) []string {
	for _, item := range slices.Backward(items) {
		again := slices.ContainsFunc(item.Paths, func(name string) bool { return held[name].Path != "" })
		if item.Decision == gitshelf.DecisionRejected && item.Reason != "" && again {
			return []string{fmt.Sprintf("note: a person rejected an earlier change to %s: %q", policy.ListPaths(item.Paths), item.Reason)}
		}
	}
	return nil
}
