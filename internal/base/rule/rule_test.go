package rule_test

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestFindSkills_takesAnOrganisationsFolderForRules(t *testing.T) {
	skills := rule.FindSkills([]string{"rules/@acme/SKILL.md", "rules/@acme/deploy/SKILL.md"})
	if skills.Of("rules/@acme/style.md") != "" || skills.Of("rules/@acme/deploy/run.sh") != "rules/@acme/deploy" {
		t.Errorf("the skills are %v", skills)
	}
}

func TestImports(t *testing.T) {
	for text, want := range map[string]string{
		"@a.md":                      "a.md|rules/a.md",
		"ada@example.com, and @ too": "",
		"See (@index/a.md#top).":     "index/a.md|index/a.md#top).|rules/index/a.md|rules/index/a.md#top).",
		"Read @../a.md.":             "a.md|a.md.",
		`@my\ notes.md`:              "my notes.md|rules/my notes.md",
		"@../../shelf/index/a.md":    "a.md|index/a.md|shelf/index/a.md",
		"@~/work/a.md":               "a.md|rules/~/work/a.md|work/a.md",
		"@/p/a.md":                   "a.md|p/a.md|rules/p/a.md",
	} {
		expect.Equal(t, "the imports of "+text, strings.Join(rule.Imports("rules/style.md", text), "|"), want)
	}
}

func TestParse_frontMatter(t *testing.T) {
	for matter, want := range map[string]struct {
		kind  rule.Kind
		globs string
	}{
		"title: Style":                                          {rule.Always, ""},
		"description: SQL\nglobs:*.ts":                          {rule.Scoped, "*.ts"},
		"  \"paths\":\n    - \"*.go\"":                          {rule.Scoped, "*.go"},
		"paths:\n  - \"src/**/*.{ts,tsx}\"\n  - lib/** # old":   {rule.Scoped, "src/**/*.{ts,tsx} lib/**"},
		"paths:\n- a/**\n# why\n- b/**":                         {rule.Scoped, "a/** b/**"},
		"paths: [\"*.go\", 'app/[id]/*']":                       {rule.Scoped, "*.go app/[id]/*"},
		"paths: [\n  \"*.go\",\n  \"*.mod\"\n]":                 {rule.Scoped, "*.go *.mod"},
		"paths: []":                                             {rule.Always, ""},
		"globs: *.ts,*.tsx, ./src/**\nalwaysApply: false":       {rule.Scoped, "*.ts *.tsx src/**"},
		"globs: [Mm]akefile":                                    {rule.Scoped, "[Mm]akefile"},
		"globs: *.ts\nalwaysApply: true":                        {rule.Always, ""},
		"globs: **/*\nalwaysApply: false":                       {rule.Always, ""},
		"description: Use: for SQL\nglobs:\nalwaysApply: false": {rule.OnRequest, ""},
		"applyTo: \"**/*.py,**/*.pyi\"":                         {rule.Scoped, "**/*.py **/*.pyi"},
		"applyTo: '**'":                                         {rule.Always, ""},
	} {
		clean := "---\n" + matter + "\n---\n\nUse tabs.\n"
		for _, saved := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
			got := rule.Parse("rules/a.md", []byte(saved))
			expect.Equal(t, "the kind of "+matter, got.Kind, want.kind)
			expect.Equal(t, "the globs of "+matter, strings.Join(got.Globs, " "), want.globs)
			expect.Equal(t, "the body of "+matter, got.Body, "Use tabs.")
		}
	}
}

func TestParse_path(t *testing.T) {
	for name, want := range map[string]rule.Kind{
		"AGENTS.md": rule.Always, "CLAUDE.md": rule.Always, "rules/go/style.md": rule.Always, "rules/SKILL.md": rule.Always,
		"rules/sql.mdc": rule.OnRequest, "rules/skills/pdf/SKILL.md": rule.Skill,
		"README.md": rule.None, "memory/AGENTS.md": rule.None, "memory/x/SKILL.md": rule.None,
		"rules/MANIFEST.md": rule.None, "rules/package-lock.json": rule.None,
	} {
		got := rule.Parse(name, []byte("---\nname: pdf\ndescription: >\n  Fill in\n  forms\n---\nText"))
		expect.Equal(t, name, got.Kind, want)
		if want != rule.None {
			expect.Equal(t, name+"'s name and description", got.Name+": "+got.Description, "pdf: Fill in forms")
		}
	}
	for _, text := range []string{"---\nIMPORTANT: never force-push\n\nOther text.", "---\ndescription: never force-push\nalwaysApply: true\n---\n"} {
		expect.Equal(t, "the body has all of "+text, strings.Contains(rule.Parse("rules/CONVENTIONS", []byte(text)).Body, "never force-push"), true)
	}
	expect.Equal(t, "an empty file", rule.Parse("rules/a.md", []byte("\n")).Kind, rule.None)
	expect.Equal(t, "a binary file", rule.Parse("rules/a.md", []byte("a\x00")).Kind, rule.None)
}

func TestSkills_Of(t *testing.T) {
	skills := rule.FindSkills([]string{"rules/pdf/SKILL.md", "rules/SKILL.md", "memory/x/SKILL.md"})
	for name, want := range map[string]string{
		"rules/pdf/SKILL.md": "rules/pdf", "rules/pdf/more/forms.md": "rules/pdf", "rules/pdf.md": "", "memory/x/a.md": "",
	} {
		expect.Equal(t, name, skills.Of(name), want)
	}
}

func TestInstructs(t *testing.T) {
	for name, want := range map[string]bool{
		"rules/a.json": true, "AGENTS.md": true, "memory/a/claude.md": true, "index/GEMINI.md": true, "index/x/\u017fKILL.md": true,
		"demand/a/.claude/settings.json": true, "memory/.cursor": true, "memory/.mcp.json": true, "index/.github/prompts/a.md": true,
		"index/.github": true, "index/.github/workflows/ci.yml": false,
		"README.md": false, "memory/rules/a.md": false, "memory/about-claude.md": false, "demand/a/plan.md": false,
	} {
		expect.Equal(t, name, rule.Instructs(name), want)
	}
}
