package attention

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// propose commits as demand a.
func (s shelf) propose(changed files) gitshelf.Event {
	s.t.Helper()
	request := gitshelf.CommitRequest{Message: "Change a rule", Files: changed.edits()}
	return expect.Value(s.Client(s.token("a")).Commit(s.t.Context(), s.name, request))(s.t)
}

// proposal returns the only open one.
func (s shelf) proposal() gitshelf.AttentionItem {
	s.t.Helper()
	open := slices.DeleteFunc(s.items(), func(item gitshelf.AttentionItem) bool {
		return item.Kind != gitshelf.AttentionProposal || item.State != gitshelf.AttentionOpen
	})
	if len(open) != 1 {
		s.t.Fatalf("want one open proposal, got %+v", open)
	}
	return open[0]
}

func (s shelf) tryApprove(id string, approval gitshelf.Approval) error {
	_, err := s.API.ApproveProposal(s.t.Context(), s.name, id, approval)
	return err
}

func (s shelf) approve(id string, approval gitshelf.Approval) gitshelf.AttentionItem {
	s.t.Helper()
	return expect.Value(s.API.ApproveProposal(s.t.Context(), s.name, id, approval))(s.t)
}

func TestProposal_isShownEditedAndLandsWithBothNamed(t *testing.T) {
	s := start(t)
	s.land(files{security: securityText})
	a, person := s.agent("a"), s.person()
	a.Write(security, securityText+"Rotate\u200b keys.\n")
	a.Write("CLAUDE.md", planted)
	a.sync("-m", "Learn")
	id := s.proposal().ID
	expect.Contains(t, a.run(helper, "proposals"), id, "waits for a person")

	shown := person.run("gitshelf", "attention", "show", s.name, id, "--out", "out")
	expect.Contains(t, shown, " Never print a token.\n+Rotate<U+200B> keys.\n", "CLAUDE.md would be added")
	person.Write("out/proposed/"+security, securityText+"Rotate keys yearly.\n")
	person.run("gitshelf", "attention", "approve", s.name, id, "--file", security+"=out/proposed/"+security, "--skip", "CLAUDE.md")
	s.mainHas(files{security: securityText + "Rotate keys yearly.\n", "CLAUDE.md": absent})
	expect.Refused(t, s.tryApprove(id, gitshelf.Approval{}), gitshelf.ErrConflict, "resolved already")

	expect.Contains(t, a.sync(), "was approved, with edits")
	expect.Lacks(t, a.sync(), "approved")
	expect.Contains(t, a.Git("log", "-1"), s.onlyItem().Landing, "Gitshelf-Proposed-In: a\n",
		"Gitshelf-Proposed-By: "+testbed.Person.Name, "Gitshelf-Approved-By: token admin")
	expect.Equal(t, "the hidden refs", a.Git("ls-remote", "origin", "refs/gitshelf/proposals/"+id), "")

	expect.Value(s.API.RevertDemand(t.Context(), s.name, "a", gitshelf.RevertRequest{}))(t)
	s.mainHas(files{security: securityText})
}

func TestProposal_isRejectedWithAReasonThatTheAgentReads(t *testing.T) {
	const reason = "The tests always run."
	s := start(t)
	a, person := s.agent("a"), s.person()
	a.Write("CLAUDE.md", planted)
	a.sync("-m", "Learn")
	id := s.proposal().ID
	_, err := s.API.RejectProposal(t.Context(), s.name, id, gitshelf.Rejection{Reason: " "})
	expect.Refused(t, err, gitshelf.ErrInvalid, "say in a sentence")
	expect.Refused(t, s.tryResolve(id, keepKept), gitshelf.ErrInvalid, "gitshelf attention show")
	person.Shell(strings.Replace(commands(person.run("gitshelf", "attention", "show", s.name, id))[1], "WHY", "'"+reason+"'", 1))
	s.mainHas(files{"CLAUDE.md": absent})

	expect.Contains(t, a.sync(), "was rejected", reason)
	expect.Contains(t, a.run(helper, "proposals"), reason)
	expect.Contains(t, s.agent("b").run(helper, "proposals"), "no proposals")
	a.Write("CLAUDE.md", planted)
	expect.Contains(t, a.sync("-m", "Try again"), "rejected an earlier change", reason)
	expect.Equal(t, "a dismissed proposal", s.resolve(s.proposal().ID, gitshelf.Resolution{Dismiss: true}).Decision, gitshelf.DecisionRejected)
}

