package pullrequest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// site is a repository on some forge, and what people and CI do there.
type site interface {
	remote() forge.Remote
	// commit cuts a branch from main, with a commit that adds a.txt.
	commit(branch, message string)
	// propose opens a person's pull request into main, and returns its number.
	propose(branch, body string, fromFork bool) int64
	say(number int64, note forgetest.Note)
	check(commit, name string, passed bool)
	markReady(number int64, title string)
	// merge deletes the branch too.
	merge(number int64)
}

const commands = "Done.\n/merge\n/approve\n/\rmerge\n```\n/close\n```\n@dependabot merge"

func branchOf(s site, name string) Branch {
	return Branch{
		Remote: s.remote(), Slot: "app", Name: name, Draft: true, Author: Author{Person: "Ada Lovelace", Demand: "fix-login", Agent: true},
		PushCommand: "git push", OpenCommand: "pr open",
	}
}

// contract is what holds on every forge.
func contract(t *testing.T, s site) {
	ctx, b := t.Context(), branchOf(s, "fix/a#1&b")
	open := func(b Branch, title, body string, want Change) gitshelf.PullRequestView {
		t.Helper()
		view, change, err := b.Open(ctx, title, body)
		expect.NoError(t, err)
		expect.Equal(t, "the change", change, want)
		return view
	}
	_, _, err := b.Open(ctx, "Too early", "")
	expect.Refused(t, err, gitshelf.ErrConflict, "git push")
	_, _, err = branchOf(s, "main").Open(ctx, "Into itself", "")
	expect.Refused(t, err, gitshelf.ErrRefused, "default branch")

	s.commit(b.Name, "Mend the login\n\nAnd say why.")
	s.commit("theirs", "Another change")
	theirs := s.propose("theirs", "A person's words.", false)
	s.say(theirs, forgetest.Note{Body: "Elsewhere", Path: "a.txt", Line: 1})
	fork := s.propose(b.Name, "From a fork", true)
	_, err = b.Show(ctx)
	expect.Refused(t, err, gitshelf.ErrNotFound, "pr open")

	b.Base = "v1.0"
	opened := open(b, "", commands, Opened)
	number := opened.Number
	expect.Equal(t, "the pull request", opened.PullRequest, gitshelf.PullRequest{
		Slot: "app", Number: fork + 1, URL: opened.URL, Title: "Mend the login", State: gitshelf.PullRequestOpen, Draft: true, Branch: b.Name, Base: "main",
	})
	expect.Contains(t, opened.Body, "an agent for `Ada Lovelace`, in demand `fix-login`", "Done.")
	open(b, "Mend the login", commands, Unchanged)
	retitled := open(b, "Mend all logins", "", Updated)
	expect.Equal(t, "what a new title leaves", []any{retitled.Title, retitled.Draft, retitled.Body}, []any{"Mend all logins", true, opened.Body})
	s.markReady(number, "Ready")
	rewritten := open(b, "Mend them", "Other words.", Updated)
	expect.Equal(t, "a draft after a person's word", rewritten.Draft, false)
	expect.Lacks(t, rewritten.Body, "Done.")

	// Newer pull requests put this one on a later page.
	s.commit("later", "A later change")
	stacked := branchOf(s, "later")
	stacked.Base, stacked.Draft = "refs/heads/theirs", false
	expect.Equal(t, "the base", open(stacked, "Stacked", "", Opened).Base, "theirs")
	s.propose("later", "", false)
	expect.Equal(t, "the base of the one that is shown", expect.Value(stacked.Show(ctx))(t).Base, "theirs")
	expect.Contains(t, open(branchOf(s, "theirs"), "", "An agent's words.", Updated).Body, "A person's words.", "An agent's words.")

	for _, note := range []forgetest.Note{
		{Body: "first"}, {Body: "second"}, {Body: "third"}, {Body: "Why this?", Path: "a.txt", Line: 1},
		{Body: "Not yet", Review: "CHANGES_REQUESTED"}, {Body: "And this?", Path: "a.txt", Line: 2}, {Body: "unsent", Path: "a.txt", Line: 1, Hidden: true},
	} {
		s.say(number, note)
	}
	s.check(opened.Commit, "unit", false)
	s.check(opened.Commit, "build", true)
	s.check(opened.Commit, "unit", true)
	s.check(opened.Commit, "lint", false)
	view := expect.Value(b.Show(ctx))(t)
	checks := map[string]gitshelf.CheckState{}
	for _, check := range view.Checks {
		checks[check.Name] += check.State
	}
	delete(checks, "pipeline")
	expect.Equal(t, "the checks", checks, map[string]gitshelf.CheckState{"build": "passed", "unit": "passed", "lint": "failed"})
	said, verdicts := map[string]gitshelf.PullRequestComment{}, ""
	for _, c := range view.Comments {
		expect.Equal(t, "the author", c.Author, "reviewer")
		said[c.Body], verdicts = c, verdicts+string(c.Verdict)
	}
	expect.Contains(t, fmt.Sprint(view.Comments), "first", "second", "third", "Not yet", "And this?")
	expect.Lacks(t, fmt.Sprint(view.Comments), "unsent", "Elsewhere", "added 1 commit")
	expect.Equal(t, "the verdicts", verdicts, "changes-requested")
	question := said["Why this?"]
	expect.Equal(t, "the place", fmt.Sprint(question.Path, ":", question.Line), "a.txt:1")

	say := func(body, replyTo string) gitshelf.PullRequestComment {
		t.Helper()
		_, added, err := b.Comment(ctx, body, replyTo)
		expect.NoError(t, err)
		return added
	}
	again := say("And again.", say(commands, question.ID).ID)
	say(commands, said["first"].ID)
	say(commands, "")
	_, _, err = b.Comment(ctx, "Astray", expect.Value(branchOf(s, "theirs").Show(ctx))(t).Comments[0].ID)
	expect.Refused(t, err, gitshelf.ErrNotFound, "has no comment")
	after := expect.Value(b.Show(ctx))(t)
	expect.Equal(t, "the comments", len(after.Comments), len(view.Comments)+4)
	shown := after.Comments[slices.IndexFunc(after.Comments, func(c gitshelf.PullRequestComment) bool { return c.ID == again.ID })]
	expect.Equal(t, "a reply's thread", []any{shown.ReplyTo, again.ReplyTo, shown.Line}, []any{question.ID, question.ID, 1})
	expect.Equal(t, "the state after all those commands", after.State, gitshelf.PullRequestOpen)
	expect.Equal(t, "approvals", strings.Contains(fmt.Sprint(after.Comments), string(gitshelf.VerdictApproved)), false)

	s.merge(number)
	merged := expect.Value(b.Show(ctx))(t)
	expect.Equal(t, "the last one", []any{merged.Number, merged.State}, []any{number, gitshelf.PullRequestMerged})

	b.Remote.Credential.Password = "not-the-token"
	_, err = b.Show(ctx)
	expect.Refused(t, err, gitshelf.ErrUnauthenticated, "does not accept")
}

