package workspace

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const keyedConfig = `
git:
  credentials:
    - {match: a.example, token: T, sshKey: clone, push: {sshKey: push}, sign: {sshKey: signing, name: A, email: a@example.com}}
workspaces:
  w:
    repos: {app: "git@a.example:app", again: https://a.example/app.git, docs: https://b.example/docs}
    pushes: {app: {sign: true, squash: true}}
`

func TestConfig_check_warnsOfWhatCreationRefuses(t *testing.T) {
	config, secrets := configOf(t, keyedConfig), noSecrets(t)
	report, bound, err := config.check(secrets)
	want := []PushReport{{Workspace: "w", Slot: "app", URL: "git@a.example:app", Entry: "a.example", Spends: "sshKey push", Sign: true, Squash: true}}
	if err != nil || !reflect.DeepEqual(report.Pushes, want) || !slices.Equal(report.MissingKeys, []string{"clone", "push", "signing"}) || len(report.Warnings) != 3 {
		t.Fatalf("got %+v, %v", report, err)
	}
	if len(bound) != 2 || bound[0].Clone.SSHKey != "clone" || bound[1].URL != "https://b.example/docs" {
		t.Errorf("bound %+v", bound)
	}
	if written, _ := os.ReadDir(secrets.Dir); len(written) > 0 {
		t.Errorf("the check wrote %v", written)
	}
	for _, key := range report.MissingKeys {
		_, err := config.plan(Request{Definition: "w", Name: "a"}, secrets)
		wantRefusal(t, err, "the Secret "+key+" has no identity")
		if _, err := secrets.MakeSSHKey(key); err != nil {
			t.Fatal(err)
		}
		yamlFiles{key + "/known_hosts": "a.example ssh-ed25519 AAAA"}.write(t, secrets.Dir)
	}
	if _, err := config.plan(Request{Definition: "w", Name: "a"}, secrets); err != nil {
		t.Fatal(err)
	}
	if report, _, err := config.check(secrets); err != nil || len(report.Warnings)+len(report.MissingKeys) > 0 {
		t.Errorf("got %+v, %v", report, err)
	}

	key, _ := os.ReadFile(filepath.Join(secrets.Dir, "push", "identity"))
	yamlFiles{"signing/identity": string(key)}.write(t, secrets.Dir)
	_, _, err = config.check(secrets)
	wantRefusal(t, err, "never signs")
}

func TestConfig_check_givesEveryRefusal(t *testing.T) {
	_, _, err := configOf(t, `workspaces:
  a: {repos: {app: open}}
  b: {repos: {app: https://a.example/app}, pushes: {app: true}}`).check(noSecrets(t))
	wantRefusal(t, err, "gitshelf.yaml:2: workspace a: the slot app is open", "gitshelf.yaml:3: workspace b: slot app: https://a.example/app matches no entry")
}

func TestConfig_check_warns(t *testing.T) {
	const entries = "git: {credentials: [{match: a.example, sshKey: key}]}\n"
	for want, files := range map[string]yamlFiles{
		"matches no entry":         {"gitshelf.yaml": entries + "workspaces: {w: {inputs: {r: {enum: [https://b.example/a]}}, repos: {a: {url: {input: r}}}}}"},
		"gitshelf up --make-keys":  {"gitshelf.yaml": entries + "workspaces: {w: {inputs: {r: {}}, repos: {a: {url: {input: r}}}}}"},
		"without its image":        {"gitshelf.yaml": "workspaces: {w: {image: a}}"},
		"has an sshKey for":        {"gitshelf.yaml": "workspaces: {w: {repos: {a: 'git@b.example:a'}}}"},
		"Secret model is absent":   {"gitshelf.yaml": "workspaces: {w: {secrets: {model: true}}}"},
		"this machine's folder":    {"gitshelf.yaml": "workspaces: {w: {use: p.yaml}}", "p.yaml": "repos: {a: /srv/a}"},
		"credential of the entry ": {"gitshelf.yaml": "git: {credentials: [{match: '*', token: T}]}\nworkspaces: {w: {use: p.yaml}}", "p.yaml": "repos: {a: https://b.example/a}"},
	} {
		report, _, err := files.mustLoad(t).check(noSecrets(t))
		if err != nil || len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], want) {
			t.Errorf("got %q, %v; want a warning with %q", report.Warnings, err, want)
		}
	}
}

func TestConfig_plan_deniesAPackageAnotherConfigsKey(t *testing.T) {
	secrets := noSecrets(t)
	yamlFiles{"model/key": "a", "theirs/identity": "b"}.write(t, secrets.Dir)
	files := yamlFiles{"p.yaml": "secrets: {model: true, theirs: true}", "gitshelf.yaml": "workspaces:\n  w:\n    use: p.yaml\n"}
	_, err := files.mustLoad(t).plan(Request{Definition: "w", Name: "a"}, secrets)
	wantRefusal(t, err, "p.yaml:1: ", "the Secret theirs")

	files["gitshelf.yaml"] += "    secrets:\n      " + lineToPaste(err)
	run, err := files.mustLoad(t).plan(Request{Definition: "w", Name: "a"}, secrets)
	if err != nil || len(run.Secrets) != 1 || run.Secrets[0].Path != "/run/secrets/model" {
		t.Errorf("got %+v, %v", run.Secrets, err)
	}
}
