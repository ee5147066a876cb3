package slot_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/pullrequest"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/sandbox/verbs"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const runBranch = "agent/fix"

// pushBox is a box whose agent may push, with its publisher.
type pushBox struct {
	*box
	job  publish.Job
	work checkout
	// hangUp stops the publisher. dies makes it do so between a push and its answer.
	hangUp func()
	dies   atomic.Bool
}

func newPushBox(t *testing.T, adapt func(*pushBox)) *pushBox {
	t.Parallel()
	b, dir := &pushBox{box: newBox(t)}, t.TempDir()
	b.job = publish.Job{
		Workspace: "fix", Sandbox: b.spec.Name, Slot: "app", URL: b.upstream.URL, Branch: runBranch, Dir: filepath.Join(dir, "publisher"),
		Credential: forge.Credential{Password: b.forge.WriteToken}, CAFile: b.forge.CAFile,
		Committer: gitshelf.Person{Name: "Bot", Email: "bot@example.com"}, Agent: true,
	}
	b.spec.File, b.spec.Publisher, b.spec.Slots[0].AgentPushes = filepath.Join(dir, "spec.json"), filepath.Join(dir, "socket"), true
	adapt(b)
	b.attach()
	b.job.Cache, b.work = b.spec.Slots[0].Cache, b.branch()
	spec, err := json.Marshal(b.spec)
	must(t, err)
	must(t, os.WriteFile(b.spec.File, spec, 0o600))
	b.serve()
	return b
}

// serve starts a publisher. The cache has no keeper, which would make so many fetches wait.
func (b *pushBox) serve() {
	server, err := verbs.Listen(b.spec.Publisher, b)
	must(b.t, err)
	ctx, cancel := context.WithCancel(b.t.Context())
	b.hangUp = cancel
	served := make(chan struct{})
	go func() { server.Serve(ctx); close(served) }()
	b.t.Cleanup(func() { <-served })
}

func signing(b *pushBox)   { b.job.SSHSigningKey = forgetest.NewKey(b.t).Private }
func squashing(b *pushBox) { b.job.Squash = true }

func (b *pushBox) Job(string) (publish.Job, error) { return b.job, nil }

func (b *pushBox) Published(ctx context.Context, _ string, _ publish.Result) {
	if err := b.cache.Refresh(ctx, b.repo(b.upstream.URL)); err != nil {
		b.t.Error(err)
	}
	if b.dies.Swap(false) {
		b.hangUp()
		<-b.t.Context().Done()
	}
}

func (b *pushBox) PullRequestOf(string) (pullrequest.Branch, error) {
	return pullrequest.Branch{}, errors.ErrUnsupported
}

func (b *pushBox) Report(context.Context, gitshelf.Outcome) {}

func (b *pushBox) Export(ctx context.Context, request export.Request, stream io.Writer) error {
	return export.Stream(ctx, b.spec, request, stream)
}

func (b *pushBox) Note(ctx context.Context, receipt export.Receipt) error {
	return export.Note(ctx, b.spec, receipt)
}

func (b *pushBox) pushFromOutside() {
	b.t.Helper()
	_, err := publish.Publish(b.t.Context(), b.job, b)
	must(b.t, err)
	b.fill()
}

func (b *pushBox) review(name string) string {
	defer b.fill()
	return b.upstream.Commit(runBranch, forgetest.Files{name: "reviewed\n"})
}

// refused runs a git command that must fail and change nothing upstream.
func (b *pushBox) refused(want string, args ...string) string {
	b.t.Helper()
	before := b.upstream.Git("for-each-ref")
	said, err := b.work.try(args...)
	if err == nil || b.upstream.Git("for-each-ref") != before {
		b.t.Fatalf("git %q gave %v, or changed upstream:\n%s", args, err, said)
	}
	wantText(b.t, said, want)
	return said
}

// mend runs a refusal's commands from another folder.
func (b *pushBox) mend(refusal string) {
	b.t.Helper()
	_, fix, _ := strings.Cut(refusal, "\nfix: ")
	command := exec.Command("sh", "-ec", strings.Join(testbed.IndentedCommands(fix), "\n"))
	command.Dir, command.Env = "/", b.work.env
	if output, err := command.CombinedOutput(); err != nil {
		b.t.Fatalf("%s\nfailed with %v:\n%s", refusal, err, output)
	}
	b.wantPublished()
}

func (b *pushBox) wantPublished() {
	b.t.Helper()
	tip := b.upstream.Ref(runBranch)
	b.work.want(tip+"\n"+tip, "rev-parse", "HEAD", "@{upstream}")
}

func (b *pushBox) wantSubjects(want ...string) {
	b.t.Helper()
	got := b.upstream.Git("log", "--no-merges", "--first-parent", "--reverse", "--format=%s", "main.."+runBranch)
	if got != strings.Join(want, "\n") {
		b.t.Errorf("upstream's branch has %q, want %q", got, want)
	}
}

