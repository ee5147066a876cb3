package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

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
		load := func(text string) (workspace.Config, error) {
			file := filepath.Join(dir, "gitshelf.yaml")
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			return workspace.Load(file)
		}
		config, err := load(text)
		if refused, ok := errors.AsType[*gitshelf.Error](err); err != nil && (!ok || refused.Fix == "" || !strings.Contains(refused.Message, ".yaml:")) {
			t.Errorf("%v does not name the file, a line and a fix", err)
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		again, againErr := load("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))
		if !reflect.DeepEqual(again, config) || fmt.Sprint(againErr) != fmt.Sprint(err) {
			t.Errorf("%+v and %v, but with a BOM and CRLF %+v and %v", config, err, again, againErr)
		}
	})
}
