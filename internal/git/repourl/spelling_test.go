package repourl_test

import (
	"slices"
	"testing"

	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestURL_Submodule(t *testing.T) {
	for _, c := range []struct{ parent, address, want string }{
		{"https://git.example/acme/app.git", "../lib.git", "https://git.example/acme/lib.git"},
		{"https://git.example/acme/app/", "./../../other/lib", "https://git.example/other/lib"},
		{"https://git.example/acme/app", "./lib", "https://git.example/acme/app/lib"},
		{"git@git.example:acme/app.git", "../../other/lib.git", "git@git.example:other/lib.git"},
		{"git@git.example:acme/app.git", "https://elsewhere.example/lib", "https://elsewhere.example/lib"},
		{"https://git.example/acme/app", "../lib/../../secret", ""},
		{"https://git.example/acme/app", "../../../../../../..", ""},
	} {
		got, _ := expect.Must(repourl.Parse(c.parent)).Submodule(c.address)
		expect.Equal(t, c.parent+" with "+c.address, got.String(), c.want)
	}
}

func TestURL_Spellings(t *testing.T) {
	for url, wanted := range map[string][]string{
		"https://github.com/Acme/App.git":          {"https://github.com/Acme/App", "git@github.com:acme/app", "git+ssh://git@github.com/Acme/App"},
		"ssh://forge@git.example:2222/acme/app":    {"ssh://forge@git.example:2222/acme/app", "ssh://git@git.example:2222/acme/app"},
		"https://dev.azure.com/acme/shop/_git/app": {"https://dev.azure.com/acme/shop/_git/app", "git@ssh.dev.azure.com:v3/acme/shop/app"},
	} {
		spellings := expect.Must(repourl.Parse(url)).Spellings()
		for _, want := range wanted {
			expect.Equal(t, url+" as "+want, slices.Contains(spellings, want), true)
		}
	}
	for match, want := range map[string]string{"github.com": "git@github.com:", "github.com/acme/": "https://github.com/acme/", "git@github.com:acme/lib.git": "https://github.com/acme/lib"} {
		expect.Equal(t, match+" as "+want, slices.Contains(repourl.PrefixSpellings(match), want), true)
	}
}
