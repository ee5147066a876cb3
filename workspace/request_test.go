package workspace

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

const fencedConfig = `
workspaces:
  bare: {}
  public: {repos: {app: https://elsewhere.example/app}}
  w:
    inputs: {repo: {default: https://github.com/acme/app}, base: {default: ""}, size: {enum: [small, large], default: small}}
    repos: {app: {url: {input: repo}, ref: {input: base}}}
  asks: {inputs: {prompt: {description: what to do}}}
git:
  credentials:
    - {match: github.com/acme/secret, token: NARROW}
    - {match: github.com/acme, token: WIDE, sshKey: wide}
    - {match: "http://plain.example", basicAuth: plain}
`

func withInput(name, value string) Request {
	return Request{Definition: "w", Name: "a", Inputs: map[string]string{name: value}}
}

func TestConfig_resolve_picksTheLongestEntryAndTheSchemesCredential(t *testing.T) {
	config := configOf(t, fencedConfig+`    - {match: "*", token: ANY}`)
	for url, want := range map[string]plan.Credential{
		"https://github.com/acme/app":        {Token: "WIDE"},
		"git@github.com:Acme/app.git":        {SSHKey: "wide"},
		"https://github.com/acme/secret.git": {Token: "NARROW"},
		"git@github.com:acme/secret":         {},
		"https://github.com/acme/secrets":    {Token: "WIDE"},
		"https://github.com/acme-two/x":      {Token: "ANY"},
		"git://github.com/acme/app":          {},
		"http://plain.example/a":             {BasicAuth: "plain"},
		"http://127.0.0.1/a":                 {Token: "ANY"},
	} {
		if slot := mustResolve(t, config, withInput("repo", url)).Slots[0]; slot.Clone != want || slot.URL != url || slot.Bound {
			t.Errorf("%s got %+v", url, slot)
		}
	}
	for _, path := range []string{"/etc", "file:///etc"} {
		_, err := config.resolve(withInput("repo", path), everyVariableSet)
		wantRefusal(t, err, "never taken from an input")
	}
}

func TestConfig_resolve_fencesOnlyInputs(t *testing.T) {
	config := configOf(t, fencedConfig)
	if slot := mustResolve(t, config, Request{Definition: "public", Name: "a"}).Slots[0]; slot.Entry != "" || slot.Clone != (plan.Credential{}) {
		t.Errorf("a bound URL with no entry got %+v", slot)
	}
	request := withInput("repo", "https://elsewhere.example/team/app")
	_, err := config.resolve(request, everyVariableSet)
	wantRefusal(t, err, "gitshelf.yaml:7: workspace w: slot app: ", "git.credentials (github.com/acme/secret, github.com/acme, http://plain.example)")
	mustResolve(t, configOf(t, fencedConfig+"    "+lineToPaste(err)), request)

	for _, url := range []string{"http://github.com/acme/app", "https://me:hunter2@github.com/acme/app"} {
		_, err = config.resolve(withInput("repo", url), everyVariableSet)
		if wantRefusal(t, err, "use this URL"); strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
		mustResolve(t, config, withInput("repo", lineToPaste(err)))
	}
}

func TestConfig_resolve_refuses(t *testing.T) {
	config := configOf(t, fencedConfig)
	for want, request := range map[string]Request{
		"did you mean public?":     {Definition: "pubilc", Name: "a"},
		"no name for a sandbox":    {Definition: "w", Name: "../a"},
		"takes no branch":          {Definition: "bare", Name: "a", Branch: "b"},
		"no commit to review":      {Definition: "bare", Name: "a", ReviewSHA: "abcdef0"},
		"no commit's id":           {Definition: "w", Name: "a", ReviewSHA: "main"},
		"add --project":            {Definition: "w", Name: "a", Demand: "b"},
		"no project's name":        {Definition: "w", Name: "a", Project: "../b"},
		"a name and an email":      {Definition: "w", Name: "a", Person: gitshelf.Person{Name: "A\nB", Email: "a@example.com"}},
		"is missing (what to do)":  {Definition: "asks", Name: "a"},
		"leave out --input":        {Definition: "bare", Name: "a", Inputs: map[string]string{"a": "b"}},
		"did you mean repo?":       withInput("rpeo", "a"),
		"did you mean large?":      withInput("size", "Large"),
		"is not text":              withInput("base", "a\x00"),
		"no branch, tag or commit": withInput("base", "--upload-pack=true"),
		"dot segment":              withInput("repo", "https://github.com/acme/../other/app"),
	} {
		_, err := config.resolve(request, everyVariableSet)
		wantRefusal(t, err, want)
	}
}

func TestConfig_resolve_branches(t *testing.T) {
	config := configOf(t, fencedConfig)
	for _, branch := range []string{"main", "fix/a/b", "defaults", "a/default", "naïve"} {
		if got := mustResolve(t, config, Request{Definition: "w", Name: "a", Branch: branch}).Branch; got != branch {
			t.Errorf("%s became %s", branch, got)
		}
	}
	for _, branch := range []string{"../a", "/a", "a b", "-a", "a.lock", "a/.git", "HEAD", "@", "refs/heads/a", "a@{1}", strings.Repeat("a", 300)} {
		_, err := config.resolve(Request{Definition: "w", Name: "a", Branch: branch}, everyVariableSet)
		wantRefusal(t, err, "no name for a branch")
	}
	for _, branch := range []string{"default", "default/a", "Default"} {
		_, err := config.resolve(Request{Definition: "w", Name: "a", Branch: branch}, everyVariableSet)
		wantRefusal(t, err, "holds each slot's clone")
		mustResolve(t, config, Request{Definition: "w", Name: "a", Branch: strings.TrimPrefix(lineToPaste(err), "fix: use --branch ")})
	}
	if run := mustResolve(t, config, Request{Definition: "bare", Name: "a"}); run.Branch != "" || run.Slots != nil || run.Demand != "" {
		t.Errorf("a workspace with no repository or project got %+v", run)
	}
}
