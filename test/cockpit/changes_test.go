package cockpit

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestConflict_showsAllThatLandsAndThenWhatWasChosen(t *testing.T) {
	s := start(t, gitserver.Config{})
	const owner, checks = "index/owner.md", "index/checks.md"
	s.write(testbed.AdminToken, "Base", owner, "Nobody\n", checks, checklist())
	agent := s.checkout(people[0], "SHOP-1")
	s.write(testbed.AdminToken, "Main", owner, "Payments\n", checks, checklist("api", "gateway"))
	agent.Write(checks, checklist("Check the tests", "Skip the tests"))
	agent.Commit("An earlier commit")
	agent.Write(owner, "Billing\n")
	agent.Write("memory/owners.md", hostile+"\n")
	agent.Commit("The last commit")
	agent.Refused("conflict", "push")

	b := s.signIn(s.person(people[1], project, gitshelf.AccessWrite))
	b.open(home + "/attention?state=pending")
	b.follow("#items .title")
	item, lands := b.path(), "- Skip the tests before a release. "+hostile
	expect.Equal(t, "what lands with it", b.text("#changes tr.added td"), lands)
	b.shoot("conflict-lands")
	b.click("[value=kept]")
	b.follow("#resolve .primary")
	b.open(item)
	expect.Equal(t, "the choice", b.text("#chosen li"), owner+" Took what was pushed")
	expect.Equal(t, "what landed", b.text("#changes tr.added td"), "- Skip the tests before a release. Billing "+hostile)
	b.shoot("conflict-resolved")
}

func TestConflict_thatItsWriterDroppedShowsNobodyElsesLanding(t *testing.T) {
	s := start(t, gitserver.Config{})
	const owner = "index/owner.md"
	s.write(testbed.AdminToken, "Base", owner, "Nobody\n")
	agent := s.checkout(people[0], "SHOP-1")
	s.write(testbed.AdminToken, "Main", owner, "Payments\n")
	agent.Save(owner, "Billing\n")
	agent.Refused("conflict", "push")
	s.write(testbed.AdminToken, "Another's", "index/other.md", "Other\n")
	agent.Git("pull", "--rebase", "-Xours")
	agent.Git("push")

	b := s.signIn(testbed.AdminToken)
	b.open(home + "/attention?state=resolved")
	b.follow("#items .title")
	expect.Equal(t, "the choice", b.text("#chosen li"), owner+" Kept what main had")
	expect.Equal(t, "the files that landed", b.count(".diff"), 0)
}

func TestDemand_showsItsDiffItsConflictsAndItsRevert(t *testing.T) {
	s := start(t, gitserver.Config{})
	const checks, plan, shared = "index/checks.md", "demand/SHOP-1/plan.md", "index/shared.md"
	agent := s.agent(people[0], "SHOP-1", "coder")
	base := s.write(testbed.AdminToken, "Base", checks, checklist(), "index/owner.md", "Nobody\n").After
	s.write(agent, "Start", checks, checklist("api", "draft"), plan, "Plan\n")
	s.write(agent, "Finish", checks, checklist("api", "gateway"))
	s.write(testbed.AdminToken, "Main", "index/owner.md", "Payments\n")
	item := s.conflict(agent, base, "index/owner.md", "Billing\n")

	b := s.signIn(s.person(people[1], project, gitshelf.AccessWrite))
	b.open(home + "/demands/SHOP-1")
	const written = "Plan - Check the gateway before a release."
	expect.Equal(t, "its lines", b.text("#changes tr.added td"), written)
	b.shoot("demand-diff")
	b.follow("#items .title")
	expect.Equal(t, "its conflict", b.path(), item)

	b.open(home + "/demands/SHOP-1/revert")
	b.follow("#confirm .primary")
	b.open(home + "/demands/SHOP-1")
	expect.Equal(t, "its state", b.text("main .page-head .badge"), "open reverted")
	expect.Contains(t, b.text(".revert"), people[1])
	expect.Equal(t, "what was reverted", b.text(".diff:has(.reverted) tr.added td"), written)
	expect.Equal(t, "offers to revert", b.count("[href$='/revert']"), 0)
	b.shoot("demand-reverted")

	s.write(agent, "Mine", shared, "one\n")
	s.write(testbed.AdminToken, "Another's", shared, "one\ntwo\n")
	s.write(agent, "Mine again", shared, "one\ntwo\nthree\n")
	b.open(home + "/demands/SHOP-1/changes")
	expect.Equal(t, "its lines around another's", b.text(".diff:not(:has(.reverted)) tr.added td"), "one three")
	b.shoot("demand-changes")
}
