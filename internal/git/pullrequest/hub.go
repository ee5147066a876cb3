package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
)

// hub is the part of GitHub's API that Gitea has copied.
type hub struct {
	// api's Base is the repository's own URL.
	api  forgeapi.Client
	repo hubRepository
}

type hubRepository struct {
	ID            int64
	DefaultBranch string `json:"default_branch"`
	Owner         hubUser
}

type hubUser struct{ Login string }

func openHub(ctx context.Context, api forgeapi.Client, path string) (hub, error) {
	api.Base += "/repos/" + escapeSegments(path)
	repo, err := forgeapi.Get[hubRepository](ctx, api, "")
	if err == nil && repo.ID == 0 {
		err = forgeapi.ErrNotAPI
	}
	return hub{api, repo}, err
}

func (h hub) defaultBranch() string { return h.repo.DefaultBranch }

type hubPull struct {
	Number             int64
	Title, Body, State string
	URL                string `json:"html_url"`
	Draft              bool
	MergedAt           *time.Time `json:"merged_at"`
	User               hubUser
	Head, Base         struct {
		Label, Ref, SHA string
		// Repo is null when a fork was deleted.
		Repo struct{ ID int64 }
	}
}

func (p hubPull) view() pull {
	state := gitshelf.PullRequestClosed
	if p.State == "open" {
		state = gitshelf.PullRequestOpen
	} else if p.MergedAt != nil {
		state = gitshelf.PullRequestMerged
	}
	return pull{
		PullRequest: gitshelf.PullRequest{Number: p.Number, URL: p.URL, Title: p.Title, State: state, Draft: p.Draft, Branch: p.Head.Ref, Base: p.Base.Ref},
		Author:      p.User.Login, Body: p.Body, Commit: p.Head.SHA,
	}
}

// own keeps the pull requests that come from a branch of this repository.
func (h hub) own(all []hubPull, branch string, view func(hubPull) pull) (own []pull) {
	for _, p := range all {
		if found := view(p); p.Head.Repo.ID == h.repo.ID && found.Branch == branch {
			own = append(own, found)
		}
	}
	return own
}

func stateFilter(open bool) string {
	if open {
		return "open"
	}
	return "closed"
}

func pullPath(on pull, rest string) string { return fmt.Sprintf("/pulls/%d%s", on.Number, rest) }

type hubComment struct {
	ID        int64
	User      hubUser
	Body      string
	URL       string    `json:"html_url"`
	CreatedAt time.Time `json:"created_at"`
}

func (c hubComment) as(kind string) comment {
	return comment{PullRequestComment: gitshelf.PullRequestComment{ID: commentID(kind, c.ID), Author: c.User.Login, Time: c.CreatedAt, Body: c.Body, URL: c.URL}}
}

func commentsPath(on pull) string { return fmt.Sprintf("/issues/%d/comments", on.Number) }

func (h hub) comment(ctx context.Context, on pull, body string) (comment, error) {
	made, err := forgeapi.Send[hubComment](ctx, h.api, http.MethodPost, commentsPath(on), commentBody{body})
	return made.as(plainComment), err
}

type hubReview struct {
	hubComment
	State       string
	SubmittedAt time.Time `json:"submitted_at"`
	// Only Gitea has these.
	Dismissed bool
	Comments  int `json:"comments_count"`
}

var hubVerdicts = map[string]gitshelf.Verdict{
	"APPROVED": gitshelf.VerdictApproved, "DISMISSED": gitshelf.VerdictDismissed,
	"CHANGES_REQUESTED": gitshelf.VerdictChangesRequested, "REQUEST_CHANGES": gitshelf.VerdictChangesRequested,
}

func (r hubReview) isPending() bool { return r.State == "PENDING" }

// discussion returns the comments and reviews that are not on a line, and every review.
func (h hub) discussion(ctx context.Context, on pull) (comments []comment, reviews []hubReview, _ error) {
	plain, err := list[hubComment](ctx, h.api, commentsPath(on))
	if err != nil {
		return nil, nil, err
	}
	for _, c := range plain {
		comments = append(comments, c.as(plainComment))
	}
	reviews, err = list[hubReview](ctx, h.api, pullPath(on, "/reviews"))
	for _, r := range reviews {
		c := r.as(review)
		c.Time, c.Verdict = r.SubmittedAt, hubVerdicts[r.State]
		if r.Dismissed && c.Verdict != "" {
			c.Verdict = gitshelf.VerdictDismissed
		}
		// One with neither only holds comments on lines, or asks someone for a review.
		if !r.isPending() && (c.Verdict != "" || c.Body != "") {
			comments = append(comments, c)
		}
	}
	return comments, reviews, err
}

type hubStatus struct {
	ID                   int64
	Context, Description string
	// GitHub has State, and Gitea Status.
	State, Status string
	URL           string `json:"target_url"`
}

var hubStates = map[string]gitshelf.CheckState{
	"pending": gitshelf.CheckPending, "success": gitshelf.CheckPassed,
	"neutral": gitshelf.CheckNeutral, "skipped": gitshelf.CheckNeutral, "warning": gitshelf.CheckNeutral,
}

// statuses returns the last commit status of each name.
func (h hub) statuses(ctx context.Context, on pull) (checks []gitshelf.PullRequestCheck, _ error) {
	all, err := list[hubStatus](ctx, h.api, "/commits/"+escapeSegments(on.Commit)+"/statuses")
	slices.SortFunc(all, func(x, y hubStatus) int { return cmp.Or(cmp.Compare(x.Context, y.Context), cmp.Compare(y.ID, x.ID)) })
	for _, s := range slices.CompactFunc(all, func(x, y hubStatus) bool { return x.Context == y.Context }) {
		state := cmp.Or(hubStates[cmp.Or(s.State, s.Status)], gitshelf.CheckFailed)
		checks = append(checks, gitshelf.PullRequestCheck{Name: s.Context, State: state, Summary: s.Description, URL: s.URL})
	}
	return checks, err
}
