package lfsstore_test

import (
	"io"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func TestRead_takesWhatGitLFSWould(t *testing.T) {
	repo := forgetest.Start(t).Repo("acme/app")
	inRepo := func(stdin io.Reader, stdout io.Writer, args ...string) error {
		return git.Command{GitDir: repo.Dir, Args: args, Stdin: stdin, Stdout: stdout}.Run(t.Context())
	}
	if got, err := lfsstore.Read(inRepo, repo.Ref("main")); got != (lfsstore.Stores{}) || err != nil {
		t.Errorf("with no file: %+v, %v", got, err)
	}
	for text, want := range map[string]lfsstore.Stores{
		"[lfs]\nurl = a/\n":                                      {Download: "a", Upload: "a"},
		"\ufeff[LFS]\r\nURL = old\r\nurl = \"a\"\r\n":            {Download: "a", Upload: "a"},
		"[lfs]\npushurl = b\n":                                   {Upload: "b"},
		"[remote \"origin\"]\nlfsurl = a\nlfspushurl = unsafe\n": {Download: "a", Upload: "a"},
		"[lfs]\nurl = a\n[remote \"origin\"]\nlfsurl = b\n":      {Download: "a", Upload: "a"},
		"[remote \"other\"]\nlfsurl = b\n[lfs]\nfetchexclude=*":  {},
		"[lfs": {},
	} {
		if got, err := lfsstore.Read(inRepo, repo.Commit("main", forgetest.Files{lfsstore.File: text})); got != want || err != nil {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

// Open asks no server, so these hosts are only names.
func TestFence_Open(t *testing.T) {
	own, err := repourl.Parse("git@forge.example:acme/app.git")
	if err != nil {
		t.Fatal(err)
	}
	repository := forge.Remote{URL: own, Credential: forge.Credential{Password: "own"}}
	for _, c := range []struct{ matches, address, gets, refusal string }{
		{address: "", gets: "own"},
		{address: "https://Forge.example/acme/app.git/info/lfs", gets: "own"},
		{address: "https://forge.example/acme/app", refusal: "no entry"},
		{matches: "forge.example/acme/app", address: "https://forge.example/acme/app-two.git/info/lfs", refusal: `- match: "forge.example/acme/"`},
		{matches: "forge.example forge.example/acme/big", address: "https://forge.example/acme/big.git/info/lfs", gets: "forge.example/acme/big"},
		{matches: "lfs.example", address: "https://lfs.example", gets: "lfs.example"},
		{matches: "lfs.example", address: "git@lfs.example:a/b.git", gets: "lfs.example"},
		{matches: "lfs.example", address: "https://me:hunter2@lfs.example.net/a", refusal: "https://lfs.example.net/a, which no entry"},
		{matches: "lfs.example", address: "https://lfs.example/a?token=hunter2", refusal: "no plain https"},
		{matches: "lfs.example/a", address: "https://lfs.example/a/../b", refusal: "no plain https"},
		{matches: "lfs.example:8080", address: "http://lfs.example:8080/a", refusal: "unencrypted"},
		{matches: "http://lfs.example", address: "http://lfs.example/a", gets: "http://lfs.example"},
		{matches: "*", address: "https://forge.example/other/big.git/info/lfs", gets: "*"},
		{matches: "*", address: "https://lfs.example/a", gets: ""},
		{matches: "*", address: "file:///srv/lfs", refusal: "no plain https"},
		{matches: "*", address: "../store", refusal: "no plain https"},
	} {
		var fence lfsstore.Fence
		for match := range strings.FieldsSeq(c.matches) {
			fence = append(fence, lfsstore.Entry{Match: match, Credential: func(repourl.URL) (forge.Credential, error) {
				return forge.Credential{Password: match}, nil
			}})
		}
		store, err := fence.Open(repository, c.address)
		if store.Credential.Password != c.gets || (err != nil) != (c.refusal != "") ||
			err != nil && (!strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%+v: the store gets %q: %v", c, store.Credential.Password, err)
		}
	}
}
