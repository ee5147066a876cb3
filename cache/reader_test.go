package cache_test

import (
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func TestReader_spendsACredentialOnlyWhereUpstreamAndTheFenceAgree(t *testing.T) {
	n := newNode(t)
	type at = forgetest.Submodule
	lib, secret, foreign := n.forge.Repo("acme/lib"), n.forge.Repo("acme/secret"), forgetest.Start(t).Repo("acme/lib")
	n.upstream.Commit("main", forgetest.Submodules(
		at{Path: "lib", URL: "../lib", Repo: lib}, at{Path: "foreign", URL: foreign.URL, Repo: foreign}, at{Path: "local", URL: secret.Dir, Repo: secret}))
	names := forgetest.Submodules(at{Path: "secret", URL: secret.URL, Repo: secret})
	n.upstream.Commit("run", names)
	proposed := n.upstream.CommitAside("refs/pull/1/head", names)
	n.upstream.Git("branch", "another-run", proposed)
	lib.Commit("main", names) // after the commit that is pinned

	for _, ref := range []string{"run", "pull/1/head", proposed} {
		_, err := n.Attach(t.Context(), n.repo, cache.Use{User: "a", Ref: ref})
		must(t, err)
		var opened []string
		reader := mount.Reader{Socket: filepath.Join(t.TempDir(), "reader.sock")}
		serve, err := n.ListenForReads(reader.Socket, cache.Reader{
			Slots: []cache.ReaderSlot{{URL: n.upstream.URL, Ref: ref}}, Branch: "run",
			Entries: []cache.Entry{{Match: "*", Open: func(u repourl.URL) cache.Repo {
				opened = append(opened, u.String())
				return cache.Repo{URL: u.String(), Entry: "*", Credential: token(n.forge.ReadToken)}
			}}},
		})
		must(t, err)
		var serving sync.WaitGroup
		serving.Go(func() { serve(t.Context()) })
		t.Cleanup(serving.Wait)

		for _, url := range []string{secret.URL, secret.Dir, "file://" + secret.Dir, lib.URL + "/../secret.git"} {
			if _, err := reader.Repository(t.Context(), url); !errors.Is(err, mount.ErrUnlisted) {
				t.Errorf("at %s, a read of %s gave: %v", ref, url, err)
			}
		}
		// The sandbox's own spelling names a user, and an unencrypted way.
		stream, err := reader.Repository(t.Context(), "http://admin@"+n.forge.Host+"/acme/lib")
		must(t, err)
		must(t, stream.Close())
		if want := []string{n.forge.URL + "/acme/lib", foreign.URL}; !slices.Equal(slices.Sorted(slices.Values(stream.Submodules)), slices.Sorted(slices.Values(want))) {
			t.Errorf("at %s, the submodules are %q", ref, stream.Submodules)
		}
		if _, err := reader.Repository(t.Context(), foreign.URL); err == nil || errors.Is(err, mount.ErrUnlisted) {
			t.Errorf("an anonymous read of a private repository gave: %v", err)
		}
		if want := []string{n.forge.URL + "/acme/lib"}; !slices.Equal(opened, want) {
			t.Errorf("the credential opened %q, want %q", opened, want)
		}
	}
}
