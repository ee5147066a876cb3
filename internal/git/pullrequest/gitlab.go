package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
)

type gitlab struct {
	// api's Base is the project's own URL.
	api     forgeapi.Client
	project gitlabProject
}

type gitlabProject struct {
	ID            int64
	DefaultBranch string `json:"default_branch"`
}

type gitlabUser struct {
	ID       int64
	Username string
}

var gitlabDraft = draftPrefix{"Draft: ", regexp.MustCompile(`(?i)^(Draft:|\[Draft\]|\(Draft\))\s*`)}

func openGitLab(ctx context.Context, api forgeapi.Client, path string) (repository, error) {
	project, err := forgeapi.Get[gitlabProject](ctx, api, "/projects/"+url.PathEscape(path))
	if err == nil && project.ID == 0 {
		err = forgeapi.ErrNotAPI
	}
	// By its number, the project is found even if the path is an old name of it.
	api.Base += fmt.Sprint("/projects/", project.ID)
	return gitlab{api, project}, err
}

func (g gitlab) defaultBranch() string { return g.project.DefaultBranch }

func (g gitlab) lastMessage(ctx context.Context, branch string) (string, error) {
	found, err := forgeapi.Get[struct{ Commit struct{ Message string } }](ctx, g.api, "/repository/branches/"+url.PathEscape(branch))
	return found.Commit.Message, err
}

type mergeRequest struct {
	IID                            int64
	Title, Description, State, SHA string
	URL                            string `json:"web_url"`
	Author                         gitlabUser
	SourceProject                  int64  `json:"source_project_id"`
	SourceBranch                   string `json:"source_branch"`
	TargetBranch                   string `json:"target_branch"`
	// Pipeline is not in a list.
	Pipeline *gitlabJob `json:"head_pipeline"`
}

// gitlabStates has locked for the moment of a merge.
var gitlabStates = map[string]gitshelf.PullRequestState{"opened": gitshelf.PullRequestOpen, "locked": gitshelf.PullRequestOpen, "merged": gitshelf.PullRequestMerged}

func (m mergeRequest) view() pull {
	title, draft := gitlabDraft.cut(m.Title)
	return pull{
		PullRequest: gitshelf.PullRequest{
			Number: m.IID, URL: m.URL, Title: title, State: cmp.Or(gitlabStates[m.State], gitshelf.PullRequestClosed), Draft: draft,
			Branch: m.SourceBranch, Base: m.TargetBranch,
		},
		Author: m.Author.Username, Body: m.Description, Commit: m.SHA,
	}
}

func mergePath(on pull, rest string) string {
	return fmt.Sprintf("/merge_requests/%d%s", on.Number, rest)
}

func (g gitlab) pulls(ctx context.Context, branch string, open bool) (own []pull, _ error) {
	all, err := list[mergeRequest](ctx, g.api, "/merge_requests?"+url.Values{"state": {"all"}, "source_branch": {branch}}.Encode())
	for _, m := range all {
		if view := m.view(); m.SourceProject == g.project.ID && view.Branch == branch && open == (view.State == gitshelf.PullRequestOpen) {
			own = append(own, view)
		}
	}
	return own, err
}

type mergeRequestFields struct {
	Title        string `json:"title,omitempty"`
	Description  string `json:"description,omitempty"`
	SourceBranch string `json:"source_branch,omitempty"`
	TargetBranch string `json:"target_branch,omitempty"`
}

func (g gitlab) create(ctx context.Context, p proposal) (pull, error) {
	fields := mergeRequestFields{gitlabDraft.on(p.Title, p.Draft), p.Body, p.Head, p.Base}
	made, err := forgeapi.Send[mergeRequest](ctx, g.api, http.MethodPost, "/merge_requests", fields)
	return made.view(), err
}

// quickAction is a line that GitLab runs.
var quickAction = regexp.MustCompile(`(?m)^/(\w+\b[^/\n]|\w+$)`)

func (g gitlab) update(ctx context.Context, on pull, changes edit) (pull, error) {
	// People's part of the description is sent again too, and would run with our rights.
	description := quickAction.ReplaceAllString(changes.Body, "/"+gap+"${1}")
	fields := mergeRequestFields{Title: gitlabDraft.on(changes.Title, on.Draft), Description: description}
	changed, err := forgeapi.Send[mergeRequest](ctx, g.api, http.MethodPut, mergePath(on, ""), fields)
	return changed.view(), err
}

