// Package pullrequest opens, reads and comments on the pull request of one branch.
//
// A caller names no pull request: it is looked up by the branch, in the branch's own
// repository. The port has no way to merge, approve, close or retarget, and all text
// is made inert before a forge or a bot reads it. The forges' SDKs are left out, as
// they would add much to a first build for the few calls that are made.
package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
)

const (
	// maxPages bounds every list.
	maxPages = 50
	// A view is read by a model, so one comment and all together have a budget.
	maxCommentBytes, maxDiscussionBytes = 16 << 10, 128 << 10
)

// Branch is a published branch. Nothing in it comes from the sandbox.
type Branch struct {
	// Remote has the repository's URL, and a credential for HTTPS whatever its scheme.
	Remote forge.Remote
	// API is the URL of the forge's API, or "" to look for it at the repository's host.
	API        string
	Slot, Name string
	// Base is what the branch was cut from. Unless that is another branch, the default one stands in.
	Base string
	// Draft is for a new pull request. Only people change that later.
	Draft  bool
	Author Author
	// PushCommand and OpenCommand are what the reader of a refusal runs to push, and to open.
	PushCommand, OpenCommand string
}

// Change says what Open did.
type Change string

// The changes.
const (
	Opened    Change = "opened"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
)

// Open opens the branch's pull request, or gives the open one the title and body that are not empty.
func (b Branch) Open(ctx context.Context, title, body string) (view gitshelf.PullRequestView, change Change, err error) {
	if title, err = checkTitle(title); err == nil {
		err = checkBody("the body", body)
	}
	if err != nil {
		return view, "", err
	}
	err = b.with(ctx, func(repo repository) (err error) {
		view, change, err = b.open(ctx, repo, title, body)
		return err
	})
	view.Slot = b.Slot
	return view, change, err
}

func (b Branch) open(ctx context.Context, repo repository, title, body string) (pull, Change, error) {
	open, err := repo.pulls(ctx, b.Name, true)
	if err == nil && len(open) == 0 {
		created, refused := b.create(ctx, repo, title, body)
		if status := forgeapi.Status(refused); status != http.StatusConflict && status != http.StatusUnprocessableEntity {
			return created, Opened, refused
		}
		// Another thread of the agent may have come first.
		if open, err = repo.pulls(ctx, b.Name, true); err == nil && len(open) == 0 {
			err = refused
		}
	}
	if err != nil {
		return pull{}, "", err
	}
	found, changes := b.choose(open), edit{}
	if title != found.Title {
		changes.Title = title
	}
	if described := b.Author.describe(found.Body, body); body != "" && described != found.Body {
		changes.Body = described
	}
	if changes == (edit{}) {
		return found, Unchanged, nil
	}
	found, err = repo.update(ctx, found, changes)
	return found, Updated, err
}

func (b Branch) create(ctx context.Context, repo repository, title, body string) (pull, error) {
	message, err := repo.lastMessage(ctx, b.Name)
	if isAbsent(err) {
		return pull{}, refusal.New(gitshelf.ErrConflict, "%s has no branch %s yet", b.Remote.URL, b.Name).
			Fix("commit, and publish it first:\n  %s", b.PushCommand)
	}
	if err != nil {
		return pull{}, err
	}
	base := repo.defaultBranch()
	if named := b.baseName(); named != "" && named != base && named != b.Name {
		if _, err := repo.lastMessage(ctx, named); err == nil {
			base = named
		} else if !isAbsent(err) {
			return pull{}, err
		}
	}
	if base == b.Name {
		return pull{}, refusal.New(gitshelf.ErrRefused, "%s is the default branch of %s, so there is nothing to merge it into", b.Name, b.Remote.URL).
			Fix("what is pushed is there already; for a review, work in a sandbox that has a branch of its own")
	}
	title = cmp.Or(title, subject(message), b.Name)
	return repo.create(ctx, proposal{Title: title, Body: b.Author.describe("", body), Head: b.Name, Base: base, Draft: b.Draft})
}

func (b Branch) baseName() string { return strings.TrimPrefix(b.Base, "refs/heads/") }

// isAbsent takes a redirect for GitHub's answer about a branch that was renamed.
func isAbsent(err error) bool {
	return forgeapi.Status(err) == http.StatusNotFound || forgeapi.Status(err) == http.StatusMovedPermanently
}

