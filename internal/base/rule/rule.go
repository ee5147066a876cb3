// Package rule says which of a shelf's files are instructions, and when each
// applies. It reads the front matter of Claude Code, Cursor and Copilot alike.
package rule

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// Folder holds all rules but the root's AGENTS.md and CLAUDE.md.
const Folder = "rules/"

// SkillFile makes a skill of the folder that it is in.
const SkillFile = "SKILL.md"

// Kind says when an agent reads a file.
type Kind uint8

const (
	// None is no rule: a file elsewhere, a manifest, a lock file, or one with no text.
	None Kind = iota
	// Always applies to all work.
	Always
	// Scoped applies to the files that its globs match.
	Scoped
	// OnRequest is read when its description fits the task. It has Cursor's
	// "alwaysApply: false" and no globs.
	OnRequest
	// Skill is a SKILL.md. Skills.Of finds the other files of its folder.
	Skill
)

// Rule is what Parse found in one file.
type Rule struct {
	Kind Kind
	// Globs are set for Scoped only. They are relative to a code repository's root.
	Globs []string
	// Name and Description are the front matter's, on one line. Either may be "".
	Name, Description string
	// Body is the text without its front matter, with LF line endings.
	Body string
}

// Candidate reports whether a path may be a rule, so that no other file need be read.
func Candidate(name string) bool {
	if name == "AGENTS.md" || name == "CLAUDE.md" {
		return true
	}
	if !strings.HasPrefix(name, Folder) || strings.EqualFold(path.Base(name), "MANIFEST.md") {
		return false
	}
	return slices.Contains(endings, strings.ToLower(path.Ext(name))) && !notProse.MatchString(path.Base(name))
}

var endings = []string{".md", ".markdown", ".mdown", ".mkd", ".mdx", ".mdc", ".txt", ".rst", ".adoc", ".cursorrules", ""}

// notProse are the usual files without an ending that say nothing to an agent.
var notProse = regexp.MustCompile(`^(LICEN[CS]E|COPYING|NOTICE|CODEOWNERS|OWNERS|VERSION|\w+file)$`)

// Parse reads the file at a path of a shelf. It sees that file alone, so ask
// Skills.Of first: a document beside a SKILL.md is part of that skill and no rule.
func Parse(name string, content []byte) Rule {
	text, ok := textfile.Decode(content)
	if !ok || !Candidate(name) {
		return Rule{}
	}
	text = textfile.WithLF(text)
	matter, body := frontmatter.Split(fenced.ReplaceAllStringFunc(text, spaced))
	found := readMatter(matter)
	switch {
	case matter != "" && !found.isKnown && !closingFence.MatchString(text):
		body = text // It only starts with a horizontal rule.
	case strings.TrimSpace(body) == "" && !isSkillFile(name):
		body = found.description
	}
	rule := Rule{Name: found.name, Description: found.description, Body: strings.TrimSpace(body)}
	// Cursor takes a missing alwaysApply for false.
	described := found.always == nil && found.description != "" && strings.EqualFold(path.Ext(name), ".mdc")
	switch {
	case isSkillFile(name):
		rule.Kind = Skill
	case rule.Body == "":
		return Rule{}
	case found.always != nil && *found.always, slices.ContainsFunc(found.globs, matchesAll):
		rule.Kind = Always
	case len(found.globs) > 0:
		rule.Kind, rule.Globs = Scoped, found.globs
	case found.always != nil, described:
		rule.Kind = OnRequest
	default:
		rule.Kind = Always
	}
	return rule
}

func matchesAll(glob string) bool { return glob == "*" || glob == "**" || glob == "**/*" }

func isSkillFile(name string) bool {
	folder, base := path.Split(name)
	return base == SkillFile && strings.HasPrefix(folder, Folder) && folder != Folder && !isOrgFolder(folder)
}

// Skills is the set of a shelf's skill folders, without trailing slashes.
type Skills map[string]bool

// FindSkills returns the skills among the paths of a shelf's files.
func FindSkills(names []string) Skills {
	skills := Skills{}
	for _, name := range names {
		if isSkillFile(name) {
			skills[path.Dir(name)] = true
		}
	}
	return skills
}

// Of returns the folder of the innermost skill that a file is part of, or "".
func (s Skills) Of(name string) string {
	for folder := path.Dir(name); strings.HasPrefix(folder, Folder); folder = path.Dir(folder) {
		if s[folder] {
			return folder
		}
	}
	return ""
}
