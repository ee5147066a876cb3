package slot_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var staleWarning = regexp.MustCompile(`^warning: serving a stale cache of \S+, fetched \w+ ago: [^\n]+$`)

func TestFetch_seesNewCommitsAndWarnsWhenStale(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.attach()
	stop := b.keep()
	work := b.branch()
	wantWarning := func(parts ...string) {
		t.Helper()
		said := work.git("fetch", "--quiet")
		if !staleWarning.MatchString(said) {
			t.Errorf("git fetch said %q", said)
		}
		wantText(t, said, parts...)
	}

	pushed := b.upstream.Commit("main", forgetest.Files{"news": "1"})
	work.want("", "pull", "--quiet")
	work.want(pushed, "rev-parse", "HEAD")
	wantText(t, work.git("count-objects", "-v"), "count: 0\n", "in-pack: 0\n")

	cached := b.upstream.Commit("main", forgetest.Files{"news": "2"})
	b.upstream.Git("tag", "--annotate", "--message=Zero", "v0") // following it must not warn again
	b.fill()
	b.upstream.SetDown(true)
	wantWarning("error: 503")
	work.want(cached, "rev-parse", "refs/remotes/origin/main")

	b.upstream.SetDown(false)
	b.upstream.Git("tag", "v1", "main")
	work.want("", "fetch", "--quiet")
	work.want("v0\nv1", "tag")
	if stale := b.mount().Freshness().Error; stale != "" {
		t.Errorf("the stale mark stayed: %s", stale)
	}

	b.upstream.SetDown(true)
	wantWarning("error: 503")
	stop()
	wantWarning("socket cannot be reached", "error: 503")
}

func TestPush_namesThePublisher(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.attach()
	b.branch().commit("work", "1")
	for _, args := range [][]string{{"push"}, {"push", "origin", "HEAD:main"}} {
		said, err := b.branch().try(args...)
		if err == nil {
			t.Errorf("git %q succeeded", args)
		}
		wantText(t, said, "gitshelf workspace push fix-1 --slot app")
	}
}

func TestFetch_changedURLIsRefused(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.attach()
	work := b.branch()
	work.git("config", "--replace-all", "remote.origin.url", b.forge.URL+"/acme/other.git")
	said, err := work.try("fetch")
	_, fix, _ := strings.Cut(said, "\nfix: ")
	if fix, _, _ = strings.Cut(fix, "\n"); err == nil || fix == "" {
		t.Fatalf("git fetch gave %v: %s", err, said)
	}
	mend := exec.Command("sh", "-c", fix)
	mend.Dir, mend.Env = work.dir, work.env
	must(t, mend.Run())
	work.git("fetch")
	work.git("-c", "url.ssh://mirror.invalid/.insteadOf="+b.forge.URL+"/", "fetch")
}

func TestLFS_worktreesHoldTheBytes(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git-lfs")
	for _, scheme := range []string{"https", "ssh"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			if scheme == "ssh" {
				testbed.Need(t, "ssh")
				b.spec.Slots[0].URL = b.upstream.SSHURL
			}
			decoy := b.forge.Repo("acme/decoy")
			b.upstream.Commit("main", forgetest.Files{
				".lfsconfig": "[remote \"other\"]\n\tlfsurl = " + decoy.URL + "/info/lfs\n",
				"sample.txt": forgetest.Pointer("nowhere"),
			})
			old := b.upstream.CommitLFS("main", "a.bin", "old")
			b.upstream.CommitLFS("main", "a.bin", "attached")
			b.spec.ReviewSHA = b.upstream.CommitLFS("proposal", "deep/b.bin", "reviewed")
			b.fill()
			b.upstream.SetDown(true)
			review := b.at(b.attach()[0].Review)
			review.wantFile("deep/b.bin", "reviewed")
			b.clone().wantFile("a.bin", "attached")
			work := b.branch()
			work.wantFile("a.bin", "attached")
			work.want("", "status", "--short")
			wantNoHardLink(t, b.spec.Work)

			b.keep()
			said, _ := review.try("checkout", "--quiet", old)
			wantText(t, said, "the cache lacks this LFS object", "GIT_LFS_SKIP_SMUDGE=1")
			review.with("GIT_LFS_SKIP_SMUDGE=1").git("checkout", "--quiet", "--force", old)

			b.upstream.SetDown(false)
			b.upstream.CommitLFS("main", "a.bin", "pulled")
			work.git("pull", "--quiet")
			work.wantFile("a.bin", "pulled")
			work.commit(".lfsconfig", decoy.LFSConfig())
			work.git("checkout", "--quiet", old, "--", "a.bin")
			work.wantFile("a.bin", "old")
			if decoy.Requests() > 0 {
				t.Error("the agent's .lfsconfig steered a request")
			}
		})
	}
}

func wantNoHardLink(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Sys().(*syscall.Stat_t).Nlink > 1 {
			t.Errorf("%s is a hard link", path)
		}
		return err
	}))
}
