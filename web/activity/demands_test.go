package activity_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func TestDemand_showsItsWorkAndRevokesAndCloses(t *testing.T) {
	f := start(t)
	f.admin.Get(f.URL.Demands(project)).WantText("gitshelf token create acme/app --demand")
	agent := f.agent("fix", "Ada")
	f.commit(agent, "Learn", "memory/retry.md", "# Retry twice\n\nThe third try never helps.\n", "index/scratch.md", "x")
	f.commit(agent, "Tidy", "index/scratch.md", "")
	f.admin.Get(f.URL.Demands(project)).Want(http.StatusOK).WantText("fix lesson Ada 2 pushes")

	page := f.admin.Get(f.URL.Demand(project, "fix")).Want(http.StatusOK).WantText("Retry twice The third try never helps.", "Tidy")
	if got := page.Text("#changes summary"); got != "memory/retry.md added +3" {
		t.Errorf("it changed %q", got)
	}
	reader := f.member("Grace", gitshelf.AccessRead)
	f.wantCount(reader.Get(page.Link).Want(http.StatusOK), "#tokens, main .page-head .button", 0)
	reader.Post(page.Link+"/revoke", "token", page.Find("[name=token]").AttrOr("value", "")).Want(http.StatusForbidden)
	reader.Post(page.Link + "/close").Want(http.StatusForbidden)
	reader.Post(page.Link + "/revert").Want(http.StatusForbidden)

	page.Submit("#tokens form").WantText("The token is revoked", "No live tokens")
	second := f.agent("fix", "Ada")
	f.admin.Get(page.Link + "/close").WantText("1 live token will be revoked").Submit("#confirm").WantText("The demand is closed")
	_, revoked := agent.Whoami(t.Context())
	_, closed := second.Whoami(t.Context())
	if !errors.Is(revoked, gitshelf.ErrUnauthenticated) || !errors.Is(closed, gitshelf.ErrUnauthenticated) {
		t.Errorf("the tokens answer %v and %v", revoked, closed)
	}
	f.admin.Get(f.URL.Demands(project) + "?state=closed").WantText("fix lesson")
	f.admin.Get(f.URL.Demands(project) + "?after=x").Want(http.StatusBadRequest)
	f.admin.Get(f.URL.Demand(project, "none")).Want(http.StatusNotFound)
}

func TestDemands_pagesByActivity(t *testing.T) {
	f := start(t)
	for i := range 51 {
		f.agent("d"+string(rune('a'+i/26))+string(rune('a'+i%26)), "Ada")
	}
	next := f.admin.Get(f.URL.Demands(project)).Find("[rel=next]").AttrOr("href", "")
	if got := f.admin.Get(next).Want(http.StatusOK).Text(".demand .title"); got != "daa" {
		t.Errorf("the second page has %q", got)
	}
}

func TestDemand_revertsOnlyWhatWasConfirmed(t *testing.T) {
	f := start(t)
	agent := f.agent("fix", "Ada")
	f.commit(agent, "Learn", "memory/a.md", "# "+webtest.Hostile+"\n", "index/shared.md", "mine")
	f.Write("index/shared.md", "theirs")
	page := f.member("Grace", gitshelf.AccessWrite).Get(f.URL.Demand(project, "fix")+"/revert").Want(http.StatusOK).
		WantText("memory/a.md deleted", "Others changed these since, or the other end of a move index/shared.md", "stays open")

	f.commit(agent, "More", "index/late.md", "late")
	page = page.Submit("#confirm").Want(http.StatusConflict).WantText("index/late.md deleted")
	f.wantFiles("index/late.md", "late")
	page.Submit("#confirm").Want(http.StatusOK).WantText("Reverted 2 files", "Grace reverted the demand fix on main", "removed since", "partly reverted")
	f.wantFiles("memory/a.md", "", "index/late.md", "", "index/shared.md", "theirs")
	f.admin.Get(page.Link).WantText("Nothing to revert")
}

func TestDemand_aLongDiffGoesOnElsewhere(t *testing.T) {
	f := start(t)
	files := []string{"index/a-long.md", strings.Repeat("line\n", 450)}
	for n := range 52 {
		files = append(files, fmt.Sprintf("index/%d.md", n), fmt.Sprintln(n))
	}
	f.commit(f.agent("fix", "Ada"), "Much", files...)
	page := f.admin.Get(f.URL.Demand(project, "fix")).WantText("53 files changed", "See 3 more files")
	rest := f.admin.Get(page.Find(".rest a").AttrOr("href", "")).Want(http.StatusOK)
	f.wantCount(rest, ".diff", 3)
	f.wantCount(f.admin.Get(rest.Find(".diff-note a").AttrOr("href", "")), "tr.added", 450)
}

func TestDemand_aRevertIsSeenAfterARenameAndBesideLaterWork(t *testing.T) {
	f := start(t)
	agent := f.agent("fix", "Ada")
	f.commit(agent, "Learn", "index/a.md", "a lesson\n")
	f.commit(f.API, "Move", "index/a.md", "", "index/b.md", "a lesson\n")
	link := f.URL.Demand(project, "fix")
	f.admin.Get(link + "/revert").Submit("#confirm").WantText("1 reverted, 0 not")
	f.commit(agent, "Again", "index/a.md", "a better one\n")
	page := f.admin.Get(link).WantText("partly reverted")
	if got := page.Text(".diff:has(.reverted) td"); got != "a lesson" {
		t.Errorf("it shows %q as reverted", got)
	}
}

func TestDemand_aRevertCoversBothSidesOfARename(t *testing.T) {
	f := start(t)
	agent := f.agent("fix", "Ada")
	f.Write("index/a.md", "one\n")
	f.commit(agent, "Learn", "index/a.md", "one\ntwo\n")
	f.commit(f.API, "Move", "index/a.md", "", "index/b.md", "one\ntwo\n")
	f.commit(agent, "More", "index/b.md", "one\ntwo\nthree\n")
	page := f.admin.Get(f.URL.Demand(project, "fix") + "/revert").Submit("#confirm")
	f.wantFiles("index/a.md", "", "index/b.md", "one\n")
	page.WantText("2 reverted, 0 not")
}