// choose takes the pull request into the branch's base, or else the newest.
func (b Branch) choose(found []pull) pull {
	slices.SortFunc(found, func(x, y pull) int { return cmp.Compare(y.Number, x.Number) })
	return found[max(0, slices.IndexFunc(found, func(p pull) bool { return p.Base == b.baseName() }))]
}

// find returns the open pull request, or else the last one.
func (b Branch) find(ctx context.Context, repo repository) (pull, error) {
	for _, open := range []bool{true, false} {
		found, err := repo.pulls(ctx, b.Name, open)
		if err != nil {
			return pull{}, err
		}
		if len(found) > 0 {
			chosen := b.choose(found)
			chosen.Slot = b.Slot
			return chosen, nil
		}
	}
	return pull{}, refusal.New(gitshelf.ErrNotFound, "%s of %s has no pull request", b.Name, b.Remote.URL).Fix("open one:\n  %s", b.OpenCommand)
}

// Show reads the pull request with its checks and comments.
func (b Branch) Show(ctx context.Context) (view gitshelf.PullRequestView, _ error) {
	err := b.with(ctx, func(repo repository) (err error) {
		if view, err = b.find(ctx, repo); err != nil {
			return err
		}
		view.Checks, err = repo.checks(ctx, view)
		// The review is worth reading without them.
		if isDenied(err) || isAbsent(err) {
			view.Omitted = append(view.Omitted, fmt.Sprintf("some checks, which the credential cannot read (%v)", err))
		} else if err != nil {
			return err
		}
		view.Checks = append([]gitshelf.PullRequestCheck{}, view.Checks...)
		comments, err := repo.comments(ctx, view)
		addDiscussion(&view, comments)
		return err
	})
	return view, err
}

// addDiscussion keeps the newest comments that fit.
func addDiscussion(view *pull, comments []comment) {
	// A verdict without a time is how things stand now.
	slices.SortStableFunc(comments, func(x, y comment) int {
		if x.Time.IsZero() || y.Time.IsZero() {
			return y.Time.Compare(x.Time)
		}
		return x.Time.Compare(y.Time)
	})
	// entryBytes stands for a comment's other fields.
	const entryBytes = 200
	view.Comments = []gitshelf.PullRequestComment{}
	left := maxDiscussionBytes
	for i, c := range slices.Backward(comments) {
		short := clip.Bytes(c.Body, maxCommentBytes)
		if left -= len(short) + entryBytes; left < 0 {
			view.Omitted = append(view.Omitted, fmt.Sprintf("the oldest %d comments", i+1))
			break
		}
		if short != c.Body {
			c.Body, view.Omitted = short, append(view.Omitted, "the end of comment "+c.ID)
		}
		view.Comments = append(view.Comments, c.PullRequestComment)
	}
	slices.Reverse(view.Comments)
}

// Comment adds a comment. With replyTo, which is the ID of one, it answers that.
func (b Branch) Comment(ctx context.Context, body, replyTo string) (on gitshelf.PullRequestView, added gitshelf.PullRequestComment, _ error) {
	if isBlank(body) {
		return on, added, refusal.Invalid("the comment is empty").Fix("give its text")
	}
	if err := checkBody("the comment", body); err != nil {
		return on, added, err
	}
	err := b.with(ctx, func(repo repository) (err error) {
		if on, err = b.find(ctx, repo); err != nil {
			return err
		}
		var answered comment
		if replyTo != "" {
			if answered, err = findComment(ctx, repo, on, replyTo); err != nil {
				return err
			}
		}
		var made comment
		if answered.thread == (thread{}) {
			made, err = repo.comment(ctx, on, b.Author.say(body, answered.PullRequestComment))
		} else {
			made, err = repo.reply(ctx, on, answered, b.Author.say(body, gitshelf.PullRequestComment{}))
			made.ReplyTo = cmp.Or(answered.ReplyTo, answered.ID)
		}
		added = made.PullRequestComment
		return err
	})
	return on, added, err
}

// findComment looks among the pull request's own, so that an id leads to no other.
func findComment(ctx context.Context, repo repository, on pull, id string) (comment, error) {
	comments, err := repo.comments(ctx, on)
	if err != nil {
		return comment{}, err
	}
	if at := slices.IndexFunc(comments, func(c comment) bool { return c.ID == id }); at >= 0 {
		return comments[at], nil
	}
	return comment{}, refusal.New(gitshelf.ErrNotFound, "pull request #%d has no comment %.80q", on.Number, id).
		Fix("give an id as pr show prints it, or none for a comment of its own")
}
