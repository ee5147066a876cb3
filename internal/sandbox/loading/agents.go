package loading

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/credential"
)

const (
	// usualLimit is under the 40,000 characters at which Claude Code warns of a file.
	// The agents that state no limit get the same, since every request pays for it.
	usualLimit = 38 << 10
	// codexLimit leaves 8 of Codex's 32 KiB to the code's own AGENTS.md.
	codexLimit = 24 << 10

	// serverName names the MCP server, and the folders that are ours.
	serverName = "gitshelf"
	// ShelfFlag names the clone to gitshelf-sandbox mcp. It also marks a registration as ours.
	ShelfFlag = "shelf"
	// SpecFlag names the sandbox's spec to it.
	SpecFlag = "spec"
)

// FolderVariables are those that move an agent's folder, so a load must see them as the agent does.
var FolderVariables = []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"}

// agent says where one coding agent looks.
type agent struct {
	name string
	// limit is the most bytes of instructions, with the user's own in the same file.
	limit int
	// shared are files that the user writes too. The instructions go, as a block, in the
	// first that has text of the user's, or else in the last.
	shared []string
	// own is a folder that is wholly ours. The next two fields name files within it.
	own string
	// mainFiles holds the instructions of an agent with no shared file.
	mainFiles func(text string) map[string]string
	// scopedFile is nil for an agent that cannot load a rule by its globs.
	scopedFile func(stem string, globs []string) (name, frontMatter string)
	// escape, unless nil, keeps the agent from taking text for a directive.
	escape func(string) string
	skills string
	// namesSkillsOnly says that the model is shown no skill's description, as under
	// Codex's default of omit_skill_descriptions. Each then gets a line.
	namesSkillsOnly bool
	settings        []setting
}

// agents is the table. docs/agents.md repeats it.
func (s Setup) agents() []agent {
	folder := func(variable string, underHome ...string) string {
		return cmp.Or(s.Getenv(variable), filepath.Join(s.Home, filepath.Join(underHome...)))
	}
	in := filepath.Join
	claude, codex, copilot := folder("CLAUDE_CONFIG_DIR", ".claude"), folder("CODEX_HOME", ".codex"), folder("COPILOT_HOME", ".copilot")
	geminiHome, cursor, openCode := folder("GEMINI_CLI_HOME"), in(s.Home, ".cursor"), in(folder("XDG_CONFIG_HOME", ".config"), "opencode")
	skills := in(s.Home, ".agents", "skills")
	args := []string{"mcp", "--" + ShelfFlag, s.Shelf}
	if s.SpecFile != "" {
		args = append(args, "--"+SpecFlag, s.SpecFile)
	}
	openCodeConfig := in(openCode, "opencode.jsonc")
	if _, err := os.Stat(openCodeConfig); err != nil {
		openCodeConfig = in(openCode, "opencode.json")
	}

	return []agent{{
		name: "Claude Code", limit: usualLimit, own: in(claude, "rules", serverName), skills: in(claude, "skills"),
		mainFiles:  func(text string) map[string]string { return map[string]string{"shelf.md": text} },
		scopedFile: func(stem string, globs []string) (string, string) { return stem + ".md", "paths: " + asJSON(globs) },
		settings: []setting{
			jsonServer{in(folder("CLAUDE_CONFIG_DIR"), ".claude.json"), "mcpServers", server{Type: "stdio", Command: s.Helper, Args: args}},
			jsonItem{in(claude, "settings.json"), []string{"permissions", "allow"}, "mcp__" + serverName, s.Approve},
		},
	}, {
		name: "Codex", limit: codexLimit, shared: []string{in(codex, "AGENTS.override.md"), in(codex, "AGENTS.md")}, skills: skills,
		namesSkillsOnly: true,
		settings: []setting{tomlServer{in(codex, "config.toml"), codexServer{
			Command: s.Helper, Args: args, EnvVars: []string{credential.AgentVariable}, Approval: map[bool]string{true: "approve"}[s.Approve],
		}}},
	}, {
		name: "Gemini CLI", limit: usualLimit, shared: []string{in(geminiHome, ".gemini", "GEMINI.md")}, skills: in(geminiHome, ".agents", "skills"),
		escape:   escapeImports,
		settings: []setting{jsonServer{in(geminiHome, ".gemini", "settings.json"), "mcpServers", server{Command: s.Helper, Args: args, Trust: s.Approve}}},
	}, {
		name: "Copilot CLI", limit: usualLimit, shared: []string{in(copilot, "copilot-instructions.md")}, skills: skills,
		own: in(copilot, "instructions", serverName),
		scopedFile: func(stem string, globs []string) (string, string) {
			return stem + ".instructions.md", "applyTo: " + asJSON(commaList(globs))
		},
		settings: []setting{
			jsonServer{in(copilot, "mcp-config.json"), "mcpServers", server{Type: "local", Command: s.Helper, Args: args, Tools: []string{"*"}}},
		},
	}, {
		// Cursor has no file of rules for a user, but it loads a local plugin's.
		name: "Cursor", limit: usualLimit, own: in(cursor, "plugins", "local", serverName), skills: skills,
		mainFiles: func(text string) map[string]string {
			return map[string]string{
				".cursor-plugin/plugin.json": `{"name": "` + serverName + `"}` + "\n",
				"rules/shelf.mdc":            "---\ndescription: The project's shelf\nalwaysApply: true\n---\n" + text,
			}
		},
		scopedFile: func(stem string, globs []string) (string, string) {
			return "rules/" + stem + ".mdc", "globs: " + commaList(globs) + "\nalwaysApply: false"
		},
		settings: []setting{jsonServer{in(cursor, "mcp.json"), "mcpServers", server{Type: "stdio", Command: s.Helper, Args: args}}},
	}, {
		// An AGENTS.md here would stop OpenCode from reading the user's CLAUDE.md.
		name: "OpenCode", limit: usualLimit, own: in(openCode, serverName), skills: skills,
		mainFiles: func(text string) map[string]string { return map[string]string{"shelf.md": text} },
		settings: []setting{
			jsonServer{openCodeConfig, "mcp", openCodeServer{Type: "local", Command: append([]string{s.Helper}, args...)}},
			jsonItem{openCodeConfig, []string{"instructions"}, in(openCode, serverName, "shelf.md"), true},
		},
	}}
}

