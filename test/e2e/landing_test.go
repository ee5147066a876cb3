package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestLanding_recordsTheCredentialAndKeepsThePushedCommit(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	token := p.Mint(p.name, gitshelf.TokenRequest{Demand: "d1", Person: testbed.Person, Agent: "thread-1"})
	a := p.Clone(p.name, token.Token)
	seed := a.Git("rev-parse", "HEAD")
	a.Write("memory/tea.md", "# Tea\n\nBrew it for three minutes.\n")
	pushed := a.Commit("Note tea\n\nGitshelf-Demand: someone-else")

	contains(t, a.Git("push", "-o", "ci.skip"), seed[:7]+".."+pushed[:7]+"  main -> main")
	contains(t, a.Git("pull", "--ff-only"), "Fast-forward")
	contains(t, a.Read("MANIFEST.md"), "| `memory/tea.md` | Tea | Brew it for three minutes. |")
	equal(t, "the landing", a.Git("log", "-1", "--format=%P%n%an <%ae>%n%B"), seed+" "+pushed+
		"\nTest Author <author@example.com>\nLand a push from demand d1\n\nGitshelf-Demand: d1\nGitshelf-Agent: thread-1\nGitshelf-Token: "+token.ID)

	event := p.lastPush()
	equal(t, "the actor", event.Actor, gitshelf.Actor{Person: testbed.Person, Demand: "d1", Agent: "thread-1", Token: token.ID})
	equal(t, "the move", event.Ref+" "+event.Before+" "+event.After, "refs/heads/main "+seed+" "+a.Git("rev-parse", "HEAD"))
	equal(t, "the commits", fmt.Sprint(len(event.Commits), event.Commits[0].ID, event.Commits[0].Subject), fmt.Sprint(1, pushed, "Note tea"))
	equal(t, "the paths", changes(event), "added memory/tea.md")
	equal(t, "the options", fmt.Sprint(event.Options), "[ci.skip]")

	demand := must(p.API.Demand(t.Context(), p.name, "d1"))(t)
	if !demand.LeftLesson || len(demand.Pushes) != 1 || len(demand.Lessons) != 1 || demand.Lessons[0].Commit != event.After {
		t.Errorf("the demand's view is %+v", demand)
	}
}

func TestLanding_worksHoweverGitIsAskedToPush(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	ways := map[string]struct{ clone, before, push []string }{
		"plain":    {push: []string{"push"}},
		"v0":       {push: []string{"-c", "protocol.version=0", "push"}},
		"matching": {push: []string{"-c", "push.default=matching", "push"}},
		"detached": {before: []string{"checkout", "--detach"}, push: []string{"push", "origin", "HEAD:main"}},
		"topic":    {before: []string{"checkout", "-b", "topic"}, push: []string{"push", "origin", "topic:main"}},
		"forced":   {push: []string{"push", "--force", "--atomic"}},
		"shallow":  {clone: []string{"--depth=1"}, push: []string{"push"}},
		"partial":  {clone: []string{"--filter=blob:none"}, push: []string{"push"}},
	}
	first := p.admin()
	first.Save("memory/first.md", "history for the shallow clone to lack")
	first.Git("push")
	clones := map[string]*testbed.Repo{}
	for name, way := range ways {
		clones[name] = p.agent(name, way.clone...)
	}
	for name, way := range ways {
		if way.before != nil {
			clones[name].Git(way.before...)
		}
		clones[name].Save("memory/"+name+".md", "# By "+name)
		clones[name].Git(way.push...)
	}
	for _, name := range []string{"shallow", "partial"} {
		clones[name].Git("pull")
		for other := range ways {
			contains(t, clones[name].Read("MANIFEST.md"), "By "+other)
		}
	}
}

