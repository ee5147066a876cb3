package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
)

// github is github.com, or GitHub Enterprise.
type github struct{ hub }

func openGitHub(ctx context.Context, api forgeapi.Client, path string) (repository, error) {
	h, err := openHub(ctx, api, path)
	return github{h}, err
}

func (g github) lastMessage(ctx context.Context, branch string) (string, error) {
	found, err := forgeapi.Get[struct {
		Commit struct{ Commit struct{ Message string } }
	}](ctx, g.api, "/branches/"+escapeSegments(branch))
	return found.Commit.Commit.Message, err
}

func (g github) pulls(ctx context.Context, branch string, open bool) ([]pull, error) {
	// The filter still lets through a fork that has the same owner.
	query := url.Values{"state": {stateFilter(open)}, "head": {g.repo.Owner.Login + ":" + branch}}
	all, err := list[hubPull](ctx, g.api, "/pulls?"+query.Encode())
	return g.own(all, branch, hubPull.view), err
}

func (g github) create(ctx context.Context, p proposal) (pull, error) {
	made, err := forgeapi.Send[hubPull](ctx, g.api, http.MethodPost, "/pulls", p)
	return made.view(), err
}

func (g github) update(ctx context.Context, on pull, changes edit) (pull, error) {
	changed, err := forgeapi.Send[hubPull](ctx, g.api, http.MethodPatch, pullPath(on, ""), changes)
	return changed.view(), err
}

type githubRun struct {
	Name, Status, Conclusion string
	URL                      string `json:"html_url"`
	Output                   struct{ Title string }
}

type githubRuns struct {
	Runs []githubRun `json:"check_runs"`
}

// checks reads both kinds, as a credential may be allowed only one.
func (g github) checks(ctx context.Context, on pull) ([]gitshelf.PullRequestCheck, error) {
	checks, unread := g.statuses(ctx, on)
	runs, err := listWithin(ctx, g.api, "/commits/"+escapeSegments(on.Commit)+"/check-runs", func(page githubRuns) []githubRun { return page.Runs })
	for _, run := range runs {
		state := gitshelf.CheckPending
		if run.Status == "completed" {
			state = cmp.Or(hubStates[run.Conclusion], gitshelf.CheckFailed)
		}
		checks = append(checks, gitshelf.PullRequestCheck{Name: run.Name, State: state, Summary: run.Output.Title, URL: run.URL})
	}
	return checks, cmp.Or(unread, err)
}

type githubLineComment struct {
	hubComment
	Path string
	// Line is null once later commits have changed it.
	Line         int
	OriginalLine int   `json:"original_line"`
	InReplyTo    int64 `json:"in_reply_to_id"`
	Review       int64 `json:"pull_request_review_id"`
}

func (l githubLineComment) comment() comment {
	c := l.as(lineComment)
	// GitHub takes a reply only to the comment that began a thread.
	c.Path, c.Line, c.thread.id = l.Path, cmp.Or(l.Line, l.OriginalLine), fmt.Sprint(cmp.Or(l.InReplyTo, l.ID))
	if l.InReplyTo != 0 {
		c.ReplyTo = commentID(lineComment, l.InReplyTo)
	}
	return c
}

func (g github) comments(ctx context.Context, on pull) ([]comment, error) {
	comments, reviews, err := g.discussion(ctx, on)
	if err != nil {
		return nil, err
	}
	lines, err := list[githubLineComment](ctx, g.api, pullPath(on, "/comments"))
	for _, l := range lines {
		if !slices.ContainsFunc(reviews, func(r hubReview) bool { return r.ID == l.Review && r.isPending() }) {
			comments = append(comments, l.comment())
		}
	}
	return comments, err
}

func (g github) reply(ctx context.Context, on pull, to comment, body string) (comment, error) {
	made, err := forgeapi.Send[githubLineComment](ctx, g.api, http.MethodPost, pullPath(on, "/comments/"+to.thread.id+"/replies"), commentBody{body})
	return made.comment(), err
}
