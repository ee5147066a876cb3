package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

const sampleConfig = "testdata/config/gitshelf.yaml"

var sampleRequests = []Request{
	{Definition: "fix", Name: "one", Demand: "login", Inputs: map[string]string{"repo": "https://github.com/acme/app"}},
	{Definition: "review", Name: "two", ReviewSHA: "ABCDEF0", Branch: "main"},
}

func sampleInGo(t *testing.T) Config {
	review, err := Customize(Definition{Image: "registry.example/reviewer:2", Repos: []Slot{Open("target")}}, Bound("target", "git@github.com:acme/app.git"))
	if err != nil {
		t.Fatal(err)
	}
	return Config{
		Executor: "docker", Project: "acme/app", SecretsDir: "/etc/gitshelf/secrets", Cache: CacheSettings{90 * time.Second, 48 * time.Hour},
		Credentials: []Credential{{
			Match: "github.com/acme/", Clone: Auth{Token: "ACME_GIT_TOKEN", SSHKey: "acme-deploy-key"}, Push: Auth{Token: "ACME_PUSH_TOKEN"},
			Sign: Signing{SSHKey: "acme-signing", Committer: gitshelf.Person{Name: "Acme Bot", Email: "bot@acme.example"}},
		}, {
			Match: "git.example", Clone: Auth{BasicAuth: "example-login"}, Committer: gitshelf.Person{Name: "Zoë Bot", Email: "bot@git.example"},
		}},
		Workspaces: map[string]Definition{"review": review, "fix": {
			Image: "registry.example/devbox:1", Command: []string{"agent", "--once"}, Env: map[string]string{"LEVEL": "1.10"},
			User: "1000:1000", WorkGroup: new(0), Resources: Resources{MilliCPU: 500, MemoryBytes: 2 << 30}, Secrets: []SecretFile{{"model-key", "/run/model"}},
			Token:  TokenGrant{Paths: []string{"memory/", "demand/{demand}/"}, TTL: time.Hour},
			Inputs: map[string]Input{"repo": {}, "base": {Default: new("main")}},
			Repos:  []Slot{PerRun("target", "repo").AtInput("base"), Bound("docs", "https://github.com/acme/handbook.git").At("v3")},
			Pushes: map[string]Push{"target": {Sign: true}},
			PodTemplate: PodTemplate{
				RuntimeClassName: "gvisor", NodeSelector: map[string]string{"pool": "1"}, Tolerations: []Toleration{{Key: "spot", Operator: "Exists", Seconds: new(int64(30))}},
			},
		}},
	}
}

func TestLoad_agreesWithGoValues(t *testing.T) {
	text, err := os.ReadFile(sampleConfig)
	packaged, packageErr := os.ReadFile("testdata/config/packages/review.yaml")
	if err != nil || packageErr != nil {
		t.Fatal(err, packageErr)
	}
	want := sampleInGo(t)
	for name, save := range map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"markers":      func(s string) string { return "---\n" + s + "---\n" },
		"YAML 1.2":     func(s string) string { return "%YAML 1.2\n---\n" + s + "..." },
		"lone CR":      strings.NewReplacer("\n", "\r").Replace,
		"CRLF twice":   strings.NewReplacer("\n", "\r\r\n").Replace,
		"stray tabs":   strings.NewReplacer("\n", " \t\n\t\n  \t\n\t# note\n").Replace,
		"UTF-16": func(s string) string {
			saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return saved
		},
	} {
		got := yamlFiles{"gitshelf.yaml": save(string(text)), "packages/review.yaml": save(string(packaged))}.mustLoad(t)
		if got.Executor != want.Executor || got.Cache != want.Cache || !reflect.DeepEqual(got.Credentials, want.Credentials) {
			t.Errorf("%s: got %+v", name, got)
		}
		for _, request := range sampleRequests {
			if got, want := mustResolve(t, got, request), mustResolve(t, want, request); !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
			}
		}
	}
}

