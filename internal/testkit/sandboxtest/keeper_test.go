package sandboxtest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestKeeper_servesAfterTheCommandHasEnded(t *testing.T) {
	u := newUser(t)
	// This returns only if no copy of the shell's output stays open.
	u.shell.Shell("gitshelf workspace create fix --name kept 3>&1 9>&2")
	keeper := u.keeper()
	first := u.sh("kept", `cat "$GITSHELF_TOKEN_FILE"`)

	fresh := u.app.Commit("main", forgetest.Files{"new.txt": "new"})
	equal(u.world, "origin/main", u.sh("kept", inApp+"git fetch -q; git rev-parse origin/main"), fresh)

	testbed.Eventually(t, "the first token expires", func() bool { return !u.accepts(first) })
	testbed.Eventually(t, "the file has a token that works", func() bool { return u.accepts(u.sh("kept", `cat "$GITSHELF_TOKEN_FILE"`)) })
	equal(u.world, "the keeper", u.keeper(), keeper)

	exposed := procFile(keeper, "cmdline") + procFile(keeper, "environ") + u.sh("kept", "env") +
		u.shell.Shell(`find "$GITSHELF_STATE" -type f ! -name gitshelf-sandbox -exec cat {} + 2>/dev/null || true`)
	u.contains(exposed, "keep\x00kept", "GITSHELF_SANDBOX=kept", `"CLONE_TOKEN"`)
	for _, secret := range []string{u.forge.ReadToken, u.forge.WriteToken, testbed.AdminToken} {
		equal(u.world, "a secret is exposed", strings.Contains(exposed, secret), false)
	}
	info, err := os.Stat(u.options.StateDir)
	u.check(err)
	equal(u.world, "the state folder's mode", info.Mode().Perm(), 0o700)

	u.run("delete", "kept")
	u.awaitNoProcess()
}

func TestKeeper_isRevivedByALaterCommand(t *testing.T) {
	u := newUser(t)
	u.run("create", "fix", "--name", "orphan")
	first := u.sh("orphan", `cat "$GITSHELF_TOKEN_FILE"`)
	u.kill(u.keeper())
	testbed.Eventually(t, "the token expires", func() bool { return len(u.liveTokens()) == 0 })

	// A shell that lacks the clone token starts a keeper that does what it can.
	u.contains(u.without("CLONE_TOKEN").run("show", "orphan"), "with CLONE_TOKEN set")
	partial := u.keeper()
	testbed.Eventually(t, "the token is renewed", func() bool { return len(u.liveTokens()) == 1 })
	equal(u.world, "the first token works", u.accepts(first), false)

	u.run("list")
	equal(u.world, "the keeper was replaced", u.keeper() != partial, true)
	fresh := u.app.Commit("main", forgetest.Files{"new.txt": "new"})
	testbed.Eventually(t, "a fetch sees the commit", func() bool {
		return u.sh("orphan", inApp+"git fetch -q; git rev-parse origin/main") == fresh
	})
}

func TestKeeper_getsARotatedTokenByResume(t *testing.T) {
	u := newUser(t)
	u.app.SetAnonymous(true)
	u.without("CLONE_TOKEN").run("create", "fix", "--name", "public")
	u.app.SetAnonymous(false)
	u.contains(u.sh("public", inApp+"git fetch -q"), "warning")

	u.run("resume", "public")
	testbed.Eventually(t, "a fetch is good again", func() bool { return u.sh("public", inApp+"git fetch -q") == "" })
}

func TestKeeper_publishesForTheAgent(t *testing.T) {
	u := newUser(t)
	u.shell.Write("gitshelf.yaml", strings.Replace(u.shell.Read("gitshelf.yaml"), "{app: {}}", "{app: {agent: true}}", 1))
	u.run("create", "fix", "--name", "own")
	u.kill(u.keeper())
	u.contains(u.without("PUSH_TOKEN").run("show", "own"), "its agent cannot push")
	refusal := u.without("PUSH_TOKEN").sh("own", inApp+commit("a.txt")+"! git push")
	u.contains(refusal, "set PUSH_TOKEN", "gitshelf-sandbox note")

	// Any command that has the token replaces the keeper, and the refusal's commands then work.
	u.sh("own", strings.Join(testbed.IndentedCommands(refusal), "\n"))
	equal(u.world, "upstream's branch", u.app.Ref("gitshelf/own"), u.sh("own", inApp+"git rev-parse HEAD"))
	exposed := procFile(u.keeper(), "cmdline") + procFile(u.keeper(), "environ") + u.sh("own", surroundings)
	equal(u.world, "the push token is exposed", strings.Contains(exposed, u.forge.WriteToken), false)
	u.run("delete", "own")
	u.awaitNoProcess()
}

