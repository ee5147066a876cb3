package cockpit

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMirrors_areMendedOnThePage(t *testing.T) {
	forge := forgetest.Start(t)
	remote := forge.EmptyRepo("acme/app")
	s := start(t, gitserver.Config{AllowEgress: reachingLoopback, CAFile: forge.CAFile, RetryDelay: time.Hour})
	b := s.signIn(testbed.AdminToken)
	b.open(home + "/settings/mirrors")
	b.fill("[name=name]", "forge")
	b.fill("[name=url]", remote.URL)
	b.fill("[name=token]", "a-wrong-token")
	b.follow("#add button")
	expect.Contains(t, b.text(".notice.warn"), "does not work yet")
	expect.Equal(t, "the green notices", b.count(".notice.ok"), 0)
	expect.Contains(t, b.text(".mirror .notice"), `press "Edit"`)
	expect.Lacks(t, b.text(".mirror .notice"), "--", "gitshelf mirror")

	b.follow(".mirror .edit")
	expect.Equal(t, "the URL to edit", b.value("[name=url]"), remote.URL)
	b.fill("[name=url]", strings.Replace(remote.URL, "https", "http", 1))
	b.fill("[name=token]", forge.WriteToken)
	b.followTo(http.StatusBadRequest, "#edit button")
	b.shoot("mirror-edit")
	expect.Lacks(t, eval[string](b, "document.documentElement.outerHTML"), forge.WriteToken)
	b.fill("[name=url]", remote.URL)
	b.follow("#edit button")
	testbed.Eventually(t, "the token of the refused try is used", func() bool {
		return expect.Value(s.API.ListMirrors(t.Context(), project))(t)[0].State == gitshelf.MirrorSynced
	})

	b.fill("[name=name]", "forge")
	b.fill("[name=url]", forge.SSHURL+"/acme/app.git")
	b.followTo(http.StatusConflict, "#add button")
	b.fill("[name=name]", "by-ssh")
	b.followTo(http.StatusUnprocessableEntity, "#add button")
	expect.Contains(t, b.text("[role=alert]"), "The SSH host's keys")
	expect.Lacks(t, b.text("[role=alert]"), "--known-hosts", "knownHosts")
}
