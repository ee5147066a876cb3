package attention

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestItem_closesOnlyOnceItsConflictIsDecided(t *testing.T) {
	server := start(t).Server
	const (
		startOver = "git fetch -q && git reset -q --hard origin/main"
		commit    = "git commit -qam 'Write a file'"
		rebase    = "! git pull -q --rebase"
		goOn      = "git add -A && GIT_EDITOR=true git rebase --continue"
	)
	write := func(text string) string { return fmt.Sprintf("printf -- %q > %s", text, x) }
	for name, c := range map[string]struct {
		script []string
		closes bool
	}{
		"an edit elsewhere in the file":     {[]string{startOver, write(list("rule 02", "else") + "- main\n"), commit}, false},
		"another line after main's":         {[]string{startOver, write(list() + "- main\n- else\n"), commit}, false},
		"the other file alone":              {[]string{startOver, "echo plan > " + other, "git add -A", "git commit -qm Plan"}, false},
		"the text again":                    {[]string{startOver, write(list() + "- main\n- kept\n"), commit}, true},
		"main's line overwritten":           {[]string{startOver, write(list() + "- main and kept\n"), commit}, true},
		"a rebase that takes main's side":   {[]string{rebase, "git checkout -q --ours " + x, goOn}, true},
		"a rebase that rewords the line":    {[]string{rebase, write(list() + "- main\n- in other words\n"), goOn}, true},
		"an amend that gives up the change": {[]string{"git checkout -q HEAD^ -- " + x, "git commit -q --amend --no-edit"}, true},
		"a trailer that names the item":     {[]string{startOver, "git commit -q --allow-empty -m Agreed --trailer Gitshelf-Attention:ITEM"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			s.land(files{x: list() + "- last\n"})
			a := s.agent("a")
			s.land(files{x: list() + "- main\n"})
			a.Write(other, "plan\n")
			a.Save(x, list()+"- kept\n")
			a.Refused("conflict", "push")
			a.Shell(strings.ReplaceAll(strings.Join(c.script, "\n"), "ITEM", s.onlyItem().ID), "git push -q")
			expect.Equal(t, "whether it closed", s.onlyItem().State == gitshelf.AttentionResolved, c.closes)
		})
	}
}

func TestItem_closesWhenItsWriterCommitsMainsVersionAgain(t *testing.T) {
	s := start(t)
	item := s.conflict(files{x: "0\n"}, files{x: "1\n"}, files{x: "2\n"})
	again := func(demand, message string) gitshelf.AttentionState {
		request := gitshelf.CommitRequest{Message: message, Base: item.Against, Files: files{x: "1\n"}.edits()}
		expect.Value(s.Client(s.token(demand)).Commit(t.Context(), s.name, request))(t)
		return s.onlyItem().State
	}
	expect.Equal(t, "the state after another's word", again("b", "Mine\n\nGitshelf-Attention: "+item.ID), gitshelf.AttentionPending)
	expect.Equal(t, "the state", again("a", "Mine"), gitshelf.AttentionResolved)
}

func TestItem_staysWhenMainHasOnlyRewordedWhatItRemoves(t *testing.T) {
	s := start(t)
	s.land(files{x: list()})
	a := s.agent("a")
	s.land(files{x: list("rule 02", "reworded")})
	a.Save(x, list("- rule 02\n", ""))
	a.Refused("conflict", "push")
	s.landAs(s.token("a"), files{other: "plan\n"})
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionPending)
	a.sync()
	s.landAs(s.token("a"), files{other: "another plan\n"})
	expect.Equal(t, "the state once set aside", s.onlyItem().State, gitshelf.AttentionOpen)
}

// setAside has sync land the file other, and leave x to a person.
func (s shelf) setAside() (terminal, gitshelf.AttentionItem) {
	s.land(files{x: "0\nlast\n"})
	a := s.agent("a")
	s.land(files{x: "0\nmain\n"})
	a.Write(x, "0\nkept\n")
	a.Write(other, "plan\n")
	a.sync("-m", "Learn")
	return a, s.onlyItem()
}

func TestItem_thatWasSetAsideClosesOnlyOnceItsTextHasLanded(t *testing.T) {
	s := start(t)
	a, _ := s.setAside()
	a.Write(x, "0\nrewritten\n")
	a.sync("-m", "Learn")
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionOpen)
	a.Write(x, "0\nrewritten\nkept\n")
	a.sync("-m", "Learn it again")
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionResolved)
}

func TestItem_saysWhatHadLandedBeforeIt(t *testing.T) {
	s := start(t)
	_, item := s.setAside()
	s.land(files{z: "later\n"})
	const landed = "[{" + other + " added}]"
	expect.Equal(t, "what had landed", fmt.Sprint(s.show(item.ID).Landed), landed)

	person := s.person()
	expect.Contains(t, person.run("gitshelf", "attention", "show", s.name, item.ID), "stay even if it is dismissed:\nadded  "+other)
	dismissed := person.run("gitshelf", "attention", "resolve", s.name, item.ID, "--dismiss")
	expect.Contains(t, dismissed, "stay on main")
	expect.Contains(t, dismissed, other)
	expect.Equal(t, "what had landed, afterwards", fmt.Sprint(s.onlyItem().Landed), landed)
	s.mainHas(files{x: "0\nmain\n", other: "plan\n"})
}

