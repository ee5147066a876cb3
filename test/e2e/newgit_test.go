package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// git3Defaults are what git 3 plans. git before 2.45 knows only the first.
var git3Defaults = []string{"GIT_DEFAULT_HASH=sha256", "GIT_DEFAULT_REF_FORMAT=reftable"}

// putGitFirst makes program the git of this test and of all that it starts. It
// gets git 3's defaults even from a caller that cleans the environment.
func putGitFirst(t *testing.T, program string) {
	script := "#!/bin/sh\n"
	for _, variable := range git3Defaults {
		name, value, _ := strings.Cut(variable, "=")
		script += "export " + name + `="${` + name + ":-" + value + "}\"\n"
	}
	script += "exec " + shell.Quote(must(filepath.EvalSymlinks(testbed.Need(t, program)))(t)) + ` "$@"` + "\n"
	dir := t.TempDir()
	if err := durable.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// eachGit runs a test with the machine's git, and with the one that test/install adds.
func eachGit(t *testing.T, test func(*testing.T)) {
	for _, program := range []string{"git", "newgit"} {
		t.Run(program, func(t *testing.T) {
			putGitFirst(t, program)
			test(t)
		})
	}
}

func TestProbe_needsNoCredentialAndTellsNothing(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	post := func(project, service, body, token string) (int, string) {
		request := must(http.NewRequest(http.MethodPost, p.CloneURL(project)+"/"+service, strings.NewReader(body)))(t)
		request.Header.Set("Content-Type", "application/x-"+service+"-request")
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		expect.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		return response.StatusCode, response.Header.Get("Content-Type") + string(must(io.ReadAll(response.Body))(t))
	}
	for _, service := range []string{"git-upload-pack", "git-receive-pack"} {
		for _, project := range []string{p.name, "acme/absent", "no%20org/no%20name"} {
			status, answer := post(project, service, "0000", "")
			equal(t, "the probe's status", status, http.StatusOK)
			equal(t, "the probe's answer", answer, "application/x-"+service+"-result")
		}
		for _, body := range []string{"", "0001", "00000000", "0000PACK"} {
			status, _ := post(p.name, service, body, "")
			equal(t, "the status of "+body, status, http.StatusUnauthorized)
		}
		status, _ := post(p.name, service, "0000", "a wrong token")
		equal(t, "the status with a wrong token", status, http.StatusUnauthorized)
	}
}

// git probes before a request of over 1 MiB, which it cannot send a second time.
func TestProbe_aLargePushGoesThrough(t *testing.T) {
	eachGit(t, func(t *testing.T) {
		p := create(t, testbed.Start(t, testbed.Options{}), "acme/app", gitshelf.KindPlain)
		token, address := p.token("work"), p.CloneURL(p.name)
		ways := map[string][]string{
			"basic":  {"-c", "credential.helper=!f() { echo username=any; echo password=" + token + "; }; f", "push", address},
			"url":    {"push", strings.Replace(address, "://", "://any:"+token+"@", 1)},
			"header": {"-c", "http.extraHeader=Authorization: Bearer " + token, "push", address},
		}
		r := testbed.NewRepo(t)
		if said, _ := r.Try("credential", "capability"); strings.Contains(said, "capability authtype") {
			helper := "!f() { echo 'capability[]=authtype'; echo authtype=Bearer; echo credential=" + token + "; }; f"
			ways["bearer"] = []string{"-c", "credential.helper=" + helper, "push", address}
		}
		r.Git("init", "--quiet", "--object-format=sha1")
		var seed byte
		for way, push := range ways {
			seed++
			r.Save("large", noise(seed, 2<<20))
			if output, err := r.Try(append(push, "HEAD:refs/heads/main")...); err != nil {
				t.Errorf("the push by %s failed:\n%s", way, output)
			}
		}
		equal(t, "the pushes", len(p.pushes()), len(ways))
	})
}

func TestGit3Defaults(t *testing.T) {
	eachGit(t, func(t *testing.T) {
		// The forge stands for another machine, whose repositories are in SHA-1.
		forge := forgetest.Start(t)
		upstream := forge.Repo("acme/code")
		p := create(t, testbed.Start(t, testbed.Options{}), "acme/app", gitshelf.KindShelf)
		user := testbed.NewRepo(t)
		user.Env = append(user.Env, git3Defaults...)
		user.Env = append(user.Env, "GITSHELF_URL="+p.URL, "GITSHELF_TOKEN="+testbed.AdminToken,
			"GITSHELF_STATE="+t.TempDir(), "GITSHELF_CA_FILE="+forge.CAFile, "FORGE_TOKEN="+forge.WriteToken)
		user.Git("config", "--global", "init.defaultObjectFormat", "sha256")
		user.Git("config", "--global", "init.defaultRefFormat", "reftable")
		user.Write("gitshelf.yaml", `
project: acme/app
git: {credentials: [{match: "`+forge.Host+`/acme/", token: FORGE_TOKEN}]}
isolation: none
workspaces: {fix: {repos: {code: "`+upstream.URL+`"}, pushes: {code: true}}}
`)
		t.Cleanup(func() { _ = user.Command("gitshelf", "workspace", "delete", "one", "--force").Run() })

		user.Shell(
			`gitshelf workspace create fix --name one --person 'Ada <ada@example.com>'`,
			`gitshelf workspace exec one -- git -C code/gitshelf/one commit --allow-empty -m Work`,
			`gitshelf workspace push one`,
			`gitshelf workspace exec one -- sh -ec 'cd "$GITSHELF_SHELF"; mkdir -p memory; echo A lesson > memory/a.md
				git add memory; git commit -m Learn; gitshelf-sandbox sync'`,

			`gitshelf clone acme/app shelf`,
			`(cd shelf; echo A rule > rules/a.md; git add rules; git commit -m Rule; git push)`,
			`gitshelf project create acme/empty --kind plain`,
			`gitshelf clone acme/empty empty`,
			`(cd empty; git commit --allow-empty -m First; git push origin HEAD)`,

			`gitshelf project import acme/copy shelf --kind plain`,
			`gitshelf project import acme/app shelf --into index/old`,
			`gitshelf verify`,
		)
		equal(t, "the published commit", upstream.Git("log", "-1", "--format=%s", "gitshelf/one"), "Work")
		equal(t, "the imported lesson", p.admin().Read("index/old/memory/a.md"), "A lesson\n")
	})
}
