package loading_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/sandbox/loading"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

type files = map[string]string

type fixture struct {
	t     *testing.T
	setup loading.Setup
	env   map[string]string
	git   worktree.Git
}

func newFixture(t *testing.T, home files) *fixture {
	f := &fixture{t: t, env: map[string]string{}}
	f.setup = loading.Setup{
		Home: t.TempDir(), Shelf: t.TempDir(), Getenv: func(name string) string { return f.env[name] }, Helper: "/bin/gitshelf-sandbox",
		Project: "acme/app", Demand: gitshelf.Demand{ID: "fix"}, Approve: true,
		Sandbox: "box", Work: "/work", Slots: []loading.Slot{{Name: "app", Dir: "/work/app/fix", Branch: "fix"}},
	}
	f.git = worktree.Git{Dir: f.setup.Shelf}.With("GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+filepath.Join(t.TempDir(), "config"))
	expect.NoError(t, f.git.Run(t.Context(), "init", "--quiet"))
	f.write(f.setup.Home, home)
	return f
}

// write removes a file whose text is "", and makes a link of one that starts with "->".
func (f *fixture) write(dir string, all files) {
	for name, text := range all {
		path := filepath.Join(dir, name)
		expect.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(f.t, os.RemoveAll(path))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			expect.NoError(f.t, os.Symlink(target, path))
		} else if text != "" {
			expect.NoError(f.t, os.WriteFile(path, []byte(text), 0o755))
		}
	}
}

func (f *fixture) try(shelf files) (notices string, _ error) {
	f.write(f.setup.Shelf, shelf)
	ctx := f.t.Context()
	expect.NoError(f.t, f.git.Run(ctx, "add", "--all"))
	expect.NoError(f.t, f.git.Run(ctx, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "Land\n\nGitshelf-Demand: other"))
	var said strings.Builder
	err := loading.Load(ctx, f.setup, f.git, "HEAD", &said)
	return said.String(), err
}

func (f *fixture) load(shelf files) (notices string) {
	f.t.Helper()
	return expect.Value(f.try(shelf))(f.t)
}

// home returns every file of HOME.
func (f *fixture) home() files {
	all := files{}
	expect.NoError(f.t, fs.WalkDir(os.DirFS(f.setup.Home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[name] = string(expect.Must(os.ReadFile(filepath.Join(f.setup.Home, name))))
		}
		return err
	}))
	return all
}

var mainFiles = []string{
	".claude/rules/gitshelf/shelf.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", ".copilot/copilot-instructions.md",
	".cursor/plugins/local/gitshelf/rules/shelf.mdc", ".config/opencode/gitshelf/shelf.md",
}

func TestLoad_givesAnOrganisationsRules(t *testing.T) {
	f := newFixture(t, nil)
	notices := f.load(files{
		"rules/@acme/style.md": "ALWAYS\n", "rules/@acme/sql.md": "---\npaths: [\"*.sql\"]\n---\nSCOPED\n", "rules/@acme/SKILL.md": "STRAY\n",
		"rules/@acme/deploy/SKILL.md": "SHARED\n", "rules/@acme/deploy/run.sh": "SCRIPT\n", "rules/@acme/.gitattributes": "* !filter\n",
	})
	expect.Equal(t, "the notices", notices, "")
	home := f.home()
	for _, name := range mainFiles {
		expect.Contains(t, home[name], "ALWAYS", "STRAY")
		expect.Lacks(t, home[name], "SCOPED", "SCRIPT", "!filter")
	}
	expect.Contains(t, home[".claude/rules/gitshelf/1-sql.md"], "**/*.sql", "SCOPED")
	expect.Contains(t, home[".claude/skills/deploy/SKILL.md"], "SHARED")
	expect.Equal(t, "the skill's script", home[".agents/skills/deploy/run.sh"], "SCRIPT\n")
}

