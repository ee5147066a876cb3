package workspace

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSlot_Kind(t *testing.T) {
	d := configOf(t, `workspaces: {w: {inputs: {r: {}}, repos: {
	  c: open, b: {url: {input: r}}, a: https://a.example/b, d: {url: "git@a.example:b", ref: {input: r}}}}}`).Workspaces["w"]
	var kinds []SlotKind
	for _, slot := range d.Repos {
		kinds = append(kinds, slot.Kind())
	}
	if !slices.Equal(kinds, []SlotKind{SlotOpen, SlotPerRun, SlotBound, SlotBound}) {
		t.Errorf("got %v", kinds)
	}
}

const reviewPackage = `image: reviewer
env: {A: packaged, B: packaged}
inputs: {repo: {}, base: {default: main}, prompt: {default: look}}
repos:
  target: {url: {input: repo}, ref: {input: base}}
  docs: open
  rules: open
  style: https://a.example/style
pushes: {target: true}
`

func TestLoad_customizesThroughAnyDepth(t *testing.T) {
	config := yamlFiles{
		"inner.yaml": reviewPackage,
		"outer.yaml": "use: inner.yaml\ncustomize: {repos: {docs: {url: https://a.example/docs, ref: v3}, style: open}}",
		"gitshelf.yaml": `
git: {credentials: [{match: a.example}]}
workspaces:
  w:
    use: outer.yaml
    env: {B: mine}
    inputs: {rules: {enum: [https://a.example/strict, https://a.example/lax]}}
    pushes: {target: false}
    customize: {repos: {rules: {url: {input: rules}}, style: "git@a.example:mine", target: https://a.example/app}}
`}.mustLoad(t)
	want := []Slot{
		Bound("target", "https://a.example/app"), Bound("docs", "https://a.example/docs").At("v3"), PerRun("rules", "rules"), Bound("style", "git@a.example:mine"),
	}
	if got := config.Workspaces["w"].Repos; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	request := Request{Definition: "w", Name: "a", Inputs: map[string]string{"rules": "https://a.example/lax"}}
	run := mustResolve(t, config, request)
	env := "A=packaged B=mine GITSHELF_INPUT_BASE=main GITSHELF_INPUT_PROMPT=look GITSHELF_INPUT_RULES=https://a.example/lax"
	if strings.Join(run.Env, " ") != env || run.Image != "reviewer" || run.Slots[0].Push != nil {
		t.Errorf("got %+v", run)
	}
	request.Inputs["repo"] = "https://a.example/other"
	_, err := config.resolve(request, everyVariableSet)
	wantRefusal(t, err, `takes no input "repo"`)
}

func TestCustomize_leavesThePackageAlone(t *testing.T) {
	dir := t.TempDir()
	yamlFiles{"review.yaml": reviewPackage}.write(t, dir)
	packaged, err := LoadDefinition(dir + "/review.yaml")
	if err != nil {
		t.Fatal(err)
	}
	mine, err := Customize(packaged, Bound("target", "https://a.example/app"))
	if err != nil || mine.Repos[0].Kind() != SlotBound || len(mine.Inputs) != 1 {
		t.Errorf("got %+v, %v", mine, err)
	}
	if packaged.Repos[0].Kind() != SlotPerRun || len(packaged.Inputs) != 3 || len(packaged.Env) != 2 {
		t.Errorf("the package became %+v", packaged)
	}
	_, err = Customize(packaged, Open("dcos"))
	wantRefusal(t, err, "did you mean docs?")
	_, err = Customize(packaged, Open("docs"), Open("docs"))
	wantRefusal(t, err, "twice")
	_, err = Customize(Definition{OpenRepos: true})
	wantRefusal(t, err, "at least one")
	_, err = Customize(Definition{OpenRepos: true, Pushes: map[string]Push{"a": {}}}, Open("a"))
	wantRefusal(t, err, "cannot itself refer")
}

func TestLoad_refusesInPackages(t *testing.T) {
	for _, c := range []struct{ packaged, customize, where, want string }{
		{reviewPackage, "{repos: {traget: open}}", "gitshelf.yaml:5", "did you mean target?"},
		{reviewPackage, "{repos: {docs: 'a b'}}", "gitshelf.yaml:5", "no repository's URL"},
		{"image: a", "{repos: {a: open}}", "gitshelf.yaml:5", "nor any other"},
		{"repos: open", "{repos: {}}", "gitshelf.yaml:5", "at least one"},
		{"repos: open\npushes: {a: true}", "{repos: {a: open}}", "p.yaml:2", "cannot itself refer"},
		{"image: a\nrepos: {a: 'ext::true'}", "{}", "p.yaml:2", "helper program"},
		{"image: a\nuse: ./p.yaml", "{}", "p.yaml:2", "circle"},
		{"", "{}", "p.yaml:1", "is empty"},
		{"image: a\ngit: {credentials: [{match: '*', token: HOME}]}", "{}", "p.yaml:2", "cannot set git"},
		{"image: a\nenv: {A: {env: GIT_TOKEN}}", "{}", "p.yaml:2", "a single value"},
		{"image: a\nsecrets: {signing: true}", "{}", "p.yaml:2", "no sandbox may see"},
	} {
		_, err := yamlFiles{"p.yaml": c.packaged, "gitshelf.yaml": `git: {credentials: [{match: a.example, sign: {gpgKey: signing, name: A, email: a@example.com}}]}
workspaces:
  w:
    use: p.yaml
    customize: ` + c.customize}.load(t)
		wantRefusal(t, err, c.where+": ", c.want)
	}
}

func TestConfig_check_printsTheLineThatClosesADefinition(t *testing.T) {
	const head = "git: {credentials: [{match: github.com, token: T}]}\nworkspaces:\n  review:\n    "
	for _, c := range []struct{ definition, customize, want string }{
		{"use: review.yaml", "", "the slot docs is open"},
		{"use: review.yaml", "customize: {repos: {docs: {url: https://a.example/b, ref: v3}}}", "the slot rules is open"},
		{"use: review.yaml", "customize: {repos: {docs: {url: {input: repo}}}}", "the slot rules is open"},
		{"use: any.yaml", "", "its repos are open"},
		{"repos: {app: open}", "", "the slot app is open"},
	} {
		files := yamlFiles{"review.yaml": reviewPackage, "any.yaml": "repos: open", "gitshelf.yaml": head + c.definition + "\n    " + c.customize}
		before := files.mustLoad(t)
		_, err := before.resolve(Request{Definition: "review", Name: "a"}, everyVariableSet)
		wantRefusal(t, err, c.want)
		_, _, err = before.check(noSecrets(t))
		wantRefusal(t, err, "gitshelf.yaml:3: workspace review: ", c.want)

		files["gitshelf.yaml"] = head + c.definition + "\n    " + lineToPaste(err)
		after := files.mustLoad(t)
		if _, _, err := after.check(noSecrets(t)); err != nil {
			t.Errorf("after the fix: %v", err)
		}
		for _, slot := range before.Workspaces["review"].Repos {
			if slot.Kind() != SlotOpen && !slices.Contains(after.Workspaces["review"].Repos, slot) {
				t.Errorf("the fix lost %+v", slot)
			}
		}
	}
}
