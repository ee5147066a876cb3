package agents

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (w world) token(demand string) string {
	return w.Mint(project, gitshelf.TokenRequest{Demand: demand}).Token
}

// clone is one outside any sandbox.
func (w world) clone(demand string) terminal { return terminal{w.Clone(project, w.token(demand)), w.t} }

func TestTypeScriptClient_overBothTransports(t *testing.T) {
	needPackages(t)
	w := start(t)
	m := w.clone("first")
	for kind, target := range map[string]string{
		"http": w.URL + wire.Prefix + "/projects/" + project + "/mcp", "stdio": filepath.Join(testbed.Bin(t), "gitshelf-sandbox"),
	} {
		said, err := m.try(w.token("first"), "node", expect.Must(filepath.Abs("testdata/client.mjs")), modules, kind, target)
		if err != nil {
			t.Fatalf("%s: %v\n%s", kind, err, said)
		}
		for _, line := range []string{
			"tools: brief note read remember revise search write$", "remember ok: .*memory/over-KIND.md", "search ok: .*over-KIND.md.*by demand first",
			"read ok: .*The numbat likes KIND", "write ok: .*demand/first/KIND.md", "brief ok: .*PLAN-STEP", "note ok: ", "read refused: .*fix: ",
		} {
			if line = strings.ReplaceAll(line, "KIND", kind); !regexp.MustCompile("(?m)^" + line).MatchString(said) {
				t.Errorf("no line matches %q in:\n%s", line, said)
			}
		}
		expect.Lacks(t, said, "transport error")
		expect.Equal(t, "what landed", w.lastPush().Paths[0].Path, "demand/first/"+kind+".md")
	}
}

// The Go SDK's client speaks the newest protocol, which the TypeScript one does not yet.
func TestMCP_outlivesItsToken(t *testing.T) {
	w := start(t)
	m := w.clone("first")
	transport := &sdk.CommandTransport{Command: m.Command("gitshelf-sandbox", "mcp")}
	session := expect.Value(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))(t)
	expect.Equal(t, "the protocol is the newest", session.InitializeResult().ProtocolVersion >= "2026-07-28", true)
	search := &sdk.CallToolParams{Name: "search", Arguments: object{"query": "quokka"}}

	m.SetToken("expired")
	_, err := session.CallTool(t.Context(), search)
	if err == nil {
		t.Fatal("a bad token searched")
	}
	expect.Contains(t, err.Error(), "fix: ")
	m.SetToken(w.token("first"))
	expect.Contains(t, expect.Value(session.CallTool(t.Context(), search))(t).Content[0].(*sdk.TextContent).Text, "OLD-LESSON")
	expect.NoError(t, session.Close())
}

func TestMCP_answersBadLines(t *testing.T) {
	said, err := start(t).clone("first").try("\ufeff{oops\r\n\n[]\n"+`{"jsonrpc":"2.0","id":"a","method":"absent"}`+"\n"+
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"+`{"jsonrpc":"2.0","id":7,"method":"ping"}`, "gitshelf-sandbox", "mcp")
	expect.NoError(t, err)
	expect.Contains(t, said, `"id":null,"error":{"code":-32700`, `"id":null,"error":{"code":-32600`, `"id":"a","error":{"code":-32601`, `"id":7,"result":{}`)
	expect.Equal(t, "the lines", strings.Count(said, "\n"), 4)
}

func TestCommands_searchAndRemember(t *testing.T) {
	w := start(t)
	m := w.clone("first")
	expect.Contains(t, m.run("gitshelf-sandbox", "remember", "- a numbat likes lists", "--title", "Lists"), "memory/lists.md")
	said, err := m.try("\xff\xfeH\x00i\x00\r\x00\n\x00", "gitshelf-sandbox", "remember", "-")
	expect.NoError(t, err)
	expect.Contains(t, said, "memory/hi.md")
	expect.Contains(t, m.run("gitshelf-sandbox", "search", "numbat", "lists", "--path=memory"), "memory/lists.md", "by demand first")
	expect.Contains(t, m.run("gitshelf-sandbox", "search", "--path", "rules", "numbat"), "No hits")
	for want, args := range map[string][]string{
		"nothing to search for": {"search"}, "not defined": {"search", "--nope", "x"}, "is empty": {"remember", " "}, "negative": {"search", "x", "--limit=-1"},
	} {
		said, err := m.try("", "gitshelf-sandbox", args...)
		expect.Equal(t, want+" fails", err != nil, true)
		expect.Contains(t, said, want, "fix: ")
	}
}
