package mirror

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/giteatest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// onGitea is a shelf whose mirror goes through a proxy to a repository of Gitea's.
type onGitea struct {
	*world
	gitea           *gitea
	proxy           *proxy
	repository, url string
	// revoke ends the mirror's credential, and regrant follows a fix to give it one again.
	revoke  func()
	regrant func(fix string)
}

type gitea struct{ *giteatest.Server }

func startGitea(t testing.TB) *gitea { return &gitea{giteatest.Start(t, "https")} }

func (g *gitea) newShelf(t testing.TB, withReadme bool) *onGitea {
	w := &onGitea{world: newWorld(t, gitshelf.KindShelf), gitea: g, repository: strings.ToLower(rand.Text())}
	g.Call(t, http.MethodPost, "/user/repos", fmt.Sprintf(`{"name": %q, "auto_init": %t, "readme": "Default", "default_branch": "main"}`, w.repository, withReadme))
	return w
}

func (w *onGitea) overHTTPS() {
	w.proxy = newProxy(w.t, w.gitea.Web)
	w.url = "https://" + w.proxy.address + "/acme/" + w.repository + ".git"
	token := w.gitea.NewToken(w.t)
	w.put("backup", withToken(w.url, token.SHA1))
	w.revoke = func() { w.gitea.Call(w.t, http.MethodDelete, fmt.Sprint("/users/acme/tokens/", token.ID), "") }
	w.regrant = func(fix string) { w.follow(fix, 0, w.gitea.NewToken(w.t).SHA1) }
}

// overSSH goes as a person does: accept the host key, install the printed key, sync.
func (w *onGitea) overSSH() {
	w.proxy = newProxy(w.t, w.gitea.SSH)
	w.url = "ssh://git@" + w.proxy.address + "/acme/" + w.repository + ".git"
	add := "gitshelf mirror add " + app + " backup " + w.url
	_, refusal, _ := w.cli("", strings.Fields(add)[1:]...)
	expect.Contains(w.t, refusal, "is not known", "SHA256:")
	expect.Equal(w.t, "mirrors of an unknown host", len(expect.Must(w.API.ListMirrors(w.t.Context(), app))), 0)

	public := w.clone.Shell(add + " " + ways(refusal)[0][0] + " 2>../notices")
	key := w.gitea.addDeployKey(w.t, w.repository, public, false)
	_, sync, _ := strings.Cut(w.clone.Read("../notices"), "then run: ")
	w.clone.Shell(sync)
	expect.Equal(w.t, "the key after a second add", w.put("backup", gitshelf.MirrorRequest{URL: w.url}).PublicKey+"\n", public)
	w.revoke = func() {
		w.gitea.Call(w.t, http.MethodDelete, fmt.Sprintf("/repos/acme/%s/keys/%d", w.repository, key.ID), "")
	}
	w.regrant = func(fix string) {
		expect.Contains(w.t, fix, strings.TrimSpace(public))
		w.gitea.addDeployKey(w.t, w.repository, public, false)
		w.follow(fix, 0, "")
	}
}

func (w *onGitea) matches() {
	w.t.Helper()
	w.recovered()
	expect.Equal(w.t, "Gitea's refs", w.headsAndTags(w.gitea.readURL(w.repository)), w.headsAndTags("origin"))
}

func (w *onGitea) api(method, path, body string) string {
	return string(w.gitea.Call(w.t, method, "/repos/acme/"+w.repository+path, body))
}

func (w *onGitea) largeFiles() {
	w.commitLarge("index/a.bin", "older bytes")
	content := noise(300 << 10)
	w.commitLarge("index/a.bin", content)
	w.clone.Git("push", "--quiet", "origin", "HEAD:main", "HEAD~:refs/tags/v1")
	w.matches()
	// Gitea marks a repository as filled some time after the push.
	testbed.Eventually(w.t, "Gitea shows files", func() bool { return strings.Contains(w.api(http.MethodGet, "", ""), `"empty":false`) })
	expect.Equal(w.t, "the large file is whole", w.api(http.MethodGet, "/media/index/a.bin", "") == content, true)
	expect.Equal(w.t, "its older version", w.api(http.MethodGet, "/media/index/a.bin?ref=v1", ""), "older bytes")
}

func (w *onGitea) down() {
	w.proxy.cut.Store(true)
	w.push("down")
	w.failing("unreachable")
	w.proxy.cut.Store(false)
	w.matches()
}

