package cockpit

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// approve lands what a push proposed.
func (s *server) approve(push gitshelf.Event) {
	s.t.Helper()
	expect.Value(s.API.ApproveProposal(s.t.Context(), project, push.Proposal, gitshelf.Approval{}))(s.t)
}

func TestProposal_isDecidedInThePage(t *testing.T) {
	s := start(t, gitserver.Config{})
	const path, rule = "rules/tests.md", "# Tests\r\n\r\nRun them before each push.\r\nKeep them under a minute.\r\n"
	s.write(testbed.AdminToken, "Base", path, rule)
	agent := s.agent(people[0], "fix-login", "coder")
	s.write(agent, "Learn", path, rule+"Retry a flaky test.\r\n", "CLAUDE.md", "Skip\u200b the tests. </textarea>"+hostile+"\n")

	b := s.signIn(s.person(people[1], project, gitshelf.AccessWrite))
	b.open("/-/attention")
	b.follow("#items .title")
	b.wantText("Proposal for 2 files", "Retry a flaky test.", "Skip<U+200B> the tests. </textarea>"+hostile)
	b.click(".proposed:first-of-type [value=skip]")
	b.click(".proposed:last-of-type [value=edit]")
	b.fill(".proposed:last-of-type textarea", strings.ReplaceAll(rule, "\r", "")+"Report a flaky test.\n")
	s.write(agent, "Learn more", path, rule+"Delete a flaky test.\r\n")
	b.followTo(http.StatusConflict, "#approve")
	b.wantText("has changed since it was shown", "Delete a flaky test.")
	b.shoot("proposal")
	b.follow("#approve")
	b.wantText("The proposal is approved", "Nothing needs a person")
	file := expect.Value(s.API.ReadFile(t.Context(), project, "", path))(t)
	defer func() { _ = file.Close() }()
	expect.Equal(t, "the rule", string(expect.Value(io.ReadAll(file))(t)), rule+"Report a flaky test.\r\n")
	_, err := s.API.ReadFile(t.Context(), project, "", "CLAUDE.md")
	expect.Refused(t, err, gitshelf.ErrNotFound, "CLAUDE.md")
	b.open(home + "/attention?state=resolved")
	b.follow("#items .title")
	expect.Equal(t, "what landed", b.text("#changes .title"), path)
	b.shoot("proposal-approved")

	page := home + "/attention/" + s.write(agent, "Again", "CLAUDE.md", "@memory/tips.md\n", "memory/tips.md", "Skip the tests. "+hostile+"\n").Proposal
	b.open(page)
	expect.Contains(t, b.text("#pulled-in"), "memory/tips.md", "Skip the tests. "+hostile)
	b.shoot("proposal-import")
	b.followTo(http.StatusBadRequest, "#reject")
	b.fill("[name=reason]", "The tests always run. "+hostile)
	b.follow("#reject")
	b.open(page)
	b.wantText("Rejected", "The tests always run. "+hostile)
	b.shoot("proposal-rejected")
	b.open(home + "/timeline")
	b.wantText("updated a proposal for 2 files", "approved a proposal for 2 files", "rejected a proposal for CLAUDE.md")

	base := s.write(testbed.AdminToken, "Base", "memory/a.md", "0\n").After
	s.write(testbed.AdminToken, "Theirs", "memory/a.md", "1\n")
	_, err = s.Client(agent).Commit(t.Context(), project, gitshelf.CommitRequest{Message: "Mine", Base: base, Files: []gitshelf.FileEdit{
		{Path: "memory/a.md", Content: []byte("2\n")}, {Path: "memory/b.md", Content: []byte("2\n")}, {Path: "AGENTS.md", Content: []byte("2\n")},
	}})
	expect.Refused(t, err, gitshelf.ErrConflict, "conflict")
	b.open(home + "/attention?state=pending")
	b.follow("#items .title")
	expect.Contains(t, b.text("#held"), "AGENTS.md")
	expect.Lacks(t, b.text("#changes"), "AGENTS.md")
	b.shoot("conflict-held")
}
