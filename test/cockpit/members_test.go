package cockpit

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMembers_sayWhatChangesAndWhatRemains(t *testing.T) {
	s := start(t, gitserver.Config{})
	s.person(people[1], "acme", gitshelf.AccessRead)
	b := s.signIn(s.person(people[0], "acme", gitshelf.AccessAdmin))
	b.open(home + "/settings/members")
	b.fill("[name=who]", personNamed(people[1]).Email)
	b.follow("#add button")
	b.wantText("has write access", "also have read access as a member of acme")
	b.fill("[name=who]", strings.ToUpper(personNamed(people[1]).Email))
	b.fill("#add [name=access]", "admin")
	b.followTo(http.StatusConflict, "#add button")
	b.wantText("is a member already, with write access")
	expect.Equal(t, "the access", expect.Value(s.API.ListMembers(t.Context(), project))(t)[0].Access, gitshelf.AccessWrite)
	b.follow(".remove button")
	expect.Contains(t, b.text(".notice.warn"), "still has read access as a member of acme")
}

func TestMembers_anInvitedPersonGetsInByALink(t *testing.T) {
	s := start(t, gitserver.Config{})
	admin := s.signIn(testbed.AdminToken)
	admin.open(home + "/settings/members")
	admin.fill("[name=who]", "bo@example.com")
	admin.follow("#add button")
	admin.wantText(`press "Sign-in link"`)
	admin.follow(".link button")
	admin.shoot("members-link")
	link := strings.TrimPrefix(admin.text("#shown code"), s.URL)

	bo := s.visit()
	bo.open(link)
	bo.follow("#link button")
	bo.wantText("create a token here")
	bo.fill("[name=name]", "laptop")
	bo.follow("#add button")
	token := bo.text("#shown code")
	bo.open(link)
	bo.followTo(http.StatusUnauthorized, "#link button")
	bo.fill("[name=token]", token)
	bo.follow("main form button")
	bo.wantText(project)
}

func TestSignIn_advisesOnlyTokensThatItTakes(t *testing.T) {
	s := start(t, gitserver.Config{})
	agent := s.agent(people[0], "fix-login", "coder")
	b := s.visit()
	b.open("/-/sign-in")
	for _, token := range []string{"mistyped", agent + "x"} {
		b.fill("[name=token]", token)
		b.followTo(http.StatusUnauthorized, "main form button")
		expect.Contains(t, b.text("[role=alert]"), "a personal token")
		expect.Lacks(t, b.text("[role=alert]"), "--demand")
	}
}