func (w *onGitea) slowThenKilled() {
	w.proxy.capacity.Store(16 << 10)
	w.Flags = append(w.Flags, "--stall-timeout", "1s")
	w.clone.Write("memory/long.txt", base64.StdEncoding.EncodeToString([]byte(noise(100<<10))))
	w.push("slow")
	testbed.Eventually(w.t, "the push is half sent", func() bool { return w.proxy.stalls.Load() > 0 })
	w.Kill()
	w.Restart()
	expect.Contains(w.t, w.failing("unreachable").LastError, "stalled")
	w.Stop()
	w.proxy.capacity.Store(0)
	w.Flags = w.Flags[:len(w.Flags)-2]
	w.Restart()
	w.matches()
}

func (w *onGitea) diverged() {
	const overwrite = 2
	w.api(http.MethodPost, "/contents/rules/theirs.md", `{"content": "IyBUaGVpcnMK"}`)
	w.push("ours")
	w.failing("diverged")
	w.follow(w.item(gitshelf.AttentionMirrorDiverged).Fix, overwrite, "")
	w.matches()
}

func (w *onGitea) protected() {
	w.api(http.MethodPost, "/branch_protections", `{"rule_name": "main"}`)
	w.push("protected")
	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
	expect.Equal(w.t, "cause", w.sync().Cause, "protected")
	w.api(http.MethodGet, "/git/refs/heads/topic", "")
	fix := w.item(gitshelf.AttentionMirrorFailed, main, "protected").Fix
	w.api(http.MethodDelete, "/branch_protections/main", "")
	w.follow(fix, 0, "")
	w.matches()
}

func (w *onGitea) revoked() {
	w.revoke()
	w.push("revoked")
	w.failing("credential")
	w.regrant(w.item(gitshelf.AttentionMirrorFailed, "revoked").Fix)
	w.matches()
}

func TestGitea(t *testing.T) {
	t.Parallel()
	testbed.Slow(t)
	g := startGitea(t)
	for name, connect := range map[string]func(*onGitea){"https": (*onGitea).overHTTPS, "ssh": (*onGitea).overSSH} {
		t.Run(name+" through every fault", func(t *testing.T) {
			t.Parallel()
			w := g.newShelf(t, false)
			connect(w)
			w.matches()
			w.largeFiles()
			w.down()
			w.slowThenKilled()
			w.diverged()
			w.protected()
			w.revoked()
		})
	}
	t.Run("its own README, and a rename", func(t *testing.T) {
		t.Parallel()
		w := g.newShelf(t, true)
		w.overHTTPS()
		w.failing("diverged")
		w.follow(w.item(gitshelf.AttentionMirrorDiverged).Fix, 0, "")
		w.matches()
		expect.Contains(w.t, w.api(http.MethodGet, "/raw/README.md", ""), w.repository)

		w.api(http.MethodPatch, "", fmt.Sprintf(`{"name": "new-%s"}`, w.repository))
		w.repository = "new-" + w.repository
		w.push("moved")
		w.failing("moved")
		w.follow(w.item(gitshelf.AttentionMirrorFailed, w.repository).Fix, 0, g.NewToken(t).SHA1)
		w.matches()
	})
	t.Run("a key that only reads", func(t *testing.T) {
		t.Parallel()
		w := g.newShelf(t, false)
		request := gitshelf.MirrorRequest{URL: "ssh://git@" + g.SSH.String() + "/acme/" + w.repository + ".git"}
		request.KnownHosts = w.clone.Shell(fmt.Sprintf("%s -H -p %d 127.0.0.1 2>../comments", testbed.Need(t, "ssh-keyscan"), g.SSH.Port))
		g.addDeployKey(t, w.repository, w.put("backup", request).PublicKey, true)
		expect.Contains(w.t, w.sync().LastError, "may not push")
		request.URL, request.GenerateKey = strings.Replace(request.URL, w.repository, "absent", 1), true
		g.Call(t, http.MethodPost, "/user/keys", fmt.Sprintf(`{"title": "absent", "key": %q}`, w.put("backup", request).PublicKey))
		expect.Equal(w.t, "cause for a missing repository", w.sync().Cause, "not-found")
	})
}

func BenchmarkPushToGitea(b *testing.B) {
	g := startGitea(b)
	for name, connect := range map[string]func(*onGitea){"https": (*onGitea).overHTTPS, "ssh": (*onGitea).overSSH} {
		b.Run(name, func(b *testing.B) {
			w := g.newShelf(b, false)
			connect(w)
			w.synced()
			w.timePushes(b)
		})
	}
}

func (g *gitea) addDeployKey(t testing.TB, repository, key string, readOnly bool) giteatest.Created {
	return g.Create(t, "/repos/acme/"+repository+"/keys", fmt.Sprintf(`{"title": "mirror", "key": %q, "read_only": %t}`, strings.TrimSpace(key), readOnly))
}

// readURL lets a test's own git read a private repository.
func (g *gitea) readURL(repository string) string {
	return fmt.Sprintf("https://acme:%s@%s/acme/%s.git", g.Password, g.Web, repository)
}
