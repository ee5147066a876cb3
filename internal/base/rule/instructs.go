package rule

import (
	"slices"
	"strings"
)

// What coding agents load by its name, from any folder that they work in. All is in lower case,
// since macOS and Windows find a file by any case.
var (
	agentFiles = []string{
		"agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "skill.md", "copilot-instructions.md",
		".mcp.json", ".claude.json", "opencode.json", "opencode.jsonc", ".cursorrules", ".windsurfrules",
	}
	agentFolders = []string{
		".agents", ".claude", ".claude-plugin", ".clinerules", ".codex", ".copilot", ".cursor", ".gemini", ".opencode", ".windsurf",
	}
	// sharedFolders also hold what is not for agents, so only these names in them count.
	sharedFolders = map[string][]string{
		".github": {"agents", "chatmodes", "copilot", "hooks", "instructions", "prompts", "skills", "mcp.json"},
		".vscode": {"mcp.json", "settings.json"},
	}
)

// Fold makes names equal that macOS and Windows take for one. It goes through upper case, which
// takes the long s for an s, as they do.
func Fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// Instructs reports whether an agent may take the file at a path of a shelf for instructions or
// settings. That is more than Candidate, as an agent that works in a clone finds files by itself.
func Instructs(name string) bool {
	segments := strings.Split(Fold(name), "/")
	last := len(segments) - 1
	if segments[0]+"/" == Folder || slices.Contains(agentFiles, segments[last]) {
		return true
	}
	for i, segment := range segments {
		// A link under a shared folder's name could bring any of its contents.
		if within, shared := sharedFolders[segment]; shared && (i == last || slices.Contains(within, segments[i+1])) {
			return true
		}
		if slices.Contains(agentFolders, segment) {
			return true
		}
	}
	return false
}