func TestConfig_resolve(t *testing.T) {
	want := plan.Plan{
		Name: "one", Workspace: "fix", Project: "acme/app", Demand: "login", Branch: "gitshelf/one",
		Token: plan.Token{Access: gitshelf.AccessWrite, Paths: []string{"memory/", "demand/login/"}, TTL: time.Hour},
		Image: "registry.example/devbox:1", Command: []string{"agent", "--once"}, User: "1000:1000", WorkGroup: new(0),
		Env:       []string{"GITSHELF_INPUT_BASE=main", "GITSHELF_INPUT_REPO=https://github.com/acme/app", "LEVEL=1.10"},
		Resources: plan.Resources{MilliCPU: 500, MemoryBytes: 2 << 30},
		PodTemplate: plan.PodTemplate{
			RuntimeClassName: "gvisor", NodeSelector: map[string]string{"pool": "1"}, Tolerations: []plan.Toleration{{Key: "spot", Operator: "Exists", Seconds: new(int64(30))}},
		},
		Secrets: []plan.SecretFile{{Secret: "model-key", Path: "/run/model"}}, SecretsDir: "/etc/gitshelf/secrets",
		Slots: []plan.Slot{{
			Name: "target", URL: "https://github.com/acme/app", Ref: "main", Entry: "github.com/acme/", Clone: plan.Credential{Token: "ACME_GIT_TOKEN"},
			Push: &plan.Push{
				Credential: plan.Credential{Token: "ACME_PUSH_TOKEN"}, Sign: plan.SigningKey{SSHKey: "acme-signing"},
				Committer: gitshelf.Person{Name: "Acme Bot", Email: "bot@acme.example"},
			},
		}, {
			Name: "docs", URL: "https://github.com/acme/handbook.git", Ref: "v3", Bound: true, Entry: "github.com/acme/", Clone: plan.Credential{Token: "ACME_GIT_TOKEN"},
		}},
	}
	login := plan.Credential{BasicAuth: "example-login"}
	for i := range want.Slots {
		want.Slots[i].Fence = []plan.Entry{
			{Match: "github.com/acme/", Clone: plan.Credential{Token: "ACME_GIT_TOKEN", SSHKey: "acme-deploy-key"}, Push: plan.Credential{Token: "ACME_PUSH_TOKEN"}},
			{Match: "git.example", Clone: login, Push: login},
		}
	}
	if got := mustResolve(t, sampleInGo(t), sampleRequests[0]); !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
	got := mustResolve(t, sampleInGo(t), sampleRequests[1])
	if got.Demand != "two" || got.Branch != "main" || got.ReviewSHA != "abcdef0" || got.Token.TTL != gitshelf.DefaultTokenTTL ||
		got.Slots[0].Clone != (plan.Credential{SSHKey: "acme-deploy-key"}) {
		t.Errorf("got %+v", got)
	}
}

const withAnchors = `
x-base: &base
  image: devbox
  command: make test && echo done
  repos: &repos {z: open, a: open}
workspaces:
  one: *base
  two:
    <<: *base
    image: other
    repos: {m: open, <<: *repos}
`

func TestLoad_followsAnchors(t *testing.T) {
	config := configOf(t, withAnchors)
	one, two := config.Workspaces["one"], config.Workspaces["two"]
	got := fmt.Sprintf("%s %s %s %s %q", one.Image, slotNames(one.Repos), two.Image, slotNames(two.Repos), two.Command)
	if want := `devbox [z a] other [m z a] ["sh" "-c" "make test && echo done"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLoad_takesPathsFromTheFileThatNamesThem(t *testing.T) {
	dir := t.TempDir()
	yamlFiles{
		"conf/gitshelf.yaml":  "secrets: keys\nworkspaces: {w: {use: a/outer.yaml, customize: {repos: {mine: ../app}}}}",
		"conf/a/outer.yaml":   "use: b/inner.yaml",
		"conf/a/b/inner.yaml": "repos: {mine: open, theirs: ./lib}",
	}.write(t, dir)
	config, err := Load(filepath.Join(dir, "conf/gitshelf.yaml"))
	want := []Slot{Bound("mine", filepath.Join(dir, "app")), Bound("theirs", filepath.Join(dir, "conf/a/b/lib"))}
	if err != nil || config.SecretsDir != filepath.Join(dir, "conf/keys") || !reflect.DeepEqual(config.Workspaces["w"].Repos, want) {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestLoad_neverRepeatsAPastedSecret(t *testing.T) {
	secret := "ghp_" + strings.Repeat("s3C", 12)
	for _, form := range []string{
		"git: {credentials: [{match: a.example, token: %s}]}", "git: {credentials: [{match: a.example, push: %s}]}",
		"git: {credentials: [{match: a.example, sshKey: %s}]}", "git: {credentials: [{match: a.example, token:%s}]}",
		"git: {credentials: [{match: 'https://%s@a.example'}]}", "workspaces: {w: {repos: {a: 'https://me:%s@a.example/b'}}}",
	} {
		_, err := yamlFiles{"gitshelf.yaml": fmt.Sprintf(form, secret)}.load(t)
		if wantRefusal(t, err, "gitshelf.yaml:1: "); strings.Contains(err.Error(), secret[:12]) {
			t.Errorf("%s gave %v", form, err)
		}
	}
}
