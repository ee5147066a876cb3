package attention

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const maxReasonBytes = 4096

// Approve lands a proposal as it was shown, with the approver's edits.
func (s *Service) Approve(ctx context.Context, call access.Call, name, id string, approval gitshelf.Approval) (gitshelf.AttentionItem, error) {
	project, err := s.Access.OpenForPerson(ctx, call, name, "approve a proposal")
	if err != nil {
		return gitshelf.AttentionItem{}, err
	}
	// The paths are held to the rules of a commit's, which has each only once.
	paths := slices.Clone(approval.Files)
	for _, path := range approval.Skip {
		paths = append(paths, gitshelf.FileEdit{Path: path})
	}
	if len(paths) > 0 {
		if err := input.CheckCommit(gitshelf.CommitRequest{Message: "Approve", Files: paths}); err != nil {
			return gitshelf.AttentionItem{}, err
		}
	}
	approval.IdempotencyKey = ""
	w := write.Request{Call: call, Project: project, Key: write.KeyOf(call, "approve "+id, approval)}
	return s.decide(ctx, w, id, func(a *write.Attempt, p *push.Push, item journal.AttentionItem) (push.Purpose, error) {
		return p.Approve(ctx, a.Snapshot, item, approval, a.Now)
	})
}

// Reject closes a proposal, with a reason that its demand can read.
func (s *Service) Reject(ctx context.Context, call access.Call, name, id string, rejection gitshelf.Rejection) (gitshelf.AttentionItem, error) {
	project, err := s.Access.OpenForPerson(ctx, call, name, "reject a proposal")
	if err != nil {
		return gitshelf.AttentionItem{}, err
	}
	switch reason := rejection.Reason; {
	case len(reason) > maxReasonBytes:
		return gitshelf.AttentionItem{}, refusal.New(gitshelf.ErrTooLarge, "a reason may be %d bytes at most", maxReasonBytes).Fix("shorten it")
	case strings.TrimSpace(reason) == "" || !utf8.ValidString(reason) || strings.Contains(reason, "\x00"):
		return gitshelf.AttentionItem{}, refusal.Invalid("the reason is empty, or is not UTF-8 text").
			Fix("say in a sentence why not, so that the agent does not propose it again")
	}
	return s.reject(ctx, write.Request{Call: call, Project: project, Key: write.KeyOf(call, "reject "+id, rejection)}, id, rejection)
}

func (s *Service) reject(ctx context.Context, w write.Request, id string, rejection gitshelf.Rejection) (gitshelf.AttentionItem, error) {
	return s.decide(ctx, w, id, func(a *write.Attempt, p *push.Push, item journal.AttentionItem) (push.Purpose, error) {
		return push.Purpose{}, p.Reject(ctx, a.Snapshot, a.Draft, item, rejection)
	})
}

// decide runs prepare on an open proposal, under the project's lock, and returns the item afterwards.
func (s *Service) decide(
	ctx context.Context, w write.Request, id string, prepare func(*write.Attempt, *push.Push, journal.AttentionItem) (push.Purpose, error),
) (gitshelf.AttentionItem, error) {
	_, err := s.Pushes.Compose(ctx, w, func(a *write.Attempt, p *push.Push) (push.Purpose, error) {
		item, err := s.findUnresolved(ctx, a.Project, id)
		switch {
		case err != nil:
			return push.Purpose{}, err
		case item.Kind != gitshelf.AttentionProposal:
			return push.Purpose{}, refusal.Invalid("the item is of the kind %s, and no proposal", item.Kind).
				Fix("see how to resolve it with: gitshelf attention show %s %s", a.Project.Name, item.ID)
		case a.Snapshot.Refs().Get(item.Ref).String() != item.Commit:
			return push.Purpose{}, journal.ErrMoved
		}
		return prepare(a, p, item)
	})
	if err != nil {
		return gitshelf.AttentionItem{}, err
	}
	item, err := s.findAttention(ctx, w.Project, id)
	return item.AttentionItem, err
}
