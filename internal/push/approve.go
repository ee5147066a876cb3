package push

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// outlook is what approving a proposal would make of one tree of main. What is shown and what
// lands both come from it, and its version ties the two together.
type outlook struct {
	main, tree odb.ID
	changes    []odb.Change
	// pulledIn are main's files that it would make instructions, each as an addition. outlookAt sets them.
	pulledIn []odb.Change
	// outdated are the files in which the proposal replaces a later change of main's.
	outdated map[string]bool
	// moved says that main has since changed a file that is proposed or pulled in.
	moved bool
}

func (p *Push) outlookOf(ctx context.Context, item gitshelf.AttentionItem, main odb.ID) (outlook, error) {
	o := outlook{main: main, outdated: map[string]bool{}}
	proposal, err := p.store.Node(ctx, plumbing.NewHash(item.Commit))
	if err != nil {
		return o, err
	}
	made := outlook{main: proposal.Parents[0].Tree, tree: proposal.Tree}
	if err := made.compare(p.store); err != nil {
		return o, err
	}
	var edits []odb.Edit
	for _, change := range made.changes {
		v := versions{base: change.Old, kept: change.New}
		if v.main, err = p.fileAt(main, change.Path); err != nil {
			return o, err
		}
		entry, collides, err := v.overlay(p.store)
		if err != nil {
			return o, err
		}
		if collides {
			joined, ok, err := p.join(main, change.Path, v)
			if err != nil {
				return o, err
			}
			if o.outdated[change.Path] = !ok; ok {
				entry = joined
			}
		}
		edits, o.moved = append(edits, editTo(change.Path, entry)), o.moved || v.main != v.base
	}
	if o.tree, err = p.overwrite(main, edits); err == nil {
		err = o.compare(p.store)
	}
	o.moved = o.moved || len(o.changes) != len(made.changes)
	return o, err
}

// compare sets changes.
func (o *outlook) compare(store *odb.Store) (err error) {
	o.changes, err = changedFiles(store, o.main, o.tree, nil)
	return err
}

// changeAt reports false for a file that the proposal leaves as it is.
func (o *outlook) changeAt(name string) (odb.Change, bool) {
	at := slices.IndexFunc(o.changes, func(change odb.Change) bool { return change.Path == name })
	if at < 0 {
		return odb.Change{}, false
	}
	return o.changes[at], true
}

// version names both sides of every change and what is pulled in, so landings of other files leave it as it is.
func (o *outlook) version() string {
	hash := sha256.New()
	for _, c := range slices.Concat(o.changes, o.pulledIn) {
		fmt.Fprintf(hash, "%q %s %s %s %s\n", c.Path, c.Old.Mode, c.Old.Hash, c.New.Mode, c.New.Hash)
	}
	return hex.EncodeToString(hash.Sum(nil)[:20])
}

// overlay merges a file. Where the sides collide it takes the kept one, and says so.
func (v versions) overlay(store *odb.Store) (_ odb.Entry, collides bool, _ error) {
	switch {
	case v.kept == v.base:
		return v.main, false, nil
	case v.main == v.base, v.main == v.kept:
		return v.kept, false, nil
	}
	h, err := v.hunks(store)
	if err != nil || h == nil {
		return v.kept, true, err
	}
	entry, err := h.keep(store, gitshelf.SideKept)
	return entry, slices.ContainsFunc(h.regions, func(region linediff.Region) bool { return region.Conflict }), err
}

// overwrite edits a tree, and removes the files and folders that are in the edits' way.
func (p *Push) overwrite(tree odb.ID, edits []odb.Edit) (odb.ID, error) {
	all := map[string]odb.Edit{}
	for _, edit := range edits {
		if edit.Mode == filemode.Empty {
			continue
		}
		for _, folder := range foldersOf(edit.Path) {
			all[folder] = odb.Edit{Path: folder}
		}
		there, err := p.store.Find(tree, edit.Path)
		if err == nil {
			err = p.store.Diff(odb.Subtree(there), odb.ID{}, func(change odb.Change) error {
				below := edit.Path + "/" + change.Path
				all[below] = odb.Edit{Path: below}
				return nil
			})
		}
		if err != nil {
			return odb.ID{}, err
		}
	}
	for _, edit := range edits {
		all[edit.Path] = edit
	}
	return p.store.EditTree(tree, slices.Collect(maps.Values(all)))
}

