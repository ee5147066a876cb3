package advice_test

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/web/advice"
)

func TestForPage(t *testing.T) {
	const stays = "change it in a clone: gitshelf clone acme/app"
	for fix, want := range map[string]string{
		"then:\n  gitshelf mirror sync acme/app hub":                                "then:\n  press \"Sync now\"",
		"gitshelf mirror sync acme/app hub --force --ref refs/heads/a --over 1234":  `press "Overwrite the remote"`,
		"or drop the work with: gitshelf workspace delete box --force":              `or drop the work: press "Delete anyway"`,
		"choose another name, or run: gitshelf workspace delete box":                `choose another name, or press "Delete" beside box`,
		"add --project ORG/NAME, or leave out --demand":                             `fill in "Project", or leave "Demand" empty`,
		"revoke one first; find it with: gitshelf person token list --person 01234": "revoke one from the list first",
		`to let it go, name "a b.md" in --delete or --file`:                         `to let it go, choose to edit or delete "a b.md"`,
		stays: stays,
	} {
		expect.Equal(t, fix, advice.ForPage(fix), want)
	}
}
