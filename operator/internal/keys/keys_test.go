package keys

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func TestSecret_opensOnlyWhatItIsFor(t *testing.T) {
	secret := Secret{Name: "s", Data: map[string][]byte{
		Password: []byte("token\n"), Match: []byte("git.example/acme/"), EntryJSON: []byte(`{"match": "git.example/acme/"}`),
	}}
	for url, want := range map[string]struct{ password, clone, push string }{
		"https://git.example/acme/app":     {password: "token"},
		"https://git.example/acme-two/app": {clone: "is outside that", push: "is outside that"},
		"http://git.example/acme/app":      {clone: "unencrypted", push: "unencrypted"},
		"git://git.example/acme/app":       {push: "https or ssh"},
		"git@git.example:acme/app":         {push: "no credential for ssh"},
	} {
		u, err := RemoteURL(url)
		if err != nil {
			t.Fatal(err)
		}
		credential, cloneErr := secret.ForClone(u)
		_, _, pushErr := secret.ForPush(u)
		if credential.Password != want.password || !says(cloneErr, want.clone) || !says(pushErr, want.push) {
			t.Errorf("%s: got the password %q, %v and %v", url, credential.Password, cloneErr, pushErr)
		}
	}
}

func TestSecret_ofFluxPushesAsItIs(t *testing.T) {
	secret := Secret{Name: "s", Data: map[string][]byte{Username: []byte("git"), Password: []byte("token")}}
	u := expect.Must(RemoteURL("https://git.example/acme/app"))
	credential, _, err := secret.ForPush(u)
	expect.NoError(t, err)
	expect.Equal(t, "the password", credential.Password, "token")

	secret.Data[Match] = []byte("git.example/other/")
	_, _, err = secret.ForPush(u)
	expect.Refused(t, err, gitshelf.ErrForbidden, "is outside that")
}

func TestSecret_holdsAGitHubApp(t *testing.T) {
	given := expect.Must(githubapp.FromSecret("s", forgetest.Start(t).InstallApp().Secret))
	secret := Secret{Name: "s", Data: given.Secret()}
	secret.Data[EntryJSON] = []byte(`{"match": "git.example/acme/"}`)
	u := expect.Must(RemoteURL("https://git.example/acme/app"))
	credential, _, err := secret.ForPush(u)
	expect.NoError(t, err)
	expect.Equal(t, "the app", credential.GitHubApp, given)

	delete(secret.Data, githubapp.InstallationKey)
	_, err = secret.ForClone(u)
	expect.Refused(t, err, gitshelf.ErrInvalid, githubapp.InstallationKey)
}

func TestRemoteURL_refusals(t *testing.T) {
	for url, want := range map[string]string{"/var/lib/gitshelf": "local path", "file:///a": "local path", "https://me:hidden@git.example/a": "holds a password"} {
		if _, err := RemoteURL(url); !says(err, want) || says(err, "hidden") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func says(err error, text string) bool {
	if err == nil || text == "" {
		return err == nil && text == ""
	}
	return strings.Contains(err.Error(), text)
}
