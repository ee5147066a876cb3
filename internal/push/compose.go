package push

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Compose does for the commit API what a git client does: it makes the commit
// and its pack, and hands them to the same checks as any other push.
func (p *Push) Compose(ctx context.Context, snapshot *repo.Snapshot, request gitshelf.CommitRequest, now time.Time) error {
	p.judge.NoCheckout = true
	ref := snapshot.Head()
	if request.Branch != "" {
		ref = "refs/heads/" + strings.TrimPrefix(request.Branch, "refs/heads/")
	}
	if err := p.judge.CheckRefName(ref); err != nil {
		return err
	}
	command := Command{Ref: ref, Old: snapshot.Refs().Get(ref)}
	parent := command.Old
	if parent.IsZero() {
		parent = snapshot.Refs().Get(snapshot.Head())
	}
	var err error
	if request.Base != "" {
		if parent, err = (browse.Browser{Snapshot: snapshot, Store: p.store}).Resolve(request.Base); err != nil {
			return err
		}
	}
	if command.New, err = p.commitEdits(ctx, parent, request, now); err != nil {
		return err
	}
	lands := p.judge.Project.Kind == gitshelf.KindShelf && ref == policy.MainRef
	if !lands && !command.Old.IsZero() && parent != command.Old {
		if command.New, err = p.mergeInto(ctx, command.Old, command.New, now); err != nil {
			return err
		}
	}
	return p.prepareMade(ctx, snapshot, command)
}

func (p *Push) prepareMade(ctx context.Context, snapshot *repo.Snapshot, command Command) error {
	pack, err := p.store.PackMade(command.New)
	if err != nil {
		return err
	}
	return p.prepare(ctx, snapshot, Request{Commands: []Command{command}}, bytes.NewReader(pack.Data))
}

func (p *Push) commitEdits(ctx context.Context, parent odb.ID, request gitshelf.CommitRequest, now time.Time) (odb.ID, error) {
	var tree odb.ID
	var parents []odb.ID
	var err error
	if !parent.IsZero() {
		parents = append(parents, parent)
		if tree, _, err = p.store.Links(parent); err != nil {
			return odb.ID{}, err
		}
	}
	edits := make([]odb.Edit, len(request.Files))
	for i, file := range request.Files {
		if edits[i], err = p.editFor(tree, file); err != nil {
			return odb.ID{}, err
		}
	}
	if tree, err = p.applyEdits(ctx, tree, tree, edits, request.Files); err != nil {
		return odb.ID{}, err
	}
	return p.putOwnCommit(strings.TrimRight(request.Message, "\n")+"\n", now, tree, parents...)
}

// applyEdits edits tree, and sends to LFS what belongs there and sound lacks.
// Supplied are the edits whose bytes came with the request.
func (p *Push) applyEdits(ctx context.Context, sound, tree odb.ID, edits []odb.Edit, supplied []gitshelf.FileEdit) (odb.ID, error) {
	edited, err := p.store.EditTree(tree, edits)
	if err == nil {
		edited, err = p.trackOversize(edited, supplied)
	}
	if err == nil {
		edited, err = p.moveRawToLFS(ctx, sound, edited)
	}
	if clash, ok := errors.AsType[*odb.ClashError](err); ok {
		return odb.ID{}, refusal.New(gitshelf.ErrConflict, "%v", clash).Paths(clash.Path).
			Fix("choose another path, or delete what is there in the same commit")
	}
	return edited, err
}

func (p *Push) editFor(tree odb.ID, file gitshelf.FileEdit) (odb.Edit, error) {
	existing, err := p.store.Find(tree, file.Path)
	switch {
	case err != nil:
		return odb.Edit{}, err
	case file.Delete && (existing.Mode == filemode.Empty || existing.Mode == filemode.Dir):
		return odb.Edit{}, refusal.New(gitshelf.ErrNotFound, "there is no file %.300q to delete", file.Path).Paths(file.Path).
			Fix("leave it out; to delete a folder, name each of its files")
	case file.Delete:
		return odb.Edit{Path: file.Path}, nil
	case existing.Mode != filemode.Executable:
		existing.Mode = filemode.Regular
	}
	return odb.Edit{Path: file.Path, Mode: existing.Mode, ID: p.store.Put(plumbing.BlobObject, file.Content)}, nil
}

// putOwnCommit makes a commit by the credential's person and agent.
func (p *Push) putOwnCommit(message string, when time.Time, tree odb.ID, parents ...odb.ID) (odb.ID, error) {
	actor := p.judge.Caller.Actor
	commit := &object.Commit{Message: message, TreeHash: tree, ParentHashes: parents, Author: authorOf(actor, when)}
	commit.Committer = commit.Author
	if actor.Agent != "" {
		commit.Committer.Name, commit.Committer.Email = actor.Agent, git.AgentEmail(actor.Agent)
	}
	for {
		id, err := p.store.PutCommit(commit)
		if err != nil || !p.store.IsStored(id) {
			return id, err
		}
		// The same request came within this second. Each call gets its own
		// commit, and so its own event.
		commit.Committer.When = commit.Committer.When.Add(time.Second)
	}
}

// mergeInto merges for a branch that has no landings, as the client would.
func (p *Push) mergeInto(ctx context.Context, tipID, commitID odb.ID, now time.Time) (odb.ID, error) {
	tip, err := p.store.Node(ctx, tipID)
	if err != nil {
		return odb.ID{}, err
	}
	commit, err := p.store.Node(ctx, commitID)
	if err != nil || commit.Reaches(tip) {
		return commitID, err
	}
	bases := odb.MergeBases(tip, commit)
	if len(bases) == 0 {
		return odb.ID{}, refusal.New(gitshelf.ErrRefused, "base shares no commit with the branch").Fix("give a commit of that branch as base")
	}
	merged, err := p.merge(ctx, tip, commit, bases)
	if err != nil {
		return odb.ID{}, err
	}
	if len(merged.Conflicts) > 0 {
		return odb.ID{}, p.judge.RefuseConflict(tipID, merged.Conflicts, "")
	}
	return p.putOwnCommit("Merge a commit made through the API\n", now, merged.Tree, tipID, commitID)
}
