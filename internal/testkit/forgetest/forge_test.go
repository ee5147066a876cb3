package forgetest_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// user runs a script with plain git, and the forge's write key.
func user(t *testing.T, f *forgetest.Forge, script string) (string, error) {
	home := t.TempDir()
	large := make([]byte, 2<<20)
	_, _ = rand.Read(large)
	for name, content := range map[string][]byte{"key": f.WriteKey.Private, "hosts": f.KnownHosts, "large": large} {
		if err := os.WriteFile(filepath.Join(home, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.Command("sh", "-ec", "git config --global user.name A; git config --global user.email a@example.com\n"+script)
	command.Dir, command.Env = home, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + home + "/config",
		"GIT_TERMINAL_PROMPT=0", "GIT_SSL_CAINFO=" + f.CAFile,
		`GIT_SSH_COMMAND=ssh -F none -i "$HOME/key" -o UserKnownHostsFile="$HOME/hosts" -o BatchMode=yes`,
	}
	output, err := command.CombinedOutput()
	return string(output), err
}

func withToken(url, token string) string { return strings.Replace(url, "://", "://git:"+token+"@", 1) }

func TestForge_servesGitAndLFS(t *testing.T) {
	testbed.Need(t, "git-lfs")
	testbed.Need(t, "ssh")
	f := forgetest.Start(t)
	web, shell := f.Repo("acme/web"), f.Repo("acme/shell")
	for repo, url := range map[*forgetest.Repo]string{web: withToken(web.URL, f.WriteToken), shell: shell.SSHURL} {
		repo.CommitLFS("main", "old.bin", "old")
		output, err := user(t, f, "git lfs install; git clone "+url+` app; cd app; test "$(cat old.bin)" = old
			cp ../large .; printf new >new.bin; git add .; git commit -m Add; git push origin HEAD:topic`)
		if err != nil || repo.Ref("topic^") != repo.Ref("main") || !repo.HasLFS("new") {
			t.Errorf("%s: %v\n%s", repo.URL, err, output)
		}
	}
}

func TestRepo_switches(t *testing.T) {
	f := forgetest.Start(t)
	repo := f.Repo("acme/app")
	expect := func(want, script string) {
		t.Helper()
		if output, _ := user(t, f, script); !strings.Contains(output, want) {
			t.Errorf("%s should print %q:\n%s", script, want, output)
		}
	}
	list := "git ls-remote " + strings.TrimSuffix(repo.URL, ".git")
	push := "git clone " + repo.URL + " app; cd app; git commit --allow-empty -m Add; git push "
	expect("could not read Username", list)
	repo.SetAnonymous(true)
	expect(repo.ForcePush("main", forgetest.Files{"a": "a"}), list)
	if repo.Fetches() != 1 || f.Requests() < 2 || repo.Ref("main^") != "" {
		t.Errorf("%d fetches, %d requests, parent %q", repo.Fetches(), f.Requests(), repo.Ref("main^"))
	}
	expect("403", push+withToken(repo.URL, f.ReadToken))
	repo.Protect("main")
	expect("Protected branch", push+withToken(repo.URL, f.WriteToken))
	repo.RedirectTo(f.Repo("acme/moved").URL)
	expect("307", "git -c http.followRedirects=false ls-remote "+repo.URL)

	release := repo.Hold()
	done := make(chan struct{})
	go func() { defer close(done); expect("503", list) }()
	testbed.Eventually(t, "a request is held", func() bool { return repo.Waiting() == 1 })
	repo.SetDown(true)
	release()
	<-done
}