func TestProposal_followsLaterPushes(t *testing.T) {
	server := start(t).Server
	write := func(text string) string { return fmt.Sprintf("printf -- %q > %s; ", text, security) }
	first := list("rule 02", "first")
	for name, c := range map[string]struct {
		script string
		// want is nil if the proposal is withdrawn.
		want files
	}{
		"the same line again":       {write(list("rule 02", "second")) + commitAll, files{security: list("rule 02", "second")}},
		"the same line, pulled":     {"git pull -q; " + write(list("rule 02", "second")) + commitAll, files{security: list("rule 02", "second")}},
		"another line, pulled":      {"git pull -q; " + write(list()+"- more\n") + commitAll, files{security: first + "- more\n"}},
		"another file":              {"git pull -q; echo 1 > AGENTS.md; " + commitAll, files{security: first, "AGENTS.md": "1\n"}},
		"an amend":                  {write(list("rule 02", "second")) + "git commit -qa --amend --no-edit", files{security: list("rule 02", "second")}},
		"a revert before it pulled": {"git revert --no-edit HEAD", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			s.land(files{security: list()})
			a := s.agent("a")
			a.Shell(write(first)+commitAll, "git push -q")
			earlier := s.show(s.proposal().ID)
			a.Shell(c.script, "git push -q")
			s.mainHas(files{security: list()})
			if c.want == nil {
				expect.Equal(t, "the decision", s.onlyItem().Decision, gitshelf.DecisionWithdrawn)
				return
			}
			for _, seen := range []string{earlier.Version, ""} {
				expect.Refused(t, s.tryApprove(earlier.ID, gitshelf.Approval{Seen: seen}), gitshelf.ErrConflict, "gitshelf attention show")
			}
			s.approve(s.onlyItem().ID, gitshelf.Approval{Seen: s.show(earlier.ID).Version})
			s.mainHas(c.want)
		})
	}
}

func TestProposal_isComparedWithTodaysRule(t *testing.T) {
	s := start(t)
	s.land(files{security: list(), "CLAUDE.md": "a\n"})
	id := s.propose(files{security: list("rule 02", "agent's"), "CLAUDE.md": "a\nagent's\n"}).Proposal
	first := s.show(id).Version
	s.land(files{x: "elsewhere\n"})
	expect.Equal(t, "the version after another file's change", s.show(id).Version, first)

	s.land(files{security: list("rule 02", "person's") + "- more\n", "CLAUDE.md": "a\nperson's\n"})
	for _, seen := range []string{first, ""} {
		expect.Refused(t, s.tryApprove(id, gitshelf.Approval{Seen: seen}), gitshelf.ErrConflict, "gitshelf attention show")
	}
	view := s.show(id)
	expect.Equal(t, "which are outdated", []bool{view.Proposed[0].Outdated, view.Proposed[1].Outdated}, []bool{false, true})
	expect.Contains(t, view.Proposed[1].Patch, "-- person's\n+- agent's\n")
	unseen := gitshelf.Approval{Seen: view.Version, Files: files{x: "mine\n"}.edits()}
	expect.Refused(t, s.tryApprove(id, unseen), gitshelf.ErrNotFound, "does not change")
	approval := gitshelf.Approval{Seen: view.Version, IdempotencyKey: "once"}
	expect.Equal(t, "a repeat's landing", s.approve(id, approval).Landing, s.approve(id, approval).Landing)
	s.mainHas(files{security: list("rule 02", "agent's") + "- more\n", "CLAUDE.md": "a\nperson's\nagent's\n"})
}

func TestProposal_showsWhatItWouldPullIn(t *testing.T) {
	s := start(t)
	s.land(files{"AGENTS.md": "@index/known.md\n", "index/known.md": "Known.\n", "index/ship/run.sh": "make ship\n"})
	id := s.propose(files{
		"index/ship/run.sh": "make ship\nmake more\n", "index/ship/new.sh": "true\n",
		"CLAUDE.md": "@memory/notes.md @index/known.md\n", "memory/notes.md": "@deep.md\n", "memory/deep.md": "Harmless.\n", "index/ship/SKILL.md": "# Ship\n",
	}).Proposal
	first := s.show(id)
	var pulledIn []string
	for _, file := range first.PulledIn {
		pulledIn = append(pulledIn, file.Path)
	}
	expect.Equal(t, "what is pulled in", pulledIn, []string{"index/ship/run.sh", "memory/deep.md", "memory/notes.md"})

	// It is no instruction yet, so this lands.
	s.landAs(s.token("b"), files{"memory/deep.md": planted})
	for _, seen := range []string{first.Version, ""} {
		expect.Refused(t, s.tryApprove(id, gitshelf.Approval{Seen: seen}), gitshelf.ErrConflict, "gitshelf attention show")
	}
	person := s.person()
	expect.Contains(t, person.run("gitshelf", "attention", "show", s.name, id, "--out", "out"), "memory/deep.md is on main already", "+"+planted)
	expect.Equal(t, "the file that was written out", person.Read("out/main/memory/deep.md"), planted)
	person.run("gitshelf", "attention", "approve", s.name, id)
	expect.Equal(t, "what waits once it is imported", s.propose(files{"memory/deep.md": "1\n"}).Held, []string{"memory/deep.md"})

	s.land(files{"memory/notes.md": "Nothing more.\n"})
	s.landAs(s.token("b"), files{"memory/deep.md": "2\n"})
	s.mainHas(files{"memory/deep.md": "2\n"})
}

func TestProposal_isRefusedIfItCouldNotLand(t *testing.T) {
	s := start(t)
	request := gitshelf.CommitRequest{Message: "Add", Files: files{"rules/readme.md": "1\n"}.edits()}
	_, err := s.Client(s.token("a")).Commit(t.Context(), s.name, request)
	expect.Refused(t, err, gitshelf.ErrRefused, "letter case")
	expect.Equal(t, "the items", len(s.items()), 0)
}
