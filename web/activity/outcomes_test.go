package activity_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func TestDemand_showsItsBranchesAndPullRequests(t *testing.T) {
	f, ctx := start(t), t.Context()
	agent, other := f.agent("fix", "Ada"), f.agent("other", "Grace")
	report := func(outcome gitshelf.Outcome) (gitshelf.Event, error) {
		outcome.Sandbox, outcome.Demand = "fix-1", "fix"
		return agent.ReportOutcome(ctx, project, outcome, "")
	}
	branch := gitshelf.PublishedBranch{Slot: "app", URL: "https://git.example/acme/app.git", Name: "gitshelf/fix", Commit: strings.Repeat("a", 40)}
	pull := gitshelf.PullRequest{
		Slot: "app", Number: 7, URL: "https://git.example/acme/app/pulls/7", Title: webtest.Hostile, State: gitshelf.PullRequestOpen, Branch: branch.Name, Base: "main",
	}
	expect.Value(report(gitshelf.Outcome{Branch: &branch}))(t)
	opened := expect.Value(report(gitshelf.Outcome{PullRequest: &pull, Opened: true}))(t)
	expect.Equal(t, "the event of one that has not changed", expect.Value(report(gitshelf.Outcome{PullRequest: &pull}))(t).Seq, opened.Seq)
	branch.Commit, pull.State = strings.Repeat("b", 40), gitshelf.PullRequestMerged
	expect.Value(report(gitshelf.Outcome{Branch: &branch}))(t)
	expect.Equal(t, "the type after a change", expect.Value(report(gitshelf.Outcome{PullRequest: &pull}))(t).Type, gitshelf.EventPullRequestUpdated)
	exited := expect.Value(report(gitshelf.Outcome{ExitStatus: new(0)}))(t)
	branch.Before = branch.Commit
	expect.Equal(t, "a branch that has not moved is known", expect.Value(report(gitshelf.Outcome{Branch: &branch}))(t).Seq < exited.Seq, true)

	script, login := pull, branch
	script.URL, login.URL = "javascript:alert(1)", "https://me:secret@git.example/acme/app.git"
	for want, outcome := range map[string]gitshelf.Outcome{
		"not that of a page": {PullRequest: &script}, "not that of a repository": {Branch: &login}, "one thing": {Branch: &branch, ExitStatus: new(1)},
	} {
		_, err := report(outcome)
		expect.Refused(t, err, gitshelf.ErrInvalid, want)
	}
	_, err := other.ReportOutcome(ctx, project, gitshelf.Outcome{Sandbox: "fix-1", Demand: "fix", ExitStatus: new(0)}, "")
	expect.Refused(t, err, gitshelf.ErrForbidden, "")
	expect.Equal(t, "pull requests that another demand sees", len(expect.Value(other.Demand(ctx, project, "fix"))(t).PullRequests), 0)

	page := f.member("Linus", gitshelf.AccessRead).Get(f.URL.Demand(project, "fix")).Want(http.StatusOK).WantText("merged #7", "gitshelf/fix at bbbbbbbbbbbb")
	f.wantCount(page, "#code li", 2)
	expect.Equal(t, "the link", page.Find("#code a").AttrOr("href", ""), pull.URL)
	page.WantText("Unverified")
	pull.State = gitshelf.PullRequestOpen
	for _, outcome := range []gitshelf.Outcome{{PullRequest: &pull}, {Branch: &branch}} {
		outcome.Sandbox, outcome.Demand = "fix-1", "fix"
		expect.Value(f.API.ReportOutcome(ctx, project, outcome, ""))(t)
	}
	pull.State, pull.Title = gitshelf.PullRequestMerged, "By the agent"
	expect.Value(report(gitshelf.Outcome{PullRequest: &pull}))(t)
	f.admin.Get(f.URL.Demand(project, "fix")).WantText("open #7", "As its sandboxes last reported them")
	f.admin.Get(f.URL.Timeline(project)).WantText("opened the pull request #7", "published the branch gitshelf/fix", "fix-1 with status 0")
}
