package workspace

import (
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

type yamlMap = map[string]any

// pushCase is what a user has written and exported, and can change as a fix says.
type pushCase struct {
	url     string
	perRun  bool
	entries []yamlMap
	pushes  yamlMap
	env     map[string]string
}

func parseYAML[T any](t rapid.TB, text string) (value T) {
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return value
}

// judge returns the verdict of creation, having checked that up agrees on a bound URL.
func (c *pushCase) judge(t rapid.TB, dir string) (plan.Slot, error) {
	definition, request := yamlMap{"repos": yamlMap{"app": c.url}, "pushes": c.pushes}, Request{Definition: "w", Name: "a"}
	if c.perRun {
		definition["inputs"], definition["repos"] = yamlMap{"r": nil}, yamlMap{"app": yamlMap{"url": yamlMap{"input": "r"}}}
		request.Inputs = map[string]string{"r": c.url}
	}
	text, _ := yaml.Marshal(yamlMap{"git": yamlMap{"credentials": c.entries}, "workspaces": yamlMap{"w": definition}})
	path := filepath.Join(dir, "gitshelf.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := Load(path)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	getenv := func(name string) string { return c.env[name] }
	run, err := config.resolve(request, getenv)
	if _, _, atUp := config.check(plan.Secrets{Dir: dir, Getenv: getenv}); (atUp != nil) != (err != nil && !c.perRun) {
		t.Fatalf("up says %v, and creation %v", atUp, err)
	}
	if err != nil {
		return plan.Slot{}, err
	}
	return run.Slots[0], nil
}

var inEntryStep = regexp.MustCompile(`^in the entry "(.*)" of git.credentials, set$`)

// mend follows the printed fix, and knows nothing else of the refusal.
func (c *pushCase) mend(t rapid.TB, err error) {
	refused, _ := errors.AsType[*gitshelf.Error](err)
	for step := range strings.SplitSeq(refused.Fix, "\nthen ") {
		what, lines, _ := strings.Cut(step, ":\n")
		switch entry := inEntryStep.FindStringSubmatch(what); {
		case what == "use this URL":
			c.url = strings.TrimSpace(lines)
		case what == "add to git.credentials":
			c.entries = append(c.entries, parseYAML[[]yamlMap](t, lines)...)
		case entry != nil:
			index := slices.IndexFunc(c.entries, func(e yamlMap) bool { return e["match"] == entry[1] })
			maps.Copy(c.entries[index], parseYAML[yamlMap](t, lines))
		case strings.HasPrefix(lines, "  export "):
			name, value, _ := strings.Cut(strings.TrimPrefix(lines, "  export "), "=")
			c.env[name] = value
		case strings.HasSuffix(what, "in the workspace's pushes, set"):
			maps.Copy(c.pushes, parseYAML[yamlMap](t, lines))
		default:
			t.Fatalf("no way to follow %q", step)
		}
	}
}

func drawPushCase(t *rapid.T) *pushCase {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	place := pick("place", "github.com/Acme/app.git", "git.example/a/b/c", "git.example:8443/a%20b/c", "git.example:443/c", "10.0.0.1/a", "[2001:db8::1]/a", "dev.azure.com/org/project/_git/repo")
	c := &pushCase{url: pick("scheme", "https://", "ssh://git@", "http://", "git://", "scp", "/") + place, env: map[string]string{}}
	if strings.HasPrefix(c.url, "scp") {
		u, _ := repourl.Parse("https://" + place)
		c.url = u.SSH()
	}
	c.perRun = c.url[0] != '/' && rapid.Bool().Draw(t, "per run")
	c.pushes = yamlMap{"app": yamlMap{"sign": rapid.Bool().Draw(t, "sign"), "squash": rapid.Bool().Draw(t, "squash")}}
	matches := []string{"*", "github.com", "github.com/acme/", "git.example", "git.example:8443", "git.example:443", "git.example/a/b/c", "dev.azure.com/org"}
	for _, match := range rapid.SliceOfNDistinct(rapid.SampledFrom(matches), 0, 5, rapid.ID).Draw(t, "matches") {
		entry := parseYAML[yamlMap](t, strings.Join([]string{
			pick("https", "", "token: CLONE", "basicAuth: login"), pick("ssh", "", "sshKey: clone", "sshKey: github-com-acme-signing"),
			pick("push", "", "push: {token: PUSH}", "push: {sshKey: push}", "push: {basicAuth: login}"),
			pick("signing", "", "sign: {gpgKey: signing, name: A, email: a@example.com}"),
			pick("committer", "", `committer: {name: "B: #1, \"bot\"", email: b@example.com}`), "match: '" + match + "'",
		}, "\n"))
		c.entries = append(c.entries, entry)
	}
	c.env["CLONE"], c.env["PUSH"] = pick("clone token", "", "a"), pick("push token", "", "a")
	return c
}

func TestPushRule_acceptsEveryFixThatItNames(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = flag.Set(name, setting.DefValue) })
		}
	}
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		c := drawPushCase(t)
		slot, refusal := c.judge(t, dir)
		if refusal != nil {
			c.mend(t, refusal)
			var err error
			if slot, err = c.judge(t, dir); err != nil {
				t.Fatalf("after the fix of\n%v\ncame\n%v", refusal, err)
			}
		}
		u, _ := repourl.Parse(slot.URL)
		switch push := slot.Push; {
		case u.Scheme == repourl.Local && push == nil:
		case u.Scheme == repourl.SSH && push.Credential.SSHKey != "" && (refusal == nil || slot.Clone.SSHKey != ""):
		case u.Scheme == repourl.HTTPS && (push.Credential.BasicAuth != "" || c.env[push.Credential.Token] != ""):
		default:
			t.Fatalf("admitted %+v with %+v", slot, push)
		}
	})
}