func TestKeeper_reportsALossOnceTheServerIsBack(t *testing.T) {
	u := newUser(t)
	u.run("create", "fix", "--name", "gone")
	u.server.Stop()
	u.vanish("gone")
	testbed.Eventually(t, "the loss waits in the outbox", func() bool {
		return strings.Contains(u.shell.Shell(`cat "$GITSHELF_STATE"/outbox/*.json 2>/dev/null || true`), `"lost"`)
	})
	u.server.Restart()
	u.awaitNoProcess()
	equal(u.world, "the journal", u.journal("gone"), "ready lost")
	equal(u.world, "revocations", len(u.server.Events(u.project, gitshelf.EventTokenRevoked)), 1)
}

func TestKeeper_endsTheSandboxWhenTheStateFolderIsDeleted(t *testing.T) {
	u := newUser(t)
	u.run("create", "fix", "--name", "erased")
	u.sh("erased", "sleep 600 >/dev/null 2>&1 &")
	u.keeper()
	testbed.Eventually(t, "the folder is deleted", func() bool { return os.RemoveAll(u.options.StateDir) == nil })
	u.awaitNoProcess()
	equal(u.world, "revocations", len(u.server.Events(u.project, gitshelf.EventTokenRevoked)), 1)
}

func TestCreate_killedWhileCloning(t *testing.T) {
	u := newUser(t)
	release := u.app.Hold()
	defer release()
	create := u.shell.Command("gitshelf", "workspace", "create", "fix", "--name", "cut")
	u.check(create.Start())
	testbed.Eventually(t, "the clone begins", func() bool { return u.app.Waiting() > 0 })
	u.check(create.Process.Kill())
	_ = create.Wait()
	release()

	u.contains(u.run("show", "cut"), "failed", "interrupted")
	u.run("create", "fix", "--name", "cut")
	equal(u.world, "the journal", u.journal("cut"), "failed ready")
}

func TestCreate_killedWithATokenInFlight(t *testing.T) {
	u := newUser(t)
	// The server mints the token, and the command never sees the answer.
	minted := make(chan struct{})
	server, err := url.Parse(u.server.URL)
	u.check(err)
	var once sync.Once
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.ModifyResponse = func(response *http.Response) error {
		if request := response.Request; strings.HasSuffix(request.URL.Path, "/tokens") {
			once.Do(func() { close(minted); <-request.Context().Done() })
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()

	create := u.shell.Command("gitshelf", "workspace", "create", "fix", "--name", "cut", "--url", front.URL)
	u.check(create.Start())
	<-minted
	u.check(create.Process.Kill())
	_ = create.Wait()

	// No command runs: the keeper undoes it.
	u.awaitNoProcess()
	equal(u.world, "the journal", u.journal("cut"), "failed")
	equal(u.world, "grants", len(u.server.Events(u.project, gitshelf.EventTokenCreated)), 1)
	equal(u.world, "revocations", len(u.server.Events(u.project, gitshelf.EventTokenRevoked)), 1)
}

func TestLocal_removalEndsEveryProcess(t *testing.T) {
	u := newUser(t)
	u.run("create", "fix", "--name", "crowd")
	pids := strings.Fields(u.sh("crowd", `exec 3>&1 >/dev/null 2>&1
		sleep 600 & echo $! >&3
		env -i setsid sleep 600 & echo $! >&3
		sleep 600 & kill -STOP $!; echo $! >&3
		env -i sh -c 'trap "" TERM; while :; do sleep 1; done' & echo $! >&3
		mkdir -p locked/in; chmod 500 locked`))
	equal(u.world, "processes", len(pids), 4)
	u.run("delete", "crowd")
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		u.check(err)
		equal(u.world, "what is left of process "+text, procFile(pid, "cmdline"), "")
	}
	left, err := os.ReadDir(filepath.Join(u.options.StateDir, "sandboxes"))
	u.check(err)
	equal(u.world, "folders left", len(left), 0)
}
