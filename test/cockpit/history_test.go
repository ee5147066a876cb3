package cockpit

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// checklist is fourteen lines, with some words replaced, given as old and new in turn.
func checklist(replacements ...string) string {
	var text strings.Builder
	for _, topic := range topics[:14] {
		text.WriteString("- Check the " + topic + " before a release.\n")
	}
	return strings.NewReplacer(replacements...).Replace(text.String())
}

// checkout is an agent's clone, in a person's name.
func (s *server) checkout(person, demand string) *testbed.Repo {
	s.t.Helper()
	repo := s.Clone(project, s.agent(person, demand, "coder"))
	repo.Git("config", "author.email", personNamed(person).Email)
	return repo
}

func TestHistory_givesEachChangeToItsWriterOnce(t *testing.T) {
	s := start(t, gitserver.Config{})
	const first, moved = "index/checks.md", "index/release.md"
	s.write(s.agent(people[0], "SHOP-1", "planner"), "List the checks", first, checklist())
	mover, puller, late := s.checkout(people[1], "SHOP-2"), s.checkout(people[2], "SHOP-3"), s.checkout(people[3], "SHOP-4")
	mover.Git("mv", first, moved)
	mover.Write(moved, checklist("api", "gateway"))
	mover.Commit("Move the checks")
	mover.Git("push")
	puller.Write(first, checklist("tests", "fixtures"))
	puller.Commit("Check fixtures")
	puller.Git("pull", "--no-rebase", "--no-edit")
	puller.Git("push")
	merge := strings.TrimSpace(puller.Git("rev-parse", "HEAD"))
	late.Write(first, checklist("metrics", "alerts"))
	late.Commit("Check alerts")
	late.Git("push")

	b := s.signIn(testbed.AdminToken)
	b.open(home + "/blame/" + moved)
	for person, want := range map[string]int{people[0]: 11, people[1]: 1, people[2]: 1, people[3]: 1} {
		expect.Equal(t, "the lines of "+person, eval[int](b, `[...document.querySelectorAll(".blame code")]
			.filter(line => line.closest(".blame").querySelector(".blamed").innerText.includes(%s)).length`, literal(person)), want)
	}
	b.shoot("blame-moved")
	b.follow("[data-key=h]")
	expect.Equal(t, "the history", b.text(".commits .title"), "Check alerts Check fixtures Move the checks List the checks")
	b.shoot("history-moved")
	b.follow(".commits li:nth-child(3) .title")
	b.wantText("It was " + first)
	expect.Equal(t, "what the mover wrote", b.text("tr.added td"), "- Check the gateway before a release.")
	b.shoot("commit-moved")

	b.open(home + "/commit/" + merge)
	b.wantText(people[2], "This is a merge")
	expect.Equal(t, "the files that the puller changed by merging", b.count(".diff"), 0)
	b.shoot("commit-merge")
	b.follow("#merge a")
	b.wantText("Check the gateway")
}
