package agents

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestSandbox_followsTheShelf(t *testing.T) {
	testbed.Need(t, "bwrap")
	w := start(t)
	h := w.host()
	b := h.create("dev", "first")
	const show = `cat ~/.codex/AGENTS.md; ls ~/.agents/skills 2>&1 || true`
	expect.Contains(t, b.sh("a", show), "STYLE-RULE", "ship\n")

	w.commit(map[string]string{"rules/style.md": "", "rules/new.md": "NEW-RULE\n"})
	synced := b.sh("planner", `cd "$GITSHELF_SHELF"; echo UNLANDED-RULE > rules/mine.md; echo NEXT-STEP >> demand/first/plan.md
		gitshelf-sandbox sync -m Plan demand >/dev/null; `+show)
	expect.Contains(t, synced, "NEW-RULE", "NEXT-STEP", "by demand first")
	expect.Lacks(t, synced, "STYLE-RULE", "UNLANDED-RULE")
	expect.Equal(t, "the thread of a sync", w.lastPush().Actor.Agent, "planner")
	b.sh("thread: 2", `cd "$GITSHELF_SHELF"; git commit -q --allow-empty -m Nothing; git push -q`)
	expect.Equal(t, "the thread of a plain push", w.lastPush().Actor.Agent, "thread: 2")

	b.sh("a", "echo USERS-OWN > ~/.claude/CLAUDE.md")
	h.run("gitshelf", "workspace", "suspend", "first")
	w.commit(map[string]string{"rules/new.md": "NEWER-RULE\n", "rules/sql.mdc": "", "rules/skills/ship/SKILL.md": "", "rules/skills/ship/detail.md": ""})
	h.run("gitshelf", "workspace", "resume", "first")
	expect.Contains(t, b.sh("a", show), "NEWER-RULE")
	restored := b.sh("a", "grep -r '' ~/.claude")
	expect.Contains(t, restored, "USERS-OWN", "NEWER-RULE", "CSS-RULE")
	expect.Lacks(t, restored, "SQL-RULE", "SKILL-BODY")

	expect.Equal(t, "HOME with agents: false", h.create("bare", "second").sh("a", `gitshelf-sandbox sync >/dev/null; ls -A ~`), ".gitconfig\n")
}

// In a pod, the spec of the container that attaches has another folder than the agent's.
func TestAttach_namesTheShelfAsTheAgentSeesIt(t *testing.T) {
	w := start(t)
	m := terminal{w.Repo(w.token("first")), t}
	m.Write("../spec.json", asJSON(sandbox.Spec{
		Name: "pod", Helper: filepath.Join(testbed.Bin(t), "gitshelf-sandbox"), Scratch: t.TempDir(), Work: t.TempDir(), Home: m.Home,
		Shelf: &sandbox.Shelf{
			Project: project, Demand: "first", Server: w.URL, CloneURL: w.CloneURL(project), Dir: m.Dir, TokenFile: filepath.Join(m.Home, "token"),
		},
	}))
	m.Env = append(m.Env, sandbox.SpecVariable+"="+filepath.Join(m.Home, "spec.json"), "GITSHELF_SHELF="+sandbox.ProjectDir)
	m.run("gitshelf-sandbox", sandbox.AttachCommand)
	loaded := m.Read("../.codex/AGENTS.md") + m.Read("../.codex/config.toml")
	expect.Contains(t, loaded, "ROOT-RULE", `clone at "/project"`, `"--shelf", "/project"`)
	expect.Lacks(t, loaded, m.Dir)
}

func TestThread_ofATokenStands(t *testing.T) {
	w := start(t)
	m := terminal{w.Clone(project, w.Mint(project, gitshelf.TokenRequest{Demand: "first", Agent: "minted"}).Token), t}
	m.Env = append(m.Env, "GITSHELF_AGENT=claimed")
	m.run("gitshelf-sandbox", "remember", "A lesson")
	expect.Equal(t, "the thread", w.lastPush().Actor.Agent, "minted")
}

func TestSetup_onALaptop(t *testing.T) {
	w := start(t)
	w.Mint(project, gitshelf.TokenRequest{Demand: "first", Title: "TICKET-TITLE"})
	m := w.clone("first")
	const file = "../.gemini/GEMINI.md"
	m.Write(file, "Mine\n")
	m.run("gitshelf-sandbox", "sync")
	expect.Equal(t, "the file before setup", m.Read(file), "Mine\n")

	m.run("gitshelf-sandbox", "setup")
	expect.Contains(t, m.Read(file), "Mine\n", "ROOT-RULE", "PLAN-STEP", "TICKET-TITLE")
	expect.Lacks(t, m.Read("../.gemini/settings.json"), "trust")
	w.commit(map[string]string{"AGENTS.md": "NEW-RULE\n"})
	expect.Contains(t, m.Shell("cd ..", "gitshelf-sandbox sync", "gitshelf-sandbox search quokka"), "OLD-LESSON")
	expect.Contains(t, m.Read(file), "NEW-RULE")

	m.Write("../.cursor/mcp.json", `{"key": "SECRET" oops`)
	said, err := m.try("", "gitshelf-sandbox", "setup", "--approve")
	expect.Equal(t, "setup fails", err != nil, true)
	expect.Contains(t, said, "mcp.json\" is left alone", "line 1", "fix: ")
	expect.Lacks(t, said, "SECRET")
	expect.Contains(t, m.Read("../.gemini/settings.json"), "trust")
	expect.Contains(t, m.run("gitshelf-sandbox", "sync"), "not fully loaded")
	expect.NoError(t, os.Remove(filepath.Join(m.Home, ".cursor/mcp.json")))

	m.run("gitshelf-sandbox", "setup", "--remove")
	m.run("gitshelf-sandbox", "sync")
	expect.Equal(t, "the files left", m.Shell("cd ..", "find . -type f -not -path './work/*' | sort"), "./.gemini/GEMINI.md\n./.gitconfig\n./token\n")
	expect.Equal(t, "the file afterwards", m.Read(file), "Mine\n")
}