// outlookAt also returns main's tip.
func (p *Push) outlookAt(ctx context.Context, snapshot *repo.Snapshot, item gitshelf.AttentionItem) (outlook, *odb.Node, error) {
	main, err := p.store.Node(ctx, snapshot.Refs().Get(policy.MainRef))
	if err != nil {
		return outlook{}, nil, err
	}
	o, err := p.outlookOf(ctx, item, main.Tree)
	if err == nil {
		err = p.findPulledIn(ctx, &o, item, main)
	}
	return o, main, err
}

// findPulledIn keeps a line such as "@memory/notes.md" from making a rule of text that nobody was shown.
func (p *Push) findPulledIn(ctx context.Context, o *outlook, item gitshelf.AttentionItem, main *odb.Node) error {
	before, err := p.pulledAt(ctx, main)
	if err != nil {
		return err
	}
	after, err := before.after(ctx, p.store, o.main, o.tree)
	if err != nil {
		return err
	}
	proposedOn, _, err := p.store.Links(plumbing.NewHash(item.Against))
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(after.files)) {
		now, err := p.fileAt(o.main, name)
		if err != nil {
			return err
		}
		// A new file is shown whole as a change. One that is only edited is not.
		if !now.Mode.IsFile() || before.has(name) {
			continue
		}
		then, err := p.fileAt(proposedOn, name)
		if err != nil {
			return err
		}
		o.pulledIn, o.moved = append(o.pulledIn, odb.Change{Path: name, New: now}), o.moved || then != now
	}
	return nil
}

// ShowProposal compares an open proposal with main as it is now. With only, it shows that one path.
func (p *Push) ShowProposal(ctx context.Context, snapshot *repo.Snapshot, item gitshelf.AttentionItem, only string) (gitshelf.AttentionView, error) {
	view := gitshelf.AttentionView{AttentionItem: item, Proposed: []gitshelf.ProposedChange{}}
	o, main, err := p.outlookAt(ctx, snapshot, item)
	if err != nil {
		return view, err
	}
	view.Version = o.version()
	v := viewer{store: p.store, perFile: textPerFile, budget: textPerView}
	if only != "" {
		v.perFile, v.budget = textPerPath, textPerPath
		change, isProposed := o.changeAt(only)
		if !isProposed {
			return view, p.refuseNotProposed(item, only)
		}
		o.changes, o.pulledIn = []odb.Change{change}, nil
	}
	for _, change := range o.changes {
		shown, err := v.proposed(change, main.ID, plumbing.NewHash(item.Commit))
		if err != nil {
			return view, err
		}
		shown.Outdated = o.outdated[change.Path]
		view.Proposed = append(view.Proposed, shown)
	}
	for _, change := range o.pulledIn[:min(len(o.pulledIn), maxConflictPaths)] {
		shown, err := v.proposed(change, main.ID, main.ID)
		if err != nil {
			return view, err
		}
		view.PulledIn = append(view.PulledIn, shown)
	}
	view.Truncated = len(view.PulledIn) < len(o.pulledIn)
	return view, nil
}

// proposed describes a change, given the commits in which its sides may be found.
func (v *viewer) proposed(change odb.Change, main, proposal odb.ID) (shown gitshelf.ProposedChange, err error) {
	shown.Path, shown.Change = readable(change.Path), browse.ChangeOf(change)
	if shown.Main, err = v.fileOf(main, change.Path, change.Old); err != nil {
		return shown, err
	}
	if shown.Proposed, err = v.fileOf(proposal, change.Path, change.New); err != nil {
		return shown, err
	}
	if before, after, ok := shown.Texts(); ok {
		shown.Patch = linediff.Unified(before, after)
	}
	return shown, nil
}

// fileOf describes an entry, and names the commit if that has it.
func (v *viewer) fileOf(commit odb.ID, name string, entry odb.Entry) (*gitshelf.ConflictFile, error) {
	if entry.Mode == filemode.Empty {
		return nil, nil
	}
	file, err := v.file(entry)
	if err != nil {
		return nil, err
	}
	tree, _, err := v.store.Links(commit)
	if err != nil {
		return nil, err
	}
	there, err := v.store.Find(tree, name)
	if there.Hash == entry.Hash {
		file.Commit, file.Path = commit.String(), name
	}
	return file, err
}

func (p *Push) showAgain(item gitshelf.AttentionItem, d refusal.Draft) error {
	return d.Fix("look at the proposal as it is now, and decide on that:\n  gitshelf attention show %s %s", p.judge.Project.Name, item.ID)
}

