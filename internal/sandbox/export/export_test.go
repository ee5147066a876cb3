package export_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/testkit/exporttest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { exporttest.Main(m) }

func attach(t *testing.T) (*forgetest.Repo, *exporttest.Slot) {
	t.Parallel()
	repo := forgetest.Start(t).Repo("acme/app")
	return repo, exporttest.Attach(t, repo.Dir)
}

func TestUnpublished(t *testing.T) {
	const onBranch = `slot app: 1 unpublished commit on the branch "agent/fix"`
	for name, c := range map[string]struct{ script, want string }{
		"nothing":         {`true`, ""},
		"ignored file":    {`mkdir -p ../../default/.git/info; echo out >../../default/.git/info/exclude; touch out`, ""},
		"removed folders": {`cd /; rm -rf "$WORK/app"`, ""},
		"commit":          {`save a 1`, onBranch},
		"moved origin":    {`save a 1; git update-ref refs/remotes/origin/$BRANCH HEAD`, onBranch},
		"lost worktree":   {`save a 1; cd ..; rm -rf fix`, onBranch},
		"other branch":    {`git checkout -qb side; save a 1; save a 2; git checkout -q $BRANCH`, `slot app: 2 unpublished commits on the branch "side"`},
		"tag":             {`save a 1; git tag -am Try try; git reset -q --hard HEAD^`, `slot app: 1 unpublished commit under the tag "try"`},
		"detached":        {`git worktree add -q --detach ../../review; cd ../../review; save a 1`, `slot app: 1 unpublished commit on the detached HEAD of "/work/app/review"`},
		"stashes":         {`touch a; git stash -qu; touch b; git stash -qu`, `slot app: 2 stashes`},
		"files":           {`git config status.showUntrackedFiles no; echo x >README.md; mkdir d; touch d/a d/b`, `slot app: 3 uncommitted files in "/work/app/agent/fix"`},
		"file in default": {`touch ../../default/a`, `slot app: 1 uncommitted file in "/work/app/default"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, slot := attach(t)
			slot.Run(c.script)
			if got := strings.Join(slot.Unpublished(), "\n"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestUnpublished_leavesOutWhatUpstreamDropped(t *testing.T) {
	repo, slot := attach(t)
	repo.ForcePush("main", forgetest.Files{"a": "1"})
	slot.Refresh()
	slot.Run(`git fetch -q; save b 2`)
	if got := slot.Unpublished(); len(got) != 1 || !strings.Contains(got[0], "1 unpublished commit on") {
		t.Errorf("got %q", got)
	}
}

func TestUnpublished_countsCommitsInASubmodule(t *testing.T) {
	_, slot := attach(t)
	// The pinned commit is on no branch that the submodule fetched.
	slot.Run(`git -c protocol.file.allow=always submodule add -q "$UPSTREAM" lib; cd lib
		git fetch -q "$UPSTREAM" $(git -C "$UPSTREAM" commit-tree -m Pinned main^{tree}); git checkout -q FETCH_HEAD`)
	publish := func() string {
		commit := slot.Run(`git commit -qam Pin; git rev-parse HEAD`)
		if err := slot.Note(t.Context(), export.Receipt{Slot: "app", Commit: commit}); err != nil {
			t.Fatal(err)
		}
		return strings.Join(slot.Unpublished(), "\n")
	}
	if got := publish(); got != "" {
		t.Errorf("with no commit of the agent's: %q", got)
	}
	slot.Run(`cd lib; save a 1`)
	if got, want := publish(), `slot app: 1 commit in the submodule "/work/app/agent/fix/lib", which no push takes along`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	slot.Run(`git -C lib push -q origin HEAD:refs/heads/kept`)
	if got := slot.Unpublished(); len(got) > 0 {
		t.Errorf("once its remote has the commit: %q", got)
	}
}

// git copies a shallow repository even when told to borrow from it.
func TestUnpublished_withAShallowCache(t *testing.T) {
	repo, slot := attach(t)
	repo.Commit("main", forgetest.Files{"a": "1"})
	slot.In("/", `rm -rf "$CACHE"; git clone -q --bare --no-local --depth=1 "$UPSTREAM" "$CACHE"`)
	slot.Resume()
	if got := slot.Unpublished(); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestUnpublished_failsWhenItCannotTell(t *testing.T) {
	_, slot := attach(t)
	slot.Run(`save a 1; rm -rf ../../default/.git`)
	if found, err := export.Unpublished(t.Context(), slot.Spec); err == nil {
		t.Errorf("got %v for a worktree without its clone", found)
	}
}

func TestNote_coversHistoryUpToItsCommit(t *testing.T) {
	_, slot := attach(t)
	commit := slot.Run(`save a 1; save a 2; git rev-parse HEAD; save a 3`)
	if err := slot.Note(t.Context(), export.Receipt{Slot: "app", Commit: commit}); err != nil {
		t.Fatal(err)
	}
	if got := slot.Unpublished(); len(got) != 1 || !strings.Contains(got[0], "1 unpublished commit on") {
		t.Errorf("got %q", got)
	}
}

func stream(t *testing.T, slot *exporttest.Slot, request export.Request) (header export.Header, rest []byte) {
	t.Helper()
	var all bytes.Buffer
	request.Slot = "app"
	if err := slot.Export(t.Context(), request, &all); err != nil {
		t.Fatal(err)
	}
	line, rest, _ := bytes.Cut(all.Bytes(), []byte("\n"))
	if err := json.Unmarshal(line, &header); err != nil {
		t.Fatal(err)
	}
	return header, rest
}

func TestStream_isABundleOfWhatThePublisherLacks(t *testing.T) {
	repo, slot := attach(t)
	have := []string{repo.Ref("main"), strings.Repeat("1", 40)}
	if _, rest := stream(t, slot, export.Request{Have: have}); len(rest) > 0 {
		t.Errorf("with nothing new, the stream goes on with %q", rest)
	}
	tip := slot.Run(`save a 1; git rev-parse HEAD; git checkout -q --detach; save a 2; touch b`)
	header, bundle := stream(t, slot, export.Request{Have: have})
	if header.Commit != tip || !header.OffBranch || header.Uncommitted != 1 || !slices.Contains(header.Earlier, have[0]) {
		t.Errorf("header: %+v", header)
	}
	file := filepath.Join(t.TempDir(), "bundle")
	if err := os.WriteFile(file, bundle, 0o600); err != nil {
		t.Fatal(err)
	}
	repo.Git("fetch", file, exporttest.Branch+":got")
	if repo.Ref("got") != tip || !bytes.Contains(bundle, []byte("\n-"+have[0])) {
		t.Errorf("the bundle gave %s, and starts with %.200q", repo.Ref("got"), bundle)
	}
}

func TestStream_sendsAnLFSObjectUntilItIsUploaded(t *testing.T) {
	testbed.Need(t, "git-lfs")
	_, slot := attach(t)
	slot.Run(`git config lfs.storage elsewhere; git lfs track '*.bin'; git add .; save a.bin large`)
	header, rest := stream(t, slot, export.Request{})
	if len(header.LFS) != 1 || !bytes.HasPrefix(rest, []byte("large# v2 git bundle\n")) {
		t.Fatalf("%+v, then %.40q", header, rest)
	}
	if header, _ = stream(t, slot, export.Request{HaveLFS: []string{header.LFS[0].OID}}); len(header.LFS) > 0 {
		t.Errorf("sent again: %+v", header.LFS)
	}
}

func TestStream_refusals(t *testing.T) {
	_, slot := attach(t)
	if err := slot.Export(t.Context(), export.Request{Slot: "other"}, nil); err == nil || !strings.Contains(err.Error(), `"app"`) {
		t.Errorf("an unknown slot gave %v", err)
	}
	tip := slot.Run(`save a 1; git branch -m renamed; git rev-parse HEAD`)
	err := slot.Export(t.Context(), export.Request{Slot: "app"}, nil)
	if err == nil {
		t.Fatal("a branch that is gone was streamed")
	}
	_, fix, _ := strings.Cut(err.Error(), "gitshelf workspace exec box -- ")
	slot.In(slot.Spec.Work, fix)
	if header, _ := stream(t, slot, export.Request{}); header.Commit != tip {
		t.Errorf("after %q, the header is %+v", fix, header)
	}
}
