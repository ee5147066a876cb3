package mirror

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// hosted is a world that trusts a forge with the providers' ways, and an empty repository there.
type hosted struct {
	*world
	forge *forgetest.Forge
	far   *forgetest.Repo
}

func newHosted(t *testing.T, flags ...string) hosted {
	t.Parallel()
	forge := forgetest.Start(t)
	return hosted{newWorld(t, gitshelf.KindPlain, append(flags, "--ca-file", forge.CAFile)...), forge, forge.EmptyRepo(app)}
}

func (h hosted) mirror() {
	h.t.Helper()
	h.put("backup", withToken(h.far.URL, h.forge.WriteToken))
	h.synced()
}

func (h hosted) asApp() (*forgetest.App, gitshelf.MirrorRequest) {
	installed := h.forge.InstallApp("app")
	return installed, gitshelf.MirrorRequest{URL: h.far.URL, MirrorSecret: gitshelf.MirrorSecret{
		GitHubApp: &gitshelf.GitHubApp{AppID: 7, InstallationID: 42, PrivateKey: string(installed.Secret["githubAppPrivateKey"])},
	}}
}

func (h hosted) pushFile(path, content string) {
	h.clone.Save(path, content)
	h.clone.Git("push", "--quiet", "origin", "HEAD:main")
}

// retried waits until the forge has had that many more requests, and so the mirror more tries.
func (h hosted) retried(requests int) {
	h.t.Helper()
	before := h.far.Requests()
	testbed.Eventually(h.t, "the mirror tries again", func() bool { return h.far.Requests() >= before+requests })
}

func TestMirror_retryAfterHoldsForTheCredential(t *testing.T) {
	h := newHosted(t)
	h.mirror()
	h.far.SetLimit(forgetest.GitHubSecondaryLimit(3000))
	h.push("limited")
	expect.Contains(t, h.failing("unreachable").Fix, "asked for a pause until")
	h.far.SetLimit(forgetest.Limit{})
	asked := h.forge.Requests()

	h.push("later")
	expect.Contains(t, h.sync().LastError, "429", "secondary rate limit")
	sibling := h.forge.EmptyRepo("acme/sibling")
	expect.Contains(t, h.put("sibling", withToken(sibling.URL, h.forge.WriteToken)).LastError, "asked for a pause")
	expect.NoError(t, h.API.RemoveMirror(t.Context(), app, "sibling"))
	h.Restart()
	expect.Contains(t, h.sync().Fix, "asked for a pause until")
	expect.Equal(t, "requests in the pause, through a push, a new mirror, a restart and syncs", h.forge.Requests(), asked)

	_, another := h.asApp()
	h.put("backup", another)
	h.recovered()
}

func TestMirror_resumesWhenTheLimitEnds(t *testing.T) {
	h := newHosted(t)
	h.mirror()
	for name, limit := range map[string]func(end time.Time) forgetest.Limit{
		"reset":       forgetest.GitHubPrimaryLimit,
		"retry-after": func(time.Time) forgetest.Limit { return forgetest.GitHubSecondaryLimit(2) },
	} {
		end := time.Now().Add(2 * time.Second).Truncate(time.Second)
		h.far.SetLimit(limit(end))
		tip := h.push(name)
		h.failing("unreachable")
		h.far.SetLimit(forgetest.Limit{})
		h.recovered()
		if pushes := h.far.Pushes(); h.far.Ref("main") != tip || pushes[len(pushes)-1].Before(end) {
			t.Errorf("%s: the limit ended at %s, and the pushes came at %s", name, end, pushes)
		}
	}
}

func TestMirror_limitWithoutATimeYieldsToSync(t *testing.T) {
	h := newHosted(t)
	h.mirror()
	h.far.SetLimit(forgetest.GitHubSecondaryLimit(0))
	h.push("limited")
	h.failing("unreachable")
	h.far.SetLimit(forgetest.Limit{})
	expect.Equal(t, "state", h.sync().State, gitshelf.MirrorSynced)
}

func TestMirror_keepsItsHostsPace(t *testing.T) {
	h := newHosted(t, "--mirror-pace", "127.0.0.1=1h")
	h.mirror()
	h.put("elsewhere", withToken(strings.Replace(h.forge.EmptyRepo("acme/other").URL, "127.0.0.1", "localhost", 1), h.forge.WriteToken))
	for i := range 3 {
		tip := h.push(fmt.Sprint("burst", i))
		h.await("elsewhere", "at the tip", func(m gitshelf.MirrorStatus) bool { return m.Commit == tip })
	}
	expect.Equal(t, "pushes within the pace", len(h.far.Pushes()), 1)
	expect.Equal(t, "state", h.status("backup").State, gitshelf.MirrorPending)

	h.Flags = append(h.Flags, "--mirror-pace", "127.0.0.1=1s")
	h.Restart()
	h.synced()
	h.clone.Save("a.txt", "a")
	h.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
	h.synced()
	expect.Equal(t, "pushes: the first, the burst, the branch", len(h.far.Pushes()), 3)
	expect.Equal(t, "the remote's main", h.far.Ref("main"), h.ref(main))
}