func TestPushRule_namesTheRightFix(t *testing.T) {
	const https, ssh = "https://github.com/acme/app.git", "git@github.com:acme/app.git"
	for _, c := range []struct{ url, entry, push, why, fix string }{
		{https, "match: gitlab.com", "{}", "matches no entry", "- match: \"github.com/acme/\"\n    token: GITHUB_COM_ACME_TOKEN"},
		{"/srv/app", "match: '*', token: T", "{}", "local path", "app: false"},
		{"git://github.com/acme/app.git", "match: '*', token: T", "{}", "not encrypted", https},
		{"http://github.com/acme/app.git", "match: '*', token: T, sshKey: k", "{}", "not encrypted", https},
		{"http://github.com/acme/app.git", "match: '*', sshKey: k", "{}", "not encrypted", ssh},
		{ssh, "match: '*', token: T", "{}", "no credential", "set:\n  sshKey: github-com-acme-key"},
		{https, "match: '*', sshKey: k", "{}", "no credential", "set:\n  token: "},
		{https, "match: '*'", "{}", "no credential", "set:\n  push: {token: "},
		{ssh, "match: '*', sshKey: k, push: {token: T}", "{}", "no credential", https},
		{https, "match: '*', token: T, push: {sshKey: k}", "{}", "no credential", ssh},
		{https, "match: '*', token: T", "{sign: true}", "no signing key", "sign: {sshKey: "},
		{https, "match: '*', token: T", "{squash: true}", "no committer", "committer: {name: "},
		{https, "match: '*', token: T, push: {token: UNSET}", "{}", "UNSET is not set", "export UNSET="},
	} {
		written := pushCase{
			url: c.url, entries: parseYAML[[]yamlMap](t, "[{"+c.entry+"}]"), pushes: parseYAML[yamlMap](t, "app: "+c.push), env: map[string]string{"T": "a"},
		}
		_, err := written.judge(t, t.TempDir())
		wantRefusal(t, err, "workspace w: slot app: ", c.why, c.fix)
	}
}

func TestPushRule_commitsASquashAsTheCommitterOrTheSigner(t *testing.T) {
	const signer, committer = "sign: {sshKey: s, name: Signer, email: s@example.com}", "committer: {name: Committer, email: c@example.com}"
	for _, c := range []struct{ entry, push, name, key string }{
		{signer + ", " + committer, "{squash: true}", "Committer", ""},
		{signer, "{squash: true}", "Signer", ""},
		{signer + ", " + committer, "{squash: true, sign: true}", "Signer", "s"},
		{signer + ", " + committer, "{}", "", ""},
	} {
		config := configOf(t, "git: {credentials: [{match: '*', token: T, "+c.entry+"}]}\nworkspaces: {w: {repos: {a: https://a.example/b}, pushes: {a: "+c.push+"}}}")
		if push := mustResolve(t, config, Request{Definition: "w", Name: "a"}).Slots[0].Push; push.Committer.Name != c.name || push.Sign.SSHKey != c.key {
			t.Errorf("%s with %s gave %+v", c.push, c.entry, push)
		}
	}
}