// gitlabJob is a job, or a whole pipeline.
type gitlabJob struct {
	ID           int64
	Name, Status string
	URL          string `json:"web_url"`
	MayFail      bool   `json:"allow_failure"`
	Reason       string `json:"failure_reason"`
}

var gitlabChecks = map[string]gitshelf.CheckState{
	"success": gitshelf.CheckPassed, "failed": gitshelf.CheckFailed, "canceled": gitshelf.CheckFailed,
	"skipped": gitshelf.CheckNeutral, "manual": gitshelf.CheckNeutral,
}

func (j gitlabJob) check(name string) gitshelf.PullRequestCheck {
	state := cmp.Or(gitlabChecks[j.Status], gitshelf.CheckPending)
	if state == gitshelf.CheckFailed && j.MayFail {
		state = gitshelf.CheckNeutral
	}
	return gitshelf.PullRequestCheck{Name: name, State: state, Summary: j.Reason, URL: j.URL}
}

// checks goes by the pipeline, which may run on a merge and not on the branch's commit. Its
// own state covers what is no job: other services' statuses, and child pipelines.
func (g gitlab) checks(ctx context.Context, on pull) ([]gitshelf.PullRequestCheck, error) {
	whole, err := forgeapi.Get[mergeRequest](ctx, g.api, mergePath(on, ""))
	if err != nil || whole.Pipeline == nil {
		return nil, err
	}
	checks := []gitshelf.PullRequestCheck{whole.Pipeline.check("pipeline")}
	jobs, err := list[gitlabJob](ctx, g.api, fmt.Sprintf("/pipelines/%d/jobs", whole.Pipeline.ID))
	for _, job := range jobs {
		checks = append(checks, job.check(job.Name))
	}
	return checks, err
}

type gitlabNote struct {
	ID                                       int64
	Body                                     string
	Author                                   gitlabUser
	CreatedAt                                time.Time `json:"created_at"`
	System, Internal, Confidential, Resolved bool
	Position                                 struct {
		Path    string `json:"new_path"`
		NewLine int    `json:"new_line"`
		OldLine int    `json:"old_line"`
	}
}

func (n gitlabNote) comment(on pull) comment {
	return comment{PullRequestComment: gitshelf.PullRequestComment{
		ID: commentID(plainComment, n.ID), Author: n.Author.Username, Time: n.CreatedAt, Body: n.Body, URL: fmt.Sprint(on.URL, "#note_", n.ID),
		Path: n.Position.Path, Line: cmp.Or(n.Position.NewLine, n.Position.OldLine), Resolved: n.Resolved,
	}}
}

type gitlabDiscussion struct {
	ID    string
	Notes []gitlabNote
}

type gitlabReviewer struct {
	User  gitlabUser
	State string
}

var gitlabVerdicts = map[string]gitshelf.Verdict{"approved": gitshelf.VerdictApproved, "requested_changes": gitshelf.VerdictChangesRequested}

func (g gitlab) comments(ctx context.Context, on pull) (comments []comment, _ error) {
	discussions, err := list[gitlabDiscussion](ctx, g.api, mergePath(on, "/discussions"))
	if err != nil {
		return nil, err
	}
	for _, discussion := range discussions {
		first := ""
		for _, note := range discussion.Notes {
			// An internal note is kept from some readers, to whom an agent might repeat it.
			if note.System || note.Internal || note.Confidential {
				continue
			}
			c := note.comment(on)
			c.ReplyTo, c.thread.id = first, discussion.ID
			first, comments = cmp.Or(first, c.ID), append(comments, c)
		}
	}
	reviewers, err := list[gitlabReviewer](ctx, g.api, mergePath(on, "/reviewers"))
	for _, r := range reviewers {
		if verdict := gitlabVerdicts[r.State]; verdict != "" {
			comments = append(comments, comment{PullRequestComment: gitshelf.PullRequestComment{
				ID: commentID(review, r.User.ID), Author: r.User.Username, Verdict: verdict, URL: on.URL,
			}})
		}
	}
	return comments, err
}

func (g gitlab) comment(ctx context.Context, on pull, body string) (comment, error) {
	made, err := forgeapi.Send[gitlabNote](ctx, g.api, http.MethodPost, mergePath(on, "/notes"), commentBody{body})
	return made.comment(on), err
}

func (g gitlab) reply(ctx context.Context, on pull, to comment, body string) (comment, error) {
	made, err := forgeapi.Send[gitlabNote](ctx, g.api, http.MethodPost, mergePath(on, "/discussions/"+url.PathEscape(to.thread.id)+"/notes"), commentBody{body})
	return made.comment(on), err
}