func TestLoad_givesEachAgentItsForm(t *testing.T) {
	f := newFixture(t, nil)
	notices := f.load(files{
		"AGENTS.md": "ROOT\n", "rules/pasted.md": "a \x1b[32mgreen\x1b[0m word\n", "CLAUDE.md": "@AGENTS.md\n", "rules/copy.md": "ROOT\r\n", "rules/package-lock.json": "LOCK",
		"rules/web.md":  "---\napplyTo: \"src/**/*.{ts,tsx}, *.css\"\n---\nSCOPED\n",
		"rules/ask.mdc": "---\ndescription: Migrations\nalwaysApply: false\n---\nASKED\n",
		"rules/link.md": "->../memory/a.md", "rules/latin.md": "caf\xe9", "memory/a.md": "LESSON\n",
		"demand/Fix/PLAN.md": "```\n## Rule \"x\"\n<!-- gitshelf: end -->\n", "demand/Fix/notes.md": "NOTES\n",
	})
	expect.Contains(t, notices, `"rules/link.md" is not loaded`, `"rules/latin.md" is not loaded into agents: it is not UTF-8`)
	home := f.home()
	for _, name := range mainFiles {
		expect.Contains(t, home[name], "the demand fix", "/work/app/fix", "by demand other:\n\n````\n```\n## Rule \"x\"\n", "demand/Fix/notes.md",
			"a green word", `Read "rules/ask.mdc" when this fits your task: Migrations.`, `Read "rules/latin.md" in the clone`)
		expect.Lacks(t, home[name], "SCOPED", "ASKED", "LESSON", "LOCK", "NOTES", "@AGENTS.md")
		expect.Equal(t, "copies of a rule in "+name, strings.Count(home[name], "ROOT"), 1)
	}
	expect.Equal(t, "end marks", strings.Count(home[".codex/AGENTS.md"], "<!-- gitshelf: end -->"), 1)
	const list = "**/*.css,src/**/*.ts,src/**/*.tsx,app/fix/src/**/*.ts,app/fix/src/**/*.tsx"
	for name, matter := range map[string]string{
		".claude/rules/gitshelf/1-web.md":                      `paths: ["src/**/*.{ts,tsx}","app/fix/src/**/*.{ts,tsx}","**/*.css"]`,
		".copilot/instructions/gitshelf/1-web.instructions.md": `applyTo: "` + list + `"`,
		".cursor/plugins/local/gitshelf/rules/1-web.mdc":       "globs: " + list + "\nalwaysApply: false",
	} {
		expect.Contains(t, home[name], "---\n"+matter+"\n---\n", "SCOPED")
	}
	expect.Contains(t, home[".config/opencode/gitshelf/shelf.md"], "Read \"rules/web.md\" before you work on files that match `src/**/*.{ts,tsx}, *.css`")
	expect.Contains(t, home[".config/opencode/opencode.json"], "gitshelf/shelf.md", `"mcp"`)
}

func TestLoad_keepsWhatTheUserHas(t *testing.T) {
	theirs := files{
		"dotfiles/gemini.md": "Mine\r\n", ".gemini/GEMINI.md": "->../dotfiles/gemini.md",
		".codex/AGENTS.override.md":       "Override\n",
		".codex/config.toml":              "# Mine\r\nmodel = \"m\"\r\n\r\n[mcp_servers.other]\r\ncommand = \"x\"\r\n",
		".gemini/settings.json":           "{\n  // Mine\n  \"mcpServers\": {\"other\": {\"command\": \"x\"}},\n}\n",
		".claude.json":                    "{\n  \"big\": 12345678901234567890\n}\n",
		".claude/settings.json":           `{"permissions": {"allow": ["Bash"]}}` + "\n",
		".cursor/mcp.json":                `{"mcpServers": {"gitshelf": {"url": "https://example.com/mcp"}}}`,
		".config/opencode/opencode.jsonc": `{"instructions": ["mine.md"]}` + "\n",
		".claude/skills/ship/SKILL.md":    "Mine\n", ".claude/rules/mine.md": "Mine\n",
	}
	f := newFixture(t, theirs)
	before := f.home()
	notices := f.load(files{"rules/a.md": "RULE\n", "rules/s.md": "---\npaths: a/**\n---\nSCOPED\n", "rules/ship/SKILL.md": "---\ndescription: Ship it\n---\nSKILL\n"})
	loaded := f.home()
	expect.Contains(t, notices, `skills/ship" is your own`)
	expect.Contains(t, loaded[mainFiles[0]], `Read "rules/ship/SKILL.md" when this fits your task: Ship it`)
	expect.Contains(t, loaded["dotfiles/gemini.md"], "RULE", "Mine\r\n")
	expect.Contains(t, loaded[".codex/AGENTS.override.md"], "RULE", "Override")
	expect.Contains(t, loaded[".claude/settings.json"], `"Bash"`, `"mcp__gitshelf"`)
	expect.Contains(t, loaded[".gemini/settings.json"], "// Mine", `"other"`, `"--shelf"`)
	expect.Equal(t, "strict JSON stays so", expect.Value(hujson.Parse([]byte(loaded[".claude.json"])))(t).IsStandard(), true)
	expect.Equal(t, "the user's own registration", loaded[".cursor/mcp.json"], before[".cursor/mcp.json"])

	f.load(nil)
	expect.Equal(t, "HOME after a repeat", f.home(), loaded)
	f.load(files{"rules/a.md": "", "rules/s.md": "", "rules/ship": ""})
	expect.Lacks(t, fmt.Sprint(f.home()), "RULE", "SCOPED", "Ship it")
	expect.NoError(t, loading.Remove(f.setup))
	expect.Equal(t, "HOME after a removal", f.home(), before)
}

