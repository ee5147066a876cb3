package cockpit

import (
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestOrgRules_areSharedAndOptedOutOfInThePages(t *testing.T) {
	const handbook, page, rule = "acme/handbook", "/-/o/acme/rules", "rules/@acme/style.md"
	s, ctx := start(t, gitserver.Config{}), t.Context()
	s.Create(handbook, gitshelf.KindShelf)
	s.Create("acme/code", gitshelf.KindPlain)
	s.Create("other/book", gitshelf.KindShelf)
	style := gitshelf.CommitRequest{Message: "Style", Files: []gitshelf.FileEdit{{Path: "rules/style.md", Content: []byte("# Style\n\nUse tabs.\n")}}}
	expect.Value(s.API.Commit(ctx, handbook, style))(t)
	expect.Value(s.API.UpdateProject(ctx, handbook, gitshelf.ProjectSettings{Rules: gitshelf.RulesOpen}))(t)
	expect.Value(s.API.SetMember(ctx, project, client.Grantee{Group: hostile}, gitshelf.AccessRead))(t)
	s.person(people[1], project, gitshelf.AccessAdmin)
	awaitRule := func(wanted bool) {
		testbed.Eventually(t, "the shelf follows", func() bool {
			file, err := s.API.ReadFile(ctx, project, "", rule)
			return (err == nil && file.Close() == nil) == wanted
		})
	}

	b := s.signIn(s.person(people[0], "acme", gitshelf.AccessAdmin))
	b.open("/-/o/acme/members")
	b.follow(`.sidenav a[href$="/rules"]`)
	expect.Equal(t, "the shelves on offer", b.count("#choose option"), 2)
	b.shoot("org-rules-none")
	b.fill("[name=project]", handbook)
	b.follow("#choose button")
	b.wantText("Whoever may read any shelf of acme", "with nobody's approval")
	expect.Contains(t, b.text("#readers"), people[1], hostile, "through "+project)
	b.shoot("org-rules-readers")
	_, err := s.API.OrgShelf(ctx, "acme")
	expect.Refused(t, err, gitshelf.ErrNotFound, "has named no shelf")
	b.follow("#confirm button")
	b.wantText("now get the rules of " + handbook)
	awaitRule(true)

	b.open(home + "/doc/" + rule)
	b.wantText("Use tabs.", "The server copies this")
	expect.Equal(t, "the buttons that could only be refused", b.count("#edit, #delete"), 0)
	b.shoot("org-rules-copy")

	b.open(home + "/settings")
	b.fill("[name=orgRules]", "off")
	b.follow("#org-rules button")
	b.shoot("org-rules-opt-out")
	awaitRule(false)
	b.open(page)
	expect.Equal(t, "those that opted out", b.text("#opted-out"), project)
	b.shoot("org-rules-named")
	b.follow("#opted-out a")
	b.fill("[name=orgRules]", "on")
	b.follow("#org-rules button")
	awaitRule(true)

	s.Create("acme/gone", gitshelf.KindShelf)
	b.open(page)
	expect.NoError(t, s.API.DeleteProject(ctx, "acme/gone"))
	b.fill("[name=project]", "acme/gone")
	b.followTo(http.StatusNotFound, "#choose button")
	b.follow("#named .remove button")
	b.wantText("No shelf is named")
	expect.Equal(t, "the questions", len(b.questions()), 1)
	awaitRule(false)
}
