package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/workspace"
)

const fuzzedConfig = `executor: docker
project: acme/app
cache: {interval: 5m, ttl: 7d}
git:
  credentials:
    - {match: github.com/acme/, token: A, sshKey: k, push: {token: B}, sign: {sshKey: s, name: Bot, email: bot@example.com}}
workspaces:
  fix: &fix
    image: devbox:1
    inputs: {repo: {}, base: {default: main}}
    repos:
      target: {url: {input: repo}, ref: {input: base}}
      docs: {url: "https://github.com/acme/handbook.git", ref: v3}
    pushes: {target: {sign: true}}
  again: {<<: *fix}
  review: {use: review.yaml, customize: {repos: {target: "git@github.com:acme/app.git"}}}
`

func FuzzLoad(f *testing.F) {
	dir := f.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "review.yaml"), []byte("image: devbox:1\nrepos: {target: open}\n"), 0o600); err != nil {
		f.Fatal(err)
	}
	f.Add(fuzzedConfig)
	f.Add("\ufeff" + strings.ReplaceAll(fuzzedConfig, "\n", "\r\n"))
	f.Add("workspaces: &a {a: *a, b: {use: gitshelf.yaml}}")
	leavesFolder := regexp.MustCompile(`use\W+/|\.\./`)
	f.Fuzz(func(t *testing.T, text string) {
		if leavesFolder.MatchString(text) {
			return
		}
		file := filepath.Join(dir, "gitshelf.yaml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := workspace.Load(file)
		if refused, ok := errors.AsType[*gitshelf.Error](err); err != nil && (!ok || refused.Fix == "" || !strings.Contains(refused.Message, ".yaml")) {
			t.Errorf("%v does not name the file and a fix", err)
		}
	})
}