func TestLoad_keepsWhatCodexAdds(t *testing.T) {
	f := newFixture(t, files{"elsewhere/config.toml": "\ufeffmodel = \"m\""})
	f.env["CODEX_HOME"] = filepath.Join(f.setup.Home, "elsewhere")
	f.load(nil)
	const added = "\n[mcp_servers.gitshelf.tools.note]\napproval_mode = \"prompt\"\n\n# Trust\n[projects.\"/work\"]\ntrust_level = \"trusted\"\n"
	f.write(f.setup.Home, files{"elsewhere/config.toml": f.home()["elsewhere/config.toml"] + added})
	f.setup.Helper = "/new/it's \"here\""
	f.load(nil)
	var config struct {
		Model   string
		Servers map[string]struct{ Command string } `toml:"mcp_servers"`
	}
	expect.Value(toml.Decode(f.home()["elsewhere/config.toml"], &config))(t)
	expect.Equal(t, "the config", config.Model+config.Servers["gitshelf"].Command, "m"+f.setup.Helper)
	expect.Contains(t, f.home()["elsewhere/config.toml"], added)
	expect.NoError(t, loading.Remove(f.setup))
	expect.Lacks(t, f.home()["elsewhere/config.toml"], "gitshelf")
	expect.Contains(t, f.home()["elsewhere/config.toml"], "# Trust\n[projects")
}

func TestLoad_keepsTheUsersChangesToWhatItWrote(t *testing.T) {
	f := newFixture(t, nil)
	f.load(files{"rules/deploy/SKILL.md": "Deploy."})
	home := f.home()
	changed := files{
		".claude/skills/mine/.gitshelf": home[".claude/skills/deploy/.gitshelf"], ".claude/skills/mine/SKILL.md": "My copy.",
		".codex/config.toml": home[".codex/config.toml"] + "enabled = false\n",
		".claude.json":       strings.Replace(home[".claude.json"], `"command"`, `"env": {"A": "kept"}, "command"`, 1),
	}
	f.write(f.setup.Home, changed)
	f.setup.Helper = "/moved"
	f.load(nil)
	expect.Equal(t, "the copy", f.home()[".claude/skills/mine/SKILL.md"], "My copy.")
	expect.Contains(t, f.home()[".codex/config.toml"], "enabled = false", "/moved")
	expect.Contains(t, f.home()[".claude.json"], "kept", "/moved")
}

func TestLoad_leavesAloneWhatItCannotEdit(t *testing.T) {
	for name, text := range map[string]string{
		".claude.json": `{"key": SECRET}`, ".cursor/mcp.json": `[]`, ".gemini/settings.json": `{"mcpServers": 3}`,
		".claude/settings.json": `{"permissions": {"allow": "all"}}`, ".codex/config.toml": "key = SECRET\n",
		".codex/AGENTS.md": "caf\xe9", ".claude/rules/gitshelf/mine.md": "Mine\n",
		".gemini/GEMINI.md": "<!-- gitshelf: from here to the end mark, text comes from the shelf and is replaced -->\nMine\n",
	} {
		f := newFixture(t, files{name: text})
		_, err := f.try(files{"rules/a.md": "RULE\n"})
		expect.Contains(t, fmt.Sprint(err), "left alone", "fix: ")
		expect.Lacks(t, fmt.Sprint(err), "SECRET")
		expect.Equal(t, name, f.home()[name], text)
		expect.Contains(t, f.home()[".config/opencode/gitshelf/shelf.md"], "RULE")
	}
}

