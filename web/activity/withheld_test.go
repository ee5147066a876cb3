package activity_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func TestTimeline_withholdsFromReaders(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	graceToken := s.Person("Grace", webtest.Project, gitshelf.AccessAdmin)
	grace := expect.Must(client.New(client.Config{URL: s.Web.URL, Token: graceToken}))
	reader := s.SignIn(s.Person("Rita", webtest.Project, gitshelf.AccessRead))
	expect.Must(grace.SetMember(t.Context(), webtest.Project, client.Grantee{Group: "auditors"}, gitshelf.AccessRead))
	expect.Must(grace.CreateToken(t.Context(), webtest.Project, gitshelf.TokenRequest{Demand: "work", Access: gitshelf.AccessRead}))

	timeline := s.URL.Timeline(webtest.Project)
	byGrace := s.URL.With(timeline, "person", webtest.Email("Grace"))
	s.SignIn(graceToken).Get(byGrace).WantText("auditors", "granted a read token")

	page := reader.Get(timeline).Want(http.StatusOK).WantText("An admin changed the project's members", "An admin granted a token")
	live := reader.Get(s.URL.With(timeline+"/live", "after", "1", "epoch", "1")).Want(http.StatusOK)
	for _, body := range []string{page.Body, live.Body} {
		if !strings.Contains(body, "An admin") || strings.Contains(body, "auditors") || strings.Contains(strings.ToLower(body), "grace") {
			t.Errorf("a reader sees %s", body)
		}
	}
	if found := seqsIn(reader.Get(byGrace).Want(http.StatusOK).Body); len(found) > 0 {
		t.Errorf("the filter confirms who caused the events %v", found)
	}
}