func TestLanding_mergesWhatGitWouldMerge(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	a.Write("memory/shared.md", lines("top", "bottom"))
	a.Write("memory/old/moved.md", lines("moved", "end"))
	a.Commit("Start")
	a.Git("push")
	b := p.agent("b")

	a.Write("memory/shared.md", lines("TOP", "bottom"))
	a.Git("mv", "memory/old", "memory/new")
	a.Commit("Edit and move")
	a.Git("push")
	b.Write("memory/shared.md", lines("top", "BOTTOM"))
	b.Write("memory/old/moved.md", lines("moved", "END"))
	b.Write("memory/old/stays.md", "a new file stays where it was put")
	b.Commit("Edit")
	b.Git("push")

	equal(t, "the paths", changes(p.lastPush()), "added memory/old/stays.md, modified memory/new/moved.md, modified memory/shared.md")
	b.Git("pull")
	equal(t, "the shared file", b.Read("memory/shared.md"), lines("TOP", "BOTTOM"))
	equal(t, "the moved file", b.Read("memory/new/moved.md"), lines("moved", "END"))
}

func TestLanding_withTwoMergeBases(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, b := p.agent("a"), p.agent("b")
	b.Save("memory/b.md", "b")
	b.Git("push")
	a.Git("fetch")
	older := a.Git("rev-parse", "origin/main")
	a.Save("memory/a1.md", "a1")
	a.Git("push")
	a.Git("merge", "--no-edit", older)
	pushed := a.Save("memory/a2.md", "a2")
	a.Git("fetch")
	equal(t, "the number of bases", len(strings.Fields(a.Git("merge-base", "--all", pushed, "origin/main"))), 2)

	a.Git("push")
	equal(t, "the paths", changes(p.lastPush()), "added memory/a2.md")
	a.Git("pull", "--ff-only")
	for _, name := range []string{"a1", "a2", "b"} {
		contains(t, a.Read("MANIFEST.md"), "memory/"+name+".md")
	}
}

func TestLanding_nothingNewMakesNoEvent(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	a.Save("memory/a.md", "a")
	a.Git("push")
	before := len(p.Events(p.name, ""))
	contains(t, a.Git("push"), "nothing new")
	a.Git("pull")
	contains(t, a.Git("push"), "nothing new")
	equal(t, "the number of events", len(p.Events(p.name, "")), before)
}

func TestLanding_saysThatASiblingLeavesOutTheDemandsLastCommit(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, b := p.agent("a"), p.agent("a")
	landed := a.Save("memory/a.md", "a")
	lacks(t, a.Git("push"), "warning")
	b.Write("memory/b.md", "b")
	b.Commit("Another thread's")
	contains(t, b.Git("push"), "warning: this push leaves out "+landed[:12])
	has("memory/a.md", "memory/b.md")(t, p.admin(), a)
}

func TestLanding_overwritesAnEditedManifest(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, b := p.agent("a"), p.Clone(p.name, p.token("b", "memory/"))
	a.Save("memory/a.md", "# From A")
	lacks(t, a.Git("push"), "overwritten")
	b.Write("MANIFEST.md", "mine now")
	b.Write("memory/MANIFEST.md", "stray")
	b.Save("memory/b.md", "# From B")
	contains(t, b.Git("push"), "was overwritten")
	b.Git("pull")
	contains(t, b.Read("MANIFEST.md"), "From A")
	contains(t, b.Read("MANIFEST.md"), "From B")
	equal(t, "the manifests", b.Git("ls-files", "*MANIFEST.md"), "MANIFEST.md")
}

func TestLanding_takesAnyFileName(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	names := []string{"with space.md", `"quoted".md`, "new\nline.md", "日本語.md", "-dash.md", "a|b`c.md", "100%.md", "back\\slash.md"}
	for _, name := range names {
		a.Write("memory/"+name, "# "+name)
	}
	a.Commit("Odd names")
	a.Git("push")
	b, event := p.admin(), p.lastPush()
	for _, name := range names {
		equal(t, name, b.Read("memory/"+name), "# "+name)
		contains(t, changes(event), "added memory/"+name)
	}
}

func TestLanding_aStaleClientSendsOnlyWhatIsNew(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	busy := p.agent("busy")
	busy.Save("memory/bulk.txt", noise(1, 500_000))
	push := func(n int) {
		for range n {
			busy.Commit("Move on")
			busy.Git("push")
		}
	}
	push(8)
	stale := p.agent("stale")
	push(5)
	stale.Save("memory/small.md", "small")
	_, report, _ := strings.Cut(stale.Git("push", "--verbose"), "POST git-receive-pack (")
	var sent int
	if must(fmt.Sscan(report, &sent))(t); sent > 20_000 {
		t.Errorf("the push sent %d bytes", sent)
	}
}

