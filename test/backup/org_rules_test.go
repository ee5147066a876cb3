package backup

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestOrgRules_acrossARestore(t *testing.T) {
	const handbook, copied = "acme/handbook", "rules/@acme/style.md"
	s, ctx := withApp(t, embedded(t)), t.Context()
	s.Create(handbook, gitshelf.KindShelf)
	must(s.API.SetOrgShelf(ctx, "acme", gitshelf.OrgShelfRequest{Project: handbook}))
	change := func(text string) {
		must(s.API.Commit(ctx, handbook, edit("rules/style.md", text)))
		testbed.Eventually(t, "no shelf is behind", func() bool { return must(s.API.OrgShelf(ctx, "acme")).Behind == 0 })
		equal(t, "the rule", read(t, s.API, app, "", copied), text)
	}
	change("saved")
	backup := s.backUp()
	change("lost")

	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	equal(t, "the restored rule", read(t, s.API, app, "", copied), "saved")
	equal(t, "the shelves that are behind", must(s.API.OrgShelf(ctx, "acme")).Behind, 0)
	_, err := s.API.Commit(ctx, app, edit(copied, "mine"))
	fails(t, err, "only the server writes")
	change("lost")
}
