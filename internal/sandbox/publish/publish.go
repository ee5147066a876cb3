// Package publish pushes a sandbox's branch with a credential that the sandbox
// never sees.
//
// The sandbox is not trusted. Its stream is indexed into a bare repository that
// is made for the one push, and gives only objects and the id of a commit.
// What upstream has is asked of upstream. All that lasts between pushes is a
// record of ids, so a cache that was evicted and cloned again breaks nothing.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// attempts is how often a push starts over because the branch moved under it.
const attempts = 3

var errMoved = errors.New("the branch moved")

// push is one run of Publish.
type push struct {
	Job
	*repository
	remote forge.Remote
	// sign is nil when commits go unsigned.
	sign   signer
	record *record
	header export.Header
	// copied stands for the header's commit upstream. Without signing or squashing, it is that commit.
	copied string
}

// Publish pushes the slot's branch, and tells the sandbox that it did.
func Publish(ctx context.Context, job Job, sandbox Sandbox) (Result, error) {
	p, err := newPush(job)
	if err != nil {
		return Result{}, err
	}
	// The stream is asked for under the lock, or an older tip could replace a newer.
	lock, err := lockFolder(ctx, job.Dir)
	if err != nil {
		return Result{}, fmt.Errorf("wait for another push of slot %s: %w", job.Slot, err)
	}
	defer filelock.Release(lock)

	scratch := filepath.Join(job.Dir, "scratch")
	// A publisher that was killed left its repository here.
	_ = os.RemoveAll(scratch)
	defer func() { _ = os.RemoveAll(scratch) }()
	if p.repository, err = newRepository(ctx, scratch, job.Cache); err != nil {
		return Result{}, err
	}
	if p.record, err = loadRecord(job.Dir); err != nil {
		return Result{}, err
	}
	if job.movedFrom != "" && p.record.MovedTo != job.URL {
		p.record.MovedTo, p.record.Uploaded = job.URL, nil
	}
	return p.run(ctx, sandbox)
}

func newPush(job Job) (*push, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	remote, err := newRemote(job)
	if err != nil {
		return nil, err
	}
	sign, err := newSigner(job.SSHSigningKey, job.GPGSigningKey, job.Credential.Identity)
	return &push{Job: job, remote: remote, sign: sign}, err
}

func lockFolder(ctx context.Context, dir string) (*os.File, error) {
	if err := durable.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return filelock.Take(ctx, filelock.Exclusive, filepath.Join(dir, "lock"))
}

func (p *push) run(ctx context.Context, sandbox Sandbox) (Result, error) {
	if p.git(nil, nil, "check-ref-format", p.ref()) != nil {
		return Result{}, errors.Join(ctx.Err(), refusal.Invalid("%q is not a branch's name", p.Branch).
			Fix("create the sandbox with a --branch that git check-ref-format accepts"))
	}
	if err := p.checkAgentMay(ctx); err != nil {
		return Result{}, err
	}
	if err := p.receive(ctx, sandbox); err != nil {
		return Result{}, err
	}
	if err := p.checkOnBranch(); err != nil {
		return Result{}, err
	}
	if err := p.seedRefs(); err != nil {
		return Result{}, err
	}
	for range attempts {
		result, err := p.attempt(ctx)
		if errors.Is(err, errMoved) {
			continue
		}
		if err != nil {
			return Result{}, err
		}
		_, result.isOwn = p.record.Floors[result.New]
		work, notes := p.leftOut()
		result.LeftOut, result.Notes = work, append(result.Notes, notes...)
		if err := sandbox.Note(ctx, p.receipt(result)); err != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("the sandbox counts this work as unpublished until the next push: %v", err))
		}
		return result, nil
	}
	return Result{}, refusal.New(gitshelf.ErrConflict, "%s of %s kept moving during the push", p.Branch, p.remote.URL).
		Fix("push again:%s", p.thenPush())
}

func (p *push) receipt(result Result) export.Receipt {
	receipt := export.Receipt{Slot: p.Slot, Commit: p.header.Commit}
	// After a rename the sandbox's cache never gets the branch, so there is nothing to follow.
	if result.New != "" && p.movedFrom == "" {
		receipt.Copy, receipt.Tip = p.copied, result.New
	}
	return receipt
}

func (p *push) attempt(ctx context.Context) (Result, error) {
	up, err := p.survey(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{URL: p.remote.URL.String(), Branch: p.Branch, Old: up.branch, New: up.branch}
	deleted, err := p.wasDeleted(up)
	if err != nil {
		return Result{}, err
	}
	if deleted && !p.Force {
		if stays, err := p.staysDeleted(up); err != nil || stays {
			result.Notes = []string{p.deletedNote(false)}
			return result, cmp.Or(p.checkNothingNew(), err)
		}
	}
	made, err := p.recreate(up)
	if err != nil {
		return Result{}, err
	}
	p.copied = made.tip
	move, err := p.decide(up, made.tip)
	switch {
	case err != nil:
		return Result{}, err
	case move == behind && p.Asked != nil && p.Force:
		return Result{}, refusal.New(gitshelf.ErrConflict, "someone else's commits are on top of upstream's %s, and a push may not overwrite those", p.Branch).
			Fix("take them, and then undo any commit of yours with git revert:\n  %s", p.gitCommand("pull", "--no-rebase", "--no-edit", "--autostash", "origin", p.Branch))
	case move == behind:
		result.Notes = []string{fmt.Sprintf("upstream's %s has commits that the sandbox's lacks", p.Branch)}
		return result, p.checkNothingNew()
	case move == stay:
		return result, p.checkNothingNew()
	case deleted:
		result.Notes = []string{p.deletedNote(true)}
	}
	gained, err := p.git.Walk([]string{made.tip}, up.tips, "--topo-order", "--reverse")
	if err != nil {
		return Result{}, err
	}
	if err := p.checkSecrets(up, made, gained); err != nil {
		return Result{}, err
	}
	result.New, result.Commits, result.Forced = made.tip, len(gained), move == replace
	result.Signed, result.Squashed = p.sign != nil && len(gained) > 0, p.Squash && len(gained) > 0
	if p.Asked != nil && p.Asked.DryRun {
		return result, nil
	}
	return result, p.send(ctx, up, made.tip)
}

func (p *push) send(ctx context.Context, up upstream, tip string) error {
	if err := p.uploadLFS(ctx, up, tip); err != nil {
		return err
	}
	// The record goes first. If the push then lands unseen, the next one finds
	// its own commits upstream; if it does not land, the record names nothing there.
	p.record.intend(up.branch, tip)
	p.record.LeftOut = nil
	for _, stray := range p.header.Strays {
		p.record.LeftOut = append(p.record.LeftOut, stray.Tip)
	}
	if err := p.record.save(); err != nil {
		return err
	}
	return p.pushBranch(ctx, up.branch, tip)
}