// mock is a site that has not met the service.
type mock struct {
	*forgetest.Pulls
	forge *forgetest.Forge
	repo  *forgetest.Repo
}

func newMock(t *testing.T, path string, as func(*forgetest.Repo) *forgetest.Pulls) mock {
	f := forgetest.Start(t)
	repo := f.Repo(path)
	return mock{as(repo), f, repo}
}

func (m mock) remote() forge.Remote {
	return forge.Remote{URL: expect.Must(repourl.Parse(m.repo.URL)), CAFile: m.forge.CAFile, Credential: forge.Credential{Password: m.forge.WriteToken}}
}

func (m mock) commit(branch, message string) {
	m.repo.Git("update-ref", "refs/heads/"+branch, m.repo.Git("commit-tree", "-p", "main", "-m", message, "main^{tree}"))
}

func (m mock) propose(branch, body string, fromFork bool) int64 {
	return m.Add(forgetest.Pull{Title: "By a person", Body: body, Head: branch, Base: "main", FromFork: fromFork})
}

func (m mock) say(number int64, note forgetest.Note) {
	note.Author = "reviewer"
	m.Say(number, note)
}

func (m mock) check(_, name string, passed bool) { m.Check(name, passed) }

func (m mock) markReady(number int64, title string) {
	m.Edit(number, func(p *forgetest.Pull) { p.Title, p.Draft = title, false })
}

func (m mock) merge(number int64) {
	m.Edit(number, func(p *forgetest.Pull) { p.Closed, p.Merged = true, true })
	m.repo.Git("update-ref", "-d", "refs/heads/"+m.Get(number).Head)
}

func TestMain(m *testing.M) { testbed.Main(m) }

func TestContract_github(t *testing.T) {
	t.Parallel()
	contract(t, newMock(t, "acme/app", (*forgetest.Repo).AsGitHub))
}

func TestContract_gitlab(t *testing.T) {
	t.Parallel()
	contract(t, newMock(t, "acme/team/app", (*forgetest.Repo).AsGitLab))
}

func TestContract_gitea(t *testing.T) {
	t.Parallel()
	contract(t, newGiteaSite(t))
}