func TestConflict_isKeptUntilTheDemandLandsThosePaths(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, b := p.agent("a"), p.agent("b")
	a.Write("memory/one.md", "a")
	a.Save("memory/two.md", "a")
	a.Git("push")
	b.Write("memory/one.md", "b")
	b.Save("memory/two.md", "b")
	b.Refused(`"memory/one.md", "memory/two.md"`, "push")
	kept := b.Save("memory/other.md", "b")
	b.Refused("conflict", "push")
	b.Refused("conflict", "push")

	items := p.attention()
	if len(items) != 1 || items[0].State != gitshelf.AttentionPending || items[0].Demand != "b" || items[0].Commit != kept || len(items[0].Paths) != 2 {
		t.Fatalf("the items are %+v", items)
	}
	for _, version := range []string{"0", "2"} {
		mirror := p.admin("--mirror", "-c", "protocol.version="+version)
		lacks(t, mirror.Git("for-each-ref"), "gitshelf")
		mirror.Refused("", "cat-file", "-e", kept)
	}
	person := p.admin()
	person.Git("fetch", "origin", items[0].Ref)
	equal(t, "the kept file", person.Git("show", "FETCH_HEAD:memory/one.md"), "b")

	a.Save("memory/one.md", "a again")
	a.Git("push")
	b.Git("fetch")
	b.Git("reset", "--hard", "origin/main")
	b.Save("memory/one.md", "both")
	b.Git("push")
	equal(t, "the state with one path to go", p.attention()[0].State, gitshelf.AttentionPending)
	b.Save("memory/two.md", "both")
	b.Git("push")
	equal(t, "the state", p.attention()[0].State, gitshelf.AttentionResolved)
}

func conflict(p project) {
	a, b := p.agent("a"), p.agent("b")
	a.Save("memory/x.md", "a")
	a.Git("push")
	b.Save("memory/x.md", "b")
	b.Refused("conflict", "push")
}

func TestConflict_opensWhenItsTimeIsUp(t *testing.T) {
	p := start(t, gitshelf.KindShelf, "--conflict-grace", "1s")
	conflict(p)
	p.Restart()
	testbed.Eventually(t, "the item opens", func() bool { return p.attention()[0].State == gitshelf.AttentionOpen })
	equal(t, "the number of events", len(p.Events(p.name, gitshelf.EventAttentionOpened)), 1)
}

func TestConflict_opensWhenItsDemandCloses(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	conflict(p)
	must(p.API.CloseDemand(t.Context(), p.name, "a"))(t)
	equal(t, "the state after another demand closed", p.attention()[0].State, gitshelf.AttentionPending)
	must(p.API.CloseDemand(t.Context(), p.name, "b"))(t)
	equal(t, "the state", p.attention()[0].State, gitshelf.AttentionOpen)
}

func TestAuthors_canBeFlaggedInsteadOfRefused(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	a.Save("memory/own.md", "own")
	a.Git("commit", "--allow-empty", "-m", "Other", "--author", "Other <other@example.com>")
	a.Refused("other@example.com", "push")
	must(p.API.UpdateProject(t.Context(), p.name, gitshelf.ProjectSettings{Authors: gitshelf.AuthorsFlag}))(t)
	a.Git("push")
	event := p.lastPush()
	equal(t, "the flags", fmt.Sprint(event.Commits[0].Flagged, event.Commits[1].Flagged), "false true")
	equal(t, "the person", event.Actor.Person, testbed.Person)
}

func TestAuthors_anothersBranchCanBeLanded(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	other := p.Clone(p.name, p.Mint(p.name, gitshelf.TokenRequest{Demand: "o", Person: gitshelf.Person{Name: "Other", Email: "other@example.com"}}).Token)
	other.Git("config", "author.email", "Other@Example.com")
	other.Save("memory/o.md", "o")
	other.Git("push", "origin", "HEAD:refs/heads/proposal")
	a := p.agent("a")
	a.Git("merge", "origin/proposal")
	a.Git("push")
	equal(t, "the flag", p.lastPush().Commits[0].Flagged, true)
}
