package forge_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func TestRemote_asAGitHubApp(t *testing.T) {
	t.Parallel()
	site := forgetest.NewSite(t, "127.0.0.1")
	github, elsewhere := site.Start(t), site.Start(t)
	repo, private, public := github.Repo("acme/app"), github.Repo("acme/private"), github.Repo("acme/public")
	public.SetAnonymous(true)
	app := github.InstallApp("app")
	run := func(url string, changes map[string][]byte, args ...string) error {
		secret := maps.Clone(app.Secret)
		maps.Copy(secret, changes)
		installed, err := githubapp.FromSecret("acme-app", secret)
		if err != nil {
			return err
		}
		remote := forge.Remote{URL: expect.Must(repourl.Parse(url)), CAFile: site.CAFile, Credential: forge.Credential{GitHubApp: installed}}
		return remote.Run(t.Context(), forge.Command{GitDir: repo.Dir, Args: args})
	}
	list := func(url string, changes map[string][]byte) error { return run(url, changes, "ls-remote", forge.Name) }

	expect.NoError(t, list(repo.URL, nil))
	expect.NoError(t, list(repo.URL, nil))
	expect.NoError(t, run(repo.URL, nil, "push", forge.Name, "main:refs/heads/new"))
	expect.Equal(t, "the pushed branch", repo.Ref("new"), repo.Ref("main"))
	expect.Equal(t, "the tokens", app.Minted(), []string{"acme/app write=false", "acme/app write=true"})
	app.Revoke()
	expect.NoError(t, list(repo.URL, nil))

	byOwner := func(name string) map[string][]byte {
		return map[string][]byte{githubapp.InstallationKey: nil, githubapp.OwnerKey: []byte("\ufeff" + name + "\r\n")}
	}
	expect.NoError(t, list(repo.URL, byOwner("acme")))
	expect.NoError(t, list(public.URL, nil))
	before := len(app.Minted())
	for want, err := range map[string]error{
		"installation 42 has no repository named private": list(private.URL, nil),
		"has no repository named public":                  run(public.URL, nil, "push", forge.Name, "main:refs/heads/new"),
		"app 7 finds no repository named private":         list(private.URL, byOwner("acme")),
		"is not a repository of rival":                    list(repo.URL, byOwner("rival")),
		"gave app 8 no token":                             list(repo.URL, map[string][]byte{githubapp.IDKey: []byte("8")}),
		"so it does not open":                             list(elsewhere.Repo("acme/app").URL, nil),
		"no valid githubAppID":                            list(repo.URL, map[string][]byte{githubapp.IDKey: app.Secret[githubapp.PrivateKeyKey]}),
		"no valid githubAppInstallationID":                list(repo.URL, map[string][]byte{githubapp.InstallationKey: nil}),
		"no valid githubAppPrivateKey":                    list(repo.URL, map[string][]byte{githubapp.PrivateKeyKey: github.ReadKey.Private}),
		"no valid githubAppBaseURL":                       list(repo.URL, map[string][]byte{githubapp.BaseURLKey: []byte("http://" + github.Host)}),
	} {
		expect.Contains(t, fmt.Sprint(err), want, "fix: ")
		expect.Lacks(t, fmt.Sprint(err), "PRIVATE KEY")
	}
	expect.Equal(t, "tokens for what was refused", len(app.Minted()), before)
}