func (p *Push) refuseNotProposed(item gitshelf.AttentionItem, name string) error {
	return p.showAgain(item, refusal.New(gitshelf.ErrNotFound, "the proposal does not change %.300q", name).Paths(name))
}

func (p *Push) checkSeen(item gitshelf.AttentionItem, o outlook, seen string) error {
	switch {
	case seen == "" && (item.Revision > 1 || o.moved):
		return p.showAgain(item, refusal.New(gitshelf.ErrConflict, "the proposal has had several versions, and the request does not say which was seen"))
	case seen != "" && seen != o.version():
		return p.showAgain(item, refusal.New(gitshelf.ErrConflict, "the proposal, or a file that it changes or pulls in, has changed since it was shown"))
	}
	return nil
}

// Approve prepares the push of a commit that makes a proposal's changes.
func (p *Push) Approve(ctx context.Context, snapshot *repo.Snapshot, item journal.AttentionItem, approval gitshelf.Approval, now time.Time) (Purpose, error) {
	p.judge.NoCheckout = true
	o, main, err := p.outlookAt(ctx, snapshot, item.AttentionItem)
	if err == nil {
		err = p.checkSeen(item.AttentionItem, o, approval.Seen)
	}
	if err != nil {
		return Purpose{}, err
	}
	tree, err := p.approvedTree(ctx, item.AttentionItem, o, approval)
	if err != nil {
		return Purpose{}, err
	}
	item.Edited = tree != o.tree
	message := fmt.Sprintf("Approve a proposal of demand %s\n\n%s: %s\n%s", item.Demand, itemTrailer, item.ID, approvalTrailers(item.Actor, p.judge.Caller.Actor))
	commit, err := p.putOwnCommit(message, now, tree, main.ID)
	if err != nil {
		return Purpose{}, err
	}
	return Purpose{Demand: item.Demand, approves: &item}, p.prepareMade(ctx, snapshot, Command{Ref: policy.MainRef, New: commit})
}

func (p *Push) approvedTree(ctx context.Context, item gitshelf.AttentionItem, o outlook, approval gitshelf.Approval) (odb.ID, error) {
	var edits []odb.Edit
	for _, name := range approval.Skip {
		change, isProposed := o.changeAt(name)
		if !isProposed {
			return odb.ID{}, p.refuseNotProposed(item, name)
		}
		edits = append(edits, editTo(name, change.Old))
	}
	for _, file := range approval.Files {
		// Main's other files were not shown, so they are not to be replaced here.
		present, err := p.fileAt(o.main, file.Path)
		if err != nil {
			return odb.ID{}, err
		}
		if _, isProposed := o.changeAt(file.Path); present.Mode.IsFile() && !isProposed {
			return odb.ID{}, p.refuseNotProposed(item, file.Path)
		}
		edit, err := p.editFor(o.tree, file)
		if err != nil {
			return odb.ID{}, err
		}
		edits = append(edits, edit)
	}
	return p.applyEdits(ctx, o.main, o.tree, edits, approval.Files)
}

func approvalTrailers(proposer, approver gitshelf.Actor) string {
	name := func(actor gitshelf.Actor, otherwise string) string {
		if actor.Person == (gitshelf.Person{}) {
			return otherwise
		}
		author := authorOf(actor, time.Time{})
		return author.Name + " <" + author.Email + ">"
	}
	return "Gitshelf-Proposed-In: " + proposer.Demand + "\nGitshelf-Proposed-By: " + name(proposer, "token "+proposer.Token) +
		"\nGitshelf-Approved-By: " + name(approver, "token "+approver.Token) + "\n"
}

// Reject closes a proposal in d, and lands nothing. The reason may be empty.
func (p *Push) Reject(ctx context.Context, snapshot *repo.Snapshot, d *journal.Draft, item journal.AttentionItem, rejection gitshelf.Rejection) error {
	item.Reason = strings.TrimSpace(rejection.Reason)
	if d.Project.SecretScan != gitshelf.SecretScanOff {
		if err := secretscan.Check("the reason", item.Reason); err != nil {
			return err
		}
	}
	if rejection.Seen != "" {
		o, _, err := p.outlookAt(ctx, snapshot, item.AttentionItem)
		if err == nil {
			err = p.checkSeen(item.AttentionItem, o, rejection.Seen)
		}
		if err != nil {
			return err
		}
	}
	closeProposal(d, item, gitshelf.DecisionRejected)
	return nil
}