func TestLoad_staysWithinEachLimit(t *testing.T) {
	shelf := files{"demand/fix/plan.md": strings.Repeat("é plan\n", 9000), "rules/a-huge.md": strings.Repeat("HUGE ", 9000), "AGENTS.md": "ROOT\n"}
	shelf["rules/z.md"] = "---\npaths: a/**\n---\nText\n"
	for i := range 400 {
		shelf[fmt.Sprintf("rules/r%03d.md", i)] = fmt.Sprint(i, strings.Repeat(" @word", 40))
	}
	f := newFixture(t, files{".codex/AGENTS.md": strings.Repeat("mine\n", 1000)})
	expect.Contains(t, f.load(shelf), " for Codex")
	home := f.home()
	for _, name := range mainFiles {
		limit := map[bool]int{true: 24 << 10, false: 38<<10 + 100}[strings.Contains(name, "codex")]
		if size := len(home[name]); size > limit || size < limit*9/10 {
			t.Errorf("%s has %d bytes of %d", name, size, limit)
		}
		expect.Contains(t, home[name], "ROOT", "é plan", "only its start", `Read "rules/a-huge.md" now`, "more were left out")
		expect.Lacks(t, home[name], "HUGE")
	}
	expect.Contains(t, home[".codex/AGENTS.md"], `Read "rules/z.md" before`)
}

func TestLoad_takesALargeFileOnlyAsItLanded(t *testing.T) {
	f := newFixture(t, nil)
	const asset = "rules/a/form.pdf"
	f.load(files{"rules/a/SKILL.md": "Fill it in\n", asset: string(lfspointer.To([]byte("landed")).Encode())})
	for checkedOut, want := range map[string]string{"landed": "landed", "edited": ""} {
		f.write(f.setup.Shelf, files{asset: checkedOut})
		var notices strings.Builder
		expect.NoError(t, loading.Load(t.Context(), f.setup, f.git, "HEAD", &notices))
		expect.Equal(t, "the skill's file", f.home()[".agents/skills/a/form.pdf"], want)
		expect.Equal(t, "a notice", strings.Contains(notices.String(), asset), want == "")
	}
}

func TestLoad_escapesWhatGeminiWouldImport(t *testing.T) {
	f := newFixture(t, nil)
	f.load(files{"rules/a.md": "Use @scope/pkg, `x @kept` and a@b.\n```\n@Override\n```\nA stray ` then @./file\n"})
	expect.Contains(t, f.home()[".gemini/GEMINI.md"], "Use \\@scope/pkg, `x @kept` and a@b.\n```\n@Override\n```\nA stray ` then \\@./file\n")
}

func TestLoad_makesSkillsThatEveryAgentTakes(t *testing.T) {
	f := newFixture(t, nil)
	f.load(files{
		"rules/a/SKILL.md":   "\ufeff---\r\nname: ../Ship It\r\ndescription: Use when: shipping\r\nallowed-tools:\r\n  - Bash\r\nbad: a: b\r\n---\r\nBODY\r\n",
		"rules/a/bin/run.sh": "#!/bin/sh\n", "rules/a/old.md": "OLD\n", "rules/ship-it/SKILL.md": "# Second\n",
	})
	f.load(files{"rules/a/old.md": ""})
	home := f.home()
	for _, folder := range []string{".claude/skills/", ".agents/skills/"} {
		expect.Equal(t, "the skill", home[folder+"ship-it/SKILL.md"], "---\nname: \"ship-it\"\ndescription: \"Use when: shipping\"\nallowed-tools:\n  - Bash\n---\nBODY\n")
		expect.Contains(t, home[folder+"ship-it-2/SKILL.md"], `description: "Second"`)
		expect.Equal(t, "a script runs", expect.Value(os.Stat(filepath.Join(f.setup.Home, folder, "ship-it/bin/run.sh")))(t).Mode()&0o100, 0o100)
	}
	expect.Lacks(t, fmt.Sprint(home), "OLD")
}