// joinLinked lets only the first agent write a file that several read through links. That
// is the one with the lowest limit, and it escapes for the others too.
func joinLinked(all []agent) []agent {
	writers := map[string]int{}
	for i, a := range all {
		chosen, _ := chooseShared(a.shared)
		target, err := filepath.EvalSymlinks(chosen)
		switch first, isTaken := writers[target]; {
		case err != nil || chosen == "":
		case !isTaken:
			writers[target] = i
		default:
			all[i].shared = nil
			if a.escape != nil {
				all[first].escape = a.escape
			}
		}
	}
	return all
}

// server registers an MCP server with most agents.
type server struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Tools   []string `json:"tools,omitempty"`
	Trust   bool     `json:"trust,omitempty"`
}

type openCodeServer struct {
	Type    string   `json:"type"`
	Command []string `json:"command"`
}

type codexServer struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
	// EnvVars are passed on. Codex gives a server few others.
	EnvVars  []string `toml:"env_vars"`
	Approval string   `toml:"default_tools_approval_mode,omitempty"`
}

// asJSON is YAML too.
func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // plain data cannot fail
	return strings.TrimSpace(text.String())
}

// widen makes globs, which are written from a repository's root, also match for an
// agent that was started in the work folder.
func (s Setup) widen(globs []string) (wide []string) {
	for _, glob := range globs {
		var not string
		if rest, isNegated := strings.CutPrefix(glob, "!"); isNegated {
			not, glob = "!", rest
		}
		if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
			glob = "**/" + glob
		}
		if strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		glob = strings.TrimPrefix(glob, "/")
		wide = append(wide, not+glob)
		for _, slot := range s.Slots {
			if from, err := filepath.Rel(s.Work, slot.Dir); err == nil && !strings.HasPrefix(glob, "**/") {
				wide = append(wide, not+from+"/"+glob)
			}
		}
	}
	return wide
}

var alternatives = regexp.MustCompile(`\{([^{}]*)\}`)

// commaList spells out "*.{ts,tsx}", whose comma would otherwise end the glob.
func commaList(globs []string) string {
	const most = 256
	var done []string
	for todo := globs; len(todo) > 0; todo = todo[1:] {
		glob := todo[0]
		at := alternatives.FindStringSubmatchIndex(glob)
		if at == nil || len(done)+len(todo) > most {
			done = append(done, glob)
			continue
		}
		for choice := range strings.SplitSeq(glob[at[2]:at[3]], ",") {
			todo = append(todo[:len(todo):len(todo)], glob[:at[0]]+choice+glob[at[1]:])
		}
	}
	return strings.Join(done, ",")
}

var geminiImport = regexp.MustCompile(`(\s)@([./A-Za-z])`)

// escapeImports stops Gemini CLI from replacing a word such as @deprecated with a file, or
// with an error. Like Gemini CLI, it takes all between two like runs of backticks for code.
func escapeImports(text string) string {
	var escaped strings.Builder
	for text != "" {
		start := strings.IndexByte(text, '`')
		if start < 0 {
			start = len(text)
		}
		escaped.WriteString(geminiImport.ReplaceAllString(text[:start], `$1\@$2`))
		text = text[start:]
		end := min(1, len(text))
		for run := len(text) - len(strings.TrimLeft(text, "`")); run > 0; run-- {
			if closer := strings.Index(text[run:], text[:run]); closer >= 0 {
				end = run + closer + run
				break
			}
		}
		escaped.WriteString(text[:end])
		text = text[end:]
	}
	return escaped.String()
}
