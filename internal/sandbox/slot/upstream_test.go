package slot_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/sandbox/slot"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestFetch_pullRequestsOfForks(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"pull", "merge-requests"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			propose := func(number, content string) string {
				return b.upstream.CommitAside("refs/"+folder+"/"+number+"/head", forgetest.Files{"change.txt": content})
			}
			propose("7", "first")
			b.spec.Slots[0].Ref, b.spec.ReviewSHA = folder+"/7/head", propose("8", "earlier")
			propose("8", "later")
			b.at(b.attach()[0].Review).wantFile("change.txt", "earlier")
			work := b.branch()
			work.wantFile("change.txt", "first")

			b.keep()
			propose("7", "second")
			work.git("pull", "--quiet")
			work.wantFile("change.txt", "second")
			nine := propose("9", "new")
			work.git("fetch", "--quiet", "origin", folder+"/9/head")
			work.want(nine, "rev-parse", "FETCH_HEAD")
			ten := propose("10", "newer")
			work.git("fetch", "--quiet", "origin", "refs/"+folder+"/*/head:refs/remotes/pr/*")
			work.want(ten, "rev-parse", "pr/10")
			said, _ := work.try("fetch", "origin", folder+"/404/head")
			if said != "fatal: couldn't find remote ref "+folder+"/404/head" {
				t.Errorf("git said: %s", said)
			}
		})
	}
}

func TestFetch_survivesRenamedBranchesAndARespelledURL(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.upstream.RequireSuffix()
	b.spec.Slots[0].URL = strings.TrimSuffix(b.upstream.URL, ".git")
	b.upstream.Commit("topic", forgetest.Files{"topic.txt": "topic"})
	b.spec.File = filepath.Join(t.TempDir(), "spec.json")
	b.attach()
	spec, err := json.Marshal(b.spec)
	must(t, err)
	must(t, os.WriteFile(b.spec.File, spec, 0o600))
	b.keep()

	b.upstream.Git("branch", "--move", "topic", "topic/one")
	b.upstream.Git("branch", "--move", "main", "trunk")
	tip := b.upstream.Commit("trunk", forgetest.Files{"new.txt": "new"})
	work := b.branch()
	said := work.git("fetch")
	wantText(t, said, "origin/topic/one", "default branch main is now trunk")
	if strings.Contains(said, "warning") {
		t.Errorf("git said: %s", said)
	}
	work.want(tip, "rev-parse", "origin/HEAD")
	work.git("pull", "--quiet")
	work.want(tip, "rev-parse", "HEAD")

	b.upstream.Git("branch", "--move", "topic/one", "topic")
	work.git("tag", "mine")
	work.git("fetch", "origin", "+refs/tags/*:refs/tags/*", "+refs/heads/*:refs/remotes/origin/*")
	work.want(b.upstream.Ref("topic")+"\n"+tip, "rev-parse", "origin/topic", "mine")
}

func TestLFS_goesOnWithoutAnObject(t *testing.T) {
	testbed.Need(t, "git-lfs")
	lost := forgetest.Pointer("lost")
	for name, c := range map[string]struct {
		lfsconfig, variable string
		sparse              []string
		// kept is what the file with an object holds, and "" if the attach is refused.
		kept string
	}{
		"by default":         {},
		"fetchexclude":       {lfsconfig: "fetchexclude = other, data/", kept: "bytes"},
		"fetchinclude":       {lfsconfig: "fetchinclude = kept.bin", kept: "bytes"},
		"skipdownloaderrors": {lfsconfig: "skipdownloaderrors = true", kept: "bytes"},
		"sparse":             {sparse: []string{"src"}, kept: "bytes"},
		"skip errors":        {variable: "GIT_LFS_SKIP_DOWNLOAD_ERRORS", kept: "bytes"},
		"skip smudge":        {variable: "GIT_LFS_SKIP_SMUDGE", kept: forgetest.Pointer("bytes")},
	} {
		t.Run(name, func(t *testing.T) {
			if c.variable != "" {
				t.Setenv(c.variable, "1")
			}
			b := newBox(t)
			b.upstream.CommitLFS("main", "kept.bin", "bytes")
			b.upstream.Commit("main", forgetest.Files{".lfsconfig": "[lfs]\n" + c.lfsconfig + "\n", "data/deep/lost.bin": lost, "src/a.go": "a"})
			cached, err := b.cache.Attach(t.Context(), b.repo(b.upstream.URL), cache.Use{User: "a", Checkout: mount.NewCheckout(c.sparse, os.Environ())})
			if c.kept == "" {
				wantText(t, fmt.Sprint(err), "GIT_LFS_SKIP_DOWNLOAD_ERRORS")
				return
			}
			must(t, err)
			b.spec.Slots[0].Cache, b.spec.Slots[0].Sparse = cached.Dir, c.sparse
			_, err = slot.Attach(t.Context(), b.spec, nil)
			must(t, err)
			work := b.branch()
			work.wantFile("kept.bin", c.kept)
			work.want("", "status", "--short")
			if c.sparse == nil {
				work.wantFile("data/deep/lost.bin", lost)
			}
		})
	}
}
