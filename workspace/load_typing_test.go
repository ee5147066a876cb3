package workspace

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoad_namesWhatEditorsAndPastesLeave(t *testing.T) {
	for _, c := range []badConfig{
		inDefinition("command: “make test”", "curly quotes"),
		inDefinition("token: {paths: [‘memory/’]}", "curly quotes"),
		inDefinition("command: agent –once", "long dash"),
		inDefinition("command: make\u00a0test", "non-breaking"),
		inDefinition("env:\n  A:\u00a0b", "non-breaking"),
		inDefinition("repos: {a: {url: 'https://a.example/b', ref: v3\u200b}}", "invisible"),
		inDefinition("env: {A:b}", "space after its colon"),
		inDefinition("repos:\n  a:\n    url: https://a.example/b\n    ref: #12", "has no value"),
		inDefinition("repos: {a: open}\npushes:\n  a:\n    sign:", "has no value"),
		inDefinition("use:", "a file's path"),
		inDefinition(`use: packages\review.yaml`, "/ between folders"),
		inDefinition("image: a\n\tuser: b", "not tabs"),
		inDefinition("image: a\ninputs: {base:{default: main}}", "space after each key's colon"),
		{"workspaces:\n  w:\n    image: a\n   user: b", "indentation"},
		{"workspaces:\n\u00a0\u00a0w: {}", "non-breaking"},
		{"executor: local\n\nproject: *app", "define it above"},
		{"executor: local\n# it\x92s", "as UTF-8"},
		{"executor: local\np\x00r\x00", "as UTF-8"},
	} {
		_, err := yamlFiles{"gitshelf.yaml": c.text + "\n# more\n"}.load(t)
		wantRefusal(t, err, fmt.Sprintf("gitshelf.yaml:%d: ", 1+strings.Count(c.text, "\n")), c.want)
	}
	for text, want := range map[string]string{
		"```yaml\nexecutor: local\n```":                                    "code fence",
		"<<<<<<< a\nexecutor: local\n=======\nexecutor: docker\n>>>>>>> b": "merge conflict",
		"executor:\u00a0local\nproject: a/b":                               "non-breaking",
	} {
		_, err := yamlFiles{"gitshelf.yaml": text}.load(t)
		wantRefusal(t, err, "gitshelf.yaml:1: ", want)
	}
}

func TestLoad_takesValuesAsTyped(t *testing.T) {
	d := configOf(t, inDefinition(`env: {A: yes, B: 010, C: "“meant”"}
inputs: {a: {description: “fast” –or slow}}
secrets: {kept: Yes, dropped: off}
repos:
  a: {url: "https://a.example/b", ref: 1.10}
  b: {url: "https://a.example/b", ref: 0123456}
  c: {url: "https://a.example/b", ref: 12e4567}
pushes: {a: yes, b: no}`, "").text).Workspaces["w"]
	got := fmt.Sprintln(d.Env, d.Inputs["a"].Description, d.Secrets, d.Repos[0].Ref, d.Repos[1].Ref, d.Repos[2].Ref, sortedKeys(d.Pushes))
	if want := "map[A:yes B:010 C:“meant”] “fast” –or slow [{kept }] 1.10 0123456 12e4567 [a]\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestLoad_findsAFileUnderAnotherEnding(t *testing.T) {
	for _, files := range []yamlFiles{
		{"gitshelf.yml": "executor: local"},
		{"gitshelf.yaml.txt": "executor: local"},
		{"gitshelf.yaml": "workspaces: {w: {use: my packages/a.yaml}}", "my packages/A.yml": "image: a"},
	} {
		dir := t.TempDir()
		files.write(t, dir)
		_, err := Load(filepath.Join(dir, "gitshelf.yaml"))
		wantRefusal(t, err, "mv --")
		if out, err := exec.Command("sh", "-c", lineToPaste(err)).CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
		if _, err := Load(filepath.Join(dir, "gitshelf.yaml")); err != nil {
			t.Errorf("after the fix: %v", err)
		}
	}
}