func TestMirror_githubRefusalsAreExplainedAndNotResent(t *testing.T) {
	const path = "config/app.env"
	for cause, test := range map[string]struct {
		rule forgetest.Rule
		says []string
		// way is the one of the fix's to follow. With lifted, the remote's owner has acted first.
		way    int
		lifted bool
	}{
		"secret":    {forgetest.PushProtection(path), []string{"GH013", "DeepSeek API Key at " + path + ":6 in commit 5c5c5c5c5c5c", forgetest.UnblockURL}, 1, true},
		"too-large": {forgetest.FileTooLarge(path), []string{"GH001", path + " is 183.19 MB"}, 0, false},
		"protected": {forgetest.Ruleset(path), []string{"GH013", "through a pull request"}, 0, true},
	} {
		t.Run(cause, func(t *testing.T) {
			h := newHosted(t, "--retry-delay", "1ms")
			h.mirror()
			h.far.Enforce(test.rule)
			h.pushFile(path, "the content\n")
			h.failing(cause)
			sent := len(h.far.Pushes())
			h.push("later")
			h.Restart()
			h.retried(5)
			expect.Equal(t, "pushes after retries, a later commit and a restart", len(h.far.Pushes()), sent)

			h.clone.Git("push", "--quiet", "origin", "HEAD~2:refs/heads/clean")
			testbed.Eventually(t, "another branch goes on", func() bool { return h.far.Ref("clean") != "" })
			fix := h.item(gitshelf.AttentionMirrorFailed, test.says...).Fix
			expect.Equal(t, "whether the fix is to lift a protection", strings.Contains(fix, "lift"), cause == "protected")
			if test.lifted {
				h.far.Enforce(forgetest.Rule{})
			}
			h.follow(strings.ReplaceAll(fix, "--path PATH", "--yes --path "+path), test.way, "")
			h.recovered()
			expect.Equal(t, "the remote's main", h.far.Ref("main"), h.ref(main))
		})
	}
}

func TestMirror_workflowPermissionNeedsANewToken(t *testing.T) {
	const path = ".github/workflows/ci.yml"
	h := newHosted(t, "--retry-delay", "1ms")
	installed, request := h.asApp()
	h.put("backup", request)
	h.synced()
	h.far.Enforce(forgetest.NoWorkflowPermission(path))
	h.pushFile(path, "on: push\n")
	h.failing("workflow")
	h.retried(5)
	expect.Equal(t, "pushes: the first, the refused one", len(h.far.Pushes()), 2)
	expect.Equal(t, "tokens", len(installed.Minted()), 1)

	h.far.Enforce(forgetest.Rule{})
	h.follow(h.item(gitshelf.AttentionMirrorFailed, path, "`workflows` permission").Fix, 0, "")
	h.recovered()
	expect.Equal(t, "tokens once the permission is granted", len(installed.Minted()), 2)
}

func TestMirror_unexplainedRefusalIsResentLessAndLess(t *testing.T) {
	h := newHosted(t, "--retry-delay", "1ms")
	h.mirror()
	h.far.Enforce(forgetest.HookFailure("a.txt"))
	h.pushFile("a.txt", "a")
	testbed.Eventually(t, "it was sent four times", func() bool { return len(h.far.Pushes()) > 4 })
	h.far.Enforce(forgetest.Rule{})
	if at := h.far.Pushes()[1:]; at[3].Sub(at[2]) < at[2].Sub(at[0]) {
		t.Errorf("the wait did not grow: %v", at)
	}
	h.recovered()
}

func TestMirror_toAzureDevOps(t *testing.T) {
	h := newHosted(t)
	h.far = h.forge.EmptyRepo("acme/platform/_git/app")
	h.far.RequireChunks()
	// Its clone URL holds the organisation's name, and no .git.
	h.put("backup", withToken(strings.Replace(strings.TrimSuffix(h.far.URL, ".git"), "://", "://acme@", 1), h.forge.WriteToken))
	h.synced()
	h.commitLarge("a.bin", "bytes")
	h.clone.Git("push", "--quiet", "origin", "HEAD:main")
	h.synced()
	expect.Equal(t, "whether it has the LFS object", h.far.HasLFS("bytes"), true)

	h.far.SetLimit(forgetest.AzureDelay(1))
	began := time.Now()
	h.push("delayed")
	h.recovered()
	if pushes := h.far.Pushes(); pushes[len(pushes)-1].Sub(began) < time.Second {
		t.Error("the push did not wait as the answer before it asked")
	}
}

func (h hosted) overSSH(repo *forgetest.Repo) gitshelf.MirrorRequest {
	return gitshelf.MirrorRequest{
		URL: repo.SSHURL, KnownHosts: string(h.forge.KnownHosts),
		MirrorSecret: gitshelf.MirrorSecret{SSHKey: string(h.forge.WriteKey.Private)},
	}
}