func TestItem_countsNoEarlierPushAsLandedBeforeIt(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	a.Save(other, "plan\n")
	a.Git("push")
	s.land(files{x: "1\n"})
	a.Save(x, "2\n")
	a.Refused("conflict", "push")
	expect.Equal(t, "what had landed", len(s.show(s.onlyItem().ID).Landed), 0)
}

func TestResolution_creditsTheWriterAndNamesTheResolver(t *testing.T) {
	server := start(t).Server
	const own = "memory/own.md"
	for name, resolve := range map[string]func(s shelf, token string, item gitshelf.AttentionItem){
		"by the API": func(s shelf, token string, item gitshelf.AttentionItem) {
			choices := gitshelf.Resolution{Keep: gitshelf.SideKept, Files: files{own: "mine\n"}.edits()}
			expect.Value(s.Client(token).ResolveAttention(s.t.Context(), s.name, item.ID, choices))(s.t)
		},
		"by hand": func(s shelf, token string, item gitshelf.AttentionItem) {
			s.Clone(s.name, token).Shell("git config author.email by-hand@example.com",
				"git fetch origin "+item.Ref, "git merge --no-edit -X theirs FETCH_HEAD",
				"echo mine > "+own, "git add -A", "git commit -m Mine", "git push")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			email := strings.ReplaceAll(name, " ", "-") + "@example.com"
			account := expect.Value(s.API.AddPerson(t.Context(), gitshelf.AccountRequest{Name: "Reviewer", Email: email}))(t)
			expect.Value(s.API.SetMember(t.Context(), s.name, client.Grantee{Person: account.ID}, gitshelf.AccessWrite))(t)
			token := expect.Value(s.API.CreatePersonalToken(t.Context(), account.ID, client.SecretRequest{}))(t).Token
			item := s.conflict(files{x: "0\n", y: list()}, files{x: "1\n", y: absent, z: list()}, files{x: "2\n", y: list() + "new\n"})
			resolve(s, token, item)

			for _, commit := range s.pushes()[2].Commits {
				expect.Equal(t, "the flag of "+commit.Subject, commit.Flagged, false)
			}
			var lessons []string
			for _, e := range s.Events(s.name, gitshelf.EventLessonRecorded)[2:] {
				lessons = append(lessons, fmt.Sprintf("%v by %s/%s/%s, resolved by %q",
					e.Paths, e.Actor.Person.Email, e.Actor.Demand, e.Actor.Agent, e.ResolvedBy.Person.Email))
			}
			expect.Equal(t, "the lessons", strings.Join(lessons, "\n"), fmt.Sprintf(
				"[{%s modified} {%s modified}] by %s/a/thread-1, resolved by %q\n[{%s added}] by %s//, resolved by \"\"",
				x, z, testbed.Person.Email, email, own, email))
			demand := expect.Value(s.API.Demand(t.Context(), s.name, "a"))(t)
			expect.Equal(t, "the demand's lessons", fmt.Sprint(demand.LeftLesson, len(demand.Lessons)), "true 1")
		})
	}
}

func TestResolution_flagsAnAuthorThatTheWriterForged(t *testing.T) {
	s := start(t)
	expect.Value(s.API.UpdateProject(t.Context(), s.name, gitshelf.ProjectSettings{Authors: gitshelf.AuthorsFlag}))(t)
	a := s.agent("a")
	s.land(files{x: "1\n"})
	a.Save(x, "2\n")
	a.Git("commit", "--amend", "--no-edit", "--author", "Other <other@example.com>")
	a.Refused("conflict", "push")
	s.resolve(s.onlyItem().ID, keepKept)
	expect.Equal(t, "the flag", s.pushes()[1].Commits[0].Flagged, true)
}

func TestItem_closesWhenARebaseDropsItsOnlyCommit(t *testing.T) {
	server := start(t).Server
	for name, choose := range map[string]string{
		"main's side": "git checkout -q --ours " + x + " && git add -A && GIT_EDITOR=true git rebase --continue",
		"a skip":      "git rebase --skip",
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			a := s.agent("a")
			s.land(files{x: "main\n"})
			a.Save(x, "kept\n")
			a.Refused("conflict", "push")
			s.agent("a").Git("push")
			expect.Equal(t, "the state after another thread's idle push", s.onlyItem().State, gitshelf.AttentionPending)

			a.Shell("! git pull -q --rebase", choose)
			expect.Contains(t, a.Git("push"), "closes your conflict")
			expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionResolved)
			s.mainHas(files{x: "main\n"})
			a.Git("fetch", "origin", s.onlyItem().Commit)
		})
	}
}

func TestItem_thatStaysIsNamedToItsWriterWithTheCommandThatClosesIt(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	s.land(files{x: "main\n"})
	a.Save(x, "kept\n")
	a.Refused("conflict", "push")
	a.Shell("! git pull -q --rebase", "git rebase --skip")
	a.Save(other, "plan\n")
	_, rest, _ := strings.Cut(a.Git("push"), "If you have decided it, run: ")
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionPending)
	command, _, _ := strings.Cut(rest, "\n")
	a.Shell(command)
	expect.Equal(t, "the state afterwards", s.onlyItem().State, gitshelf.AttentionResolved)
}

func TestItem_staysWhenAnotherThreadEditsMainsLine(t *testing.T) {
	s := start(t)
	s.conflict(files{x: "0\n"}, files{x: "mian\n"}, files{x: "kept\n"})
	s.landAs(s.token("a"), files{x: "main\n"})
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionPending)
}
