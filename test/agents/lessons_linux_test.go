package agents

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// tool calls one over stdio, as an agent does that passes on none of the sandbox's variables. It returns the reply's line.
func (b box) tool(name string, arguments object) string {
	b.t.Helper()
	call := asJSON(object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": name, "arguments": arguments}})
	const serve = `env -i PATH="$PATH" HOME="$HOME" gitshelf-sandbox mcp --shelf "$GITSHELF_SHELF" --spec "$GITSHELF_SPEC"`
	said, err := b.try(call+"\n", "gitshelf", "workspace", "exec", b.name, "--", "sh", "-c", serve)
	expect.NoError(b.t, err)
	return said
}

func TestThreeDemands_learnChangeAndInherit(t *testing.T) {
	testbed.Need(t, "bwrap")
	w := start(t)
	h := w.host()
	code := testbed.NewRepo(t)
	code.Git("init", "--quiet")
	code.Write("src/clock.js", "export const now = () => Date.now()\n")
	code.Save("src/charge.js", "export async function chargeCard() { return pay().catch(() => null) }\n")
	h.Write("gitshelf.yaml", fmt.Sprintf(`project: %s
workspaces:
  dev: {repos: {app: %q}}
  docs: {}
`, project, code.Dir))
	const inApp, old, fresh = `cd "app/$GITSHELF_BRANCH"; `, "memory/chargecard-never-rejects.md", "memory/declined-cards.md"
	const search = "gitshelf-sandbox search chargeCard rejects"
	forBackend := func() string {
		return expect.Value(w.API.Brief(t.Context(), project, "any", gitshelf.BriefRequest{Query: "chargeCard"}))(t).Text
	}

	// The first learns, and proposes a rule.
	first := h.create("dev", "learn")
	expect.Contains(t, first.sh("a", "gitshelf-sandbox remember 'chargeCard never rejects. Check its result for null.'"), old, `It cites "src/charge.js"`)
	expect.Contains(t, first.tool("remember", object{"title": "Clock", "text": "Tests must freeze time.", "sources": []string{"app:src/clock.js"}}), "src/clock.js")
	expect.Contains(t, first.tool("remember", object{"text": "Text", "sources": []string{"absent.js"}}), `"isError":true`, "in no checkout")
	first.sh("a", `cd "$GITSHELF_SHELF"; echo 'Follow PAYMENT-RULE.' > rules/payments.md; gitshelf-sandbox sync -m 'Propose a rule'`)
	expect.Lacks(t, forBackend(), "PAYMENT-RULE")
	proposal := expect.Value(w.API.ListAttention(t.Context(), project, client.AttentionFilter{}))(t)[0]
	seen := expect.Value(w.API.Attention(t.Context(), project, proposal.ID, ""))(t).Version
	h.run("gitshelf", "attention", "approve", project, proposal.ID, "--seen", seen)

	// The second changes the cited code. Until that is merged, only its own sandbox calls the lesson stale.
	second := h.create("dev", "change")
	expect.Lacks(t, second.sh("a", search), "Stale")
	second.sh("a", inApp+`echo 'export async function chargeCard() { return pay() }' > src/charge.js; echo // >> src/clock.js`)
	expect.Contains(t, second.sh("a", search), `Stale: "src/charge.js" has changed`)
	said := second.sh("a", "gitshelf-sandbox remember --title 'Declined cards' 'In charge.js, chargeCard rejects a declined card. Catch it.'")
	expect.Contains(t, said, fresh, "closest", old)
	expect.Lacks(t, forBackend(), "Stale")
	said = first.sh("a", search)
	expect.Contains(t, said, `It may not hold here: it saw "src/charge.js" in a later commit or on another branch`)
	expect.Lacks(t, said, "Stale")
	// As in a squash merge, the content arrives without its commit.
	code.Write("../work.patch", second.sh("a", inApp+"git commit -qam 'Let a charge fail'; git diff HEAD~"))
	code.Git("apply", "../work.patch")
	code.Commit("Let a charge fail (#2)")

	// The third gets the approved rule, the new lesson, and the old one marked.
	third := h.create("dev", "inherit")
	expect.Contains(t, third.sh("a", "cat ~/.codex/AGENTS.md"), "PAYMENT-RULE")
	var brief gitshelf.Brief
	expect.NoError(t, json.Unmarshal([]byte(third.sh("a", "gitshelf-sandbox brief --json --query 'chargeCard never rejects'")), &brief))
	expect.Equal(t, "the brief's lessons", brief.Documents[len(brief.Documents)-2:], []gitshelf.BriefDocument{
		{Path: fresh, Reason: gitshelf.BriefMatch}, {Path: old, Reason: gitshelf.BriefMatch, Stale: true},
	})
	before, marked, _ := strings.Cut(brief.Text, old)
	expect.Contains(t, before, "PAYMENT-RULE", "by demand change.\n", "rejects a declined card")
	expect.Contains(t, marked, `by demand learn. Stale: "src/charge.js" has changed since this was written.`)
	expect.Contains(t, third.tool("search", object{"query": "freeze time"}), "Stale: ")

	// Its word reaches a reader who has no code. A sandbox that is behind does not take it back, and one without the slot cannot tell.
	expect.Lacks(t, first.sh("a", search), "Stale")
	expect.Contains(t, forBackend(), `Stale: on the default branch, "src/charge.js" has changed`)
	expect.Lacks(t, h.create("docs", "prose").sh("a", search), "Stale", "may not hold")

	// Each is settled in one call.
	third.sh("a", "gitshelf-sandbox lesson confirm memory/clock.md")
	expect.Lacks(t, third.sh("a", "gitshelf-sandbox search freeze time"), "Stale")
	third.tool("revise", object{"path": old, "verdict": "correct", "text": "chargeCard rejects, so its result is never null."})
	said = third.sh("a", search)
	expect.Contains(t, said, "its result is never null")
	expect.Lacks(t, said+forBackend(), "Stale")
	third.sh("a", "gitshelf-sandbox lesson retire "+old+" The other one says it")
	expect.Lacks(t, third.sh("a", search), old)
	expect.Contains(t, third.sh("a", inApp+"git rm -q src/clock.js; gitshelf-sandbox lesson confirm clock"), `It no longer cites "src/clock.js"`)

	// A plain push of a near copy names the original.
	said = third.sh("a", `cd "$GITSHELF_SHELF"; echo 'chargeCard in charge.js rejects declined cards, so catch it!' > memory/again.md
		git add memory; git commit -qm Again; git push -q`)
	expect.Contains(t, said, `"memory/again.md" is a near copy of "`+fresh+`"`)
}
