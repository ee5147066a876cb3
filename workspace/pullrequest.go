package workspace

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
)

// OpenedPullRequest is what [Manager.OpenPullRequest] did.
type OpenedPullRequest struct {
	gitshelf.PullRequest
	// Change is "opened", "updated" or "unchanged".
	Change string `json:"change"`
}

// OpenPullRequest opens the pull request of a pushed slot's branch, or updates the one that is
// open. The sandbox must be ready, and its branch published. It spends the push credential.
func (m *Manager) OpenPullRequest(ctx context.Context, name string, text gitshelf.PullRequestText) (OpenedPullRequest, error) {
	result, err := m.executor.PullRequest(ctx, name, text.Slot, pr.Request{Action: pr.Open, Title: text.Title, Body: text.Body}, m.revise)
	return OpenedPullRequest{result.PullRequest, result.Change}, err
}

// PullRequest reads the branch's open pull request, or else its last one. With none it fails
// with gitshelf.ErrNotFound. The slot may be empty when the workspace pushes only one.
func (m *Manager) PullRequest(ctx context.Context, name, slot string) (gitshelf.PullRequestView, error) {
	result, err := m.executor.PullRequest(ctx, name, slot, pr.Request{Action: pr.Show}, m.revise)
	return result.PullRequestView, err
}

// CommentOnPullRequest adds a comment to the one that [Manager.PullRequest] reads.
func (m *Manager) CommentOnPullRequest(ctx context.Context, name string, reply gitshelf.PullRequestReply) (gitshelf.PullRequestComment, error) {
	result, err := m.executor.PullRequest(ctx, name, reply.Slot, pr.Request{Action: pr.Comment, Body: reply.Body, ReplyTo: reply.ReplyTo}, m.revise)
	return result.Added, err
}