func TestPush_movesOnlyTheRunsBranch(t *testing.T) {
	b := newPushBox(t, func(*pushBox) {})
	wantText(t, b.work.git("push", "--set-upstream", "origin", "HEAD"), "Everything up-to-date")
	b.work.want("origin/main", "rev-parse", "--abbrev-ref", "@{upstream}")
	b.work.want("", "for-each-ref", "refs/remotes/origin/"+runBranch)

	b.work.git("switch", "--create", "topic")
	b.work.commit("a", "1")
	b.work.git("tag", "v1")
	wantText(t, b.work.git("push", "--dry-run"), "[new branch]")
	b.refused("deletes nothing", "push", "origin", ":main")
	b.refused("pushes only its branch", "push", "--tags")
	b.refused("atomic push failed", "push", "--atomic", "origin", "HEAD:"+runBranch, "HEAD:other")
	if b.upstream.Ref(runBranch) != "" {
		t.Fatal("the dry run pushed")
	}
	wantText(t, b.work.git("push", "--set-upstream", "origin", "topic"), "topic -> "+runBranch)
	b.wantPublished()
	b.work.want(b.upstream.Ref(runBranch), "rev-parse", runBranch)

	b.work.commit("b", "1")
	b.mend(b.refused("moves only "+runBranch, "push", "--force", "origin", "HEAD:main"))
	b.work.commit("key", string(forgetest.NewKey(t).Private))
	b.work.commit("c", "1")
	b.mend(b.refused("has a private key", "push"))
	b.wantSubjects("Write a", "Write b", "Write c")
	b.work.git("commit", "--amend", "--message", "Write c better")
	wantText(t, b.refused("no fast-forward", "push"), "--force")
	wantText(t, b.work.git("push", "--force"), "(forced update)")
	b.clone().commit("m", "1")
	b.refused("moves only "+runBranch, "push", "--force", "origin", "main")
	if refs := b.upstream.Git("for-each-ref", "--format=%(refname:lstrip=2)"); refs != runBranch+"\nmain" {
		t.Errorf("upstream has %q", refs)
	}

	b.upstream.Protect(runBranch)
	b.work.commit("d", "1")
	b.refused("remote: error: GH006", "push")
}

func TestPush_needsThePublishersWord(t *testing.T) {
	b := newPushBox(t, func(b *pushBox) { b.job.Agent = false })
	b.work.commit("a", "1")
	b.refused("agent: true", "push")
}

func TestPull_takesAReviewersCommit(t *testing.T) {
	t.Parallel()
	for name, adapt := range map[string]func(*pushBox){"plain": func(*pushBox) {}, "signed": signing, "squashed": squashing} {
		t.Run(name, func(t *testing.T) {
			b := newPushBox(t, adapt)
			b.work.commit("a", "1")
			b.work.commit("a", "2")
			b.work.git("push")
			b.wantPublished()

			// Both sides have moved on, and the reviewer changed the agent's own file.
			review := b.review("a")
			b.work.commit("b", "1")
			said := b.refused("[rejected]", "push")
			if name == "plain" {
				b.mend(said)
			} else {
				b.work.git("pull")
				b.work.git("push")
			}
			b.wantPublished()
			b.upstream.Git("merge-base", "--is-ancestor", review, runBranch)
			b.work.wantFile("a", "reviewed\n")
			unpublished, err := export.Unpublished(t.Context(), b.spec)
			if must(t, err); len(unpublished) > 0 {
				t.Errorf("unpublished: %v", unpublished)
			}
		})
	}
}

func TestPull_followsAPushFromOutside(t *testing.T) {
	b := newPushBox(t, signing)
	first := b.work.commit("a", "1")
	b.pushFromOutside()
	b.work.want(first, "rev-parse", "HEAD")
	b.work.commit("a", "2")
	b.work.git("push")
	b.wantPublished()

	b.work.commit("a", "3")
	b.pushFromOutside()
	b.review("a")
	b.work.commit("b", "1")
	b.work.write("b", "not committed")
	b.work.git("pull", "--rebase", "--autostash")
	b.work.wantFile("a", "reviewed\n")
	b.work.wantFile("b", "not committed")
	wantText(t, b.work.git("push"), "left out: 1 uncommitted file")
	b.wantSubjects("Write a", "Write a", "Write a", "Change upstream", "Write b")

	b.work.commit("b", "2")
	b.pushFromOutside()
	b.review("b")
	b.work.git("pull")
	b.wantPublished()
}

func TestPull_rebaseKeepsAReviewOfASquashFromOutside(t *testing.T) {
	b := newPushBox(t, squashing)
	b.work.commit("a", "1")
	b.work.commit("a", "2")
	b.pushFromOutside()
	b.review("a")
	b.work.commit("b", "1")
	b.work.git("pull", "--rebase")
	b.work.wantFile("a", "reviewed\n")

	b.work.git("reset", "--quiet", "--hard", "origin/"+runBranch+"^")
	b.refused("may not overwrite", "push", "--force")
}

func TestPush_canBeRunAgainAfterItLandedUnseen(t *testing.T) {
	b := newPushBox(t, signing)
	b.work.commit("a", "1")
	b.dies.Store(true)
	if said, err := b.work.try("push"); err == nil || b.upstream.Ref(runBranch) == "" {
		t.Fatalf("the push was answered, or did not land:\n%s", said)
	}
	b.serve()
	b.work.commit("a", "2")
	b.work.git("push")
	b.wantPublished()
	b.wantSubjects("Write a", "Write a")
}

func TestPush_takesLargeFilesAlong(t *testing.T) {
	testbed.Need(t, "git-lfs")
	b := newPushBox(t, func(b *pushBox) { b.upstream.CommitLFS("main", "old.bin", "old") })
	b.work.git("lfs", "update")
	b.work.commit("new.bin", "new bytes")
	b.work.git("push")
	if !b.upstream.HasLFS("new bytes") {
		t.Error("upstream lacks the bytes")
	}
}
