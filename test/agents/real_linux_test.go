package agents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Each command only points the agent at the stand-in, whose URL is %s, with a made-up key.
var commands = map[string]string{
	"claude": `ANTHROPIC_BASE_URL=%s ANTHROPIC_API_KEY=made-up CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude -p Start`,
	"codex": `MADE_UP=made-up codex exec --skip-git-repo-check -m stand-in -c model_provider=x ` +
		`-c 'model_providers.x={name="x",base_url="%s",env_key="MADE_UP",wire_api="responses"}' Start`,
	"gemini": `GOOGLE_GEMINI_BASE_URL=%s GEMINI_API_KEY=made-up GEMINI_CLI_TRUST_WORKSPACE=true gemini -m gemini-2.5-flash -p Start`,
}

// converse runs an agent in a folder under the work folder, and returns its requests.
func (b box) converse(agent, folder string, script ...step) []string {
	b.t.Helper()
	m := startModel(b.t, script...)
	said := b.sh(agent+"-thread", fmt.Sprintf(`cd %s; env -i HOME="$HOME" PATH="$PATH" GITSHELF_AGENT="$GITSHELF_AGENT" `+commands[agent], folder, m.url))
	if len(m.seen()) != len(script)+1 {
		b.t.Fatalf("%s made %d requests for %d calls, and said:\n%s", agent, len(m.seen()), len(script), said)
	}
	return m.seen()
}

func TestAgents_startOutKnowingTheShelf(t *testing.T) {
	needPackages(t)
	testbed.Need(t, "bwrap")
	w := start(t)
	h := w.host()
	first := h.create("dev", "first")
	// The user's own files come first in an image, and after the loading here. setup does what a sync would.
	first.sh("person", `cd
		for file in .claude/CLAUDE.md .codex/AGENTS.md .gemini/GEMINI.md; do echo USERS-OWN >> $file; done
		printf '{\n  // Signing in\n  "security": {"auth": {"selectedType": "gemini-api-key"}}\n}\n' > .gemini/settings.json
		gitshelf-sandbox setup`)
	const slot = "app/gitshelf/first"

	for agent := range commands {
		t.Run(agent, func(t *testing.T) {
			b := first
			b.t = t
			lesson := "The wombat queue needs LESSON-OF-" + agent
			talk := b.converse(agent, slot, step{"search", object{"query": "quokka"}}, step{"remember", object{"text": lesson}})
			for _, request := range []string{talk[0], b.converse(agent, ".")[0]} {
				expect.Contains(t, request, "the demand first", slot, "gitshelf-sandbox sync", "gitshelf workspace push first",
					"ROOT-RULE", "STYLE-RULE", "@deprecated at once", "PLAN-STEP", "SKILL-SUMMARY", "USERS-OWN")
				expect.Lacks(t, request, "SQL-RULE", "CSS-RULE", "SKILL-BODY", "SKILL-DETAIL", "OLD-LESSON")
			}
			if agent != "claude" {
				expect.Contains(t, talk[0], "Read \"rules/sql.mdc\" before you work on files that match `db/*.sql`")
			}
			expect.Contains(t, talk[1], "OLD-LESSON")
			expect.Contains(t, talk[2], "Saved")
			landed := w.lastPush()
			expect.Equal(t, "who wrote the lesson", landed.Actor.Demand+" "+landed.Actor.Agent+" "+landed.Actor.Person.Name, "first "+agent+"-thread Ada")
			expect.Equal(t, "the lesson", landed.Paths[0].Path, "memory/"+strings.ReplaceAll(strings.ToLower(lesson), " ", "-")+".md")
		})
	}

	t.Run("claude loads a scoped rule for its files", func(t *testing.T) {
		b := first
		b.t = t
		read := step{"Read", object{"file_path": strings.TrimSpace(b.sh("person", "realpath "+slot+"/db/schema.sql"))}}
		for _, folder := range []string{slot, "."} {
			after := b.converse("claude", folder, read)[1]
			expect.Contains(t, after, "SQL-RULE")
			expect.Lacks(t, after, "CSS-RULE")
		}
	})

	expect.Equal(t, "files in the slot", first.sh("person", "git -C "+slot+" status --porcelain --ignored"), "")
	brief := h.create("dev", "second").sh("person", "gitshelf-sandbox brief --query wombat")
	expect.Contains(t, brief, "LESSON-OF-claude", "LESSON-OF-codex", "LESSON-OF-gemini")
}
