package importer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/rule"
)

// This file knows where coding agents keep their instructions in a repository,
// and what each place says of when they apply.

// role is what a file of a code repository is to a shelf.
type role uint8

const (
	noRole role = iota
	roleRule
	roleSkill
	roleDoc
)

// place is where a file goes on the shelf.
type place struct {
	role role
	// path is below the repository's folder in rules/ or index/.
	path string
	// within is the source's folder that a rule is for, with a trailing slash, or "".
	within string
	// onRequest says that a rule with no globs is not loaded by its agent.
	onRequest bool
}

var (
	// Each pattern's first group is the folder that the instructions are for.
	agentFile   = regexp.MustCompile(`^((?:.*?/)??)(?:\.claude/|\.gemini/)?(?:AGENTS|CLAUDE|GEMINI)\.md$`)
	rulesFile   = regexp.MustCompile(`^(.*/)?(?:\.cursorrules|\.github/copilot-instructions\.md|\.(?:cursor|claude)/rules/.+\.mdc?)$`)
	copilotFile = regexp.MustCompile(`^(.*/)?\.github/instructions/.+\.instructions\.md$`)
	// A skill's group is its folder's name.
	skillFile = regexp.MustCompile(`(?:^|/)skills/(?:.*/)?([^/]+)/SKILL\.md$`)
	skillLink = regexp.MustCompile(`(?:^|/)\.[a-z]+/(?:skills(?:/[^/]+)?|rules)$`)

	foreignFolder = regexp.MustCompile(`(?:^|/)(?:node_modules|vendor|third[_-]party|testdata|(?:__)?fixtures(?:__)?)/`)
	docsFolder    = regexp.MustCompile(`(?i)(?:^|/)(?:docs?|documentation)/`)
	docFile       = regexp.MustCompile(`(?i)\.(?:md|markdown|mdx|rst|adoc|txt)$`)
	hidingDot     = regexp.MustCompile(`(^|/)\.+([^./])`)
)

// AllDocs among a request's Docs stands for every folder named docs, doc or documentation.
const AllDocs = "*"

// layout places the files of one source.
type layout struct {
	// skills has the folder on the shelf of each skill's folder in the source.
	skills map[string]string
	docs   []string
}

// newLayout keeps a skill's own name, unless another has taken it.
func newLayout(files []entry, docs []string) layout {
	l, taken := layout{skills: map[string]string{}, docs: docs}, map[string]bool{}
	for _, file := range files {
		if match := skillFile.FindStringSubmatch(file.path); match != nil {
			folder := "skills/" + match[1]
			if taken[strings.ToLower(folder)] {
				folder = "skills/" + strings.ReplaceAll(visible(path.Dir(file.path)), "/", "-")
			}
			l.skills[path.Dir(file.path)] = folder
			taken[strings.ToLower(folder)] = taken[strings.ToLower(folder)] || !foreignFolder.MatchString(file.path)
		}
	}
	return l
}

// visible drops the dots that would hide a path's folders from people and from some agents.
func visible(name string) string { return hidingDot.ReplaceAllString(name, "$1$2") }

// skillOf returns the source's folder of the innermost skill that a file is in, or "".
func (l layout) skillOf(name string) string {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if l.skills[folder] != "" {
			return folder
		}
	}
	return ""
}

func (l layout) placeOf(name string) place {
	if skill := l.skillOf(name); skill != "" {
		return place{role: roleSkill, path: l.skills[skill] + strings.TrimPrefix(name, skill)}
	}
	for _, pattern := range []*regexp.Regexp{rulesFile, copilotFile, agentFile} {
		if match := pattern.FindStringSubmatch(name); match != nil {
			found := place{role: roleRule, path: visible(name), within: match[1], onRequest: pattern == copilotFile}
			if path.Base(name) == ".cursorrules" {
				found.path += ".md"
			}
			return found
		}
	}
	if l.wantsDoc(name) {
		return place{role: roleDoc, path: name}
	}
	return place{}
}

func (l layout) wantsDoc(name string) bool {
	return slices.ContainsFunc(l.docs, func(folder string) bool {
		return folder == AllDocs && docsFolder.MatchString(name) && !foreignFolder.MatchString(name) || strings.HasPrefix(name, folder+"/")
	})
}

// globSyntax would be read as a pattern, or end one, in a folder's name.
var globSyntax = regexp.MustCompile("[*\\[\\]{},#\"'`\\\\!\\pC]")

// scoped returns a rule's text with the scope that its place in the source gave it.
func (p place) scoped(text string) string {
	parsed := rule.Parse(rule.Folder+p.path, []byte(text))
	folder := globSyntax.ReplaceAllString(p.within, "?")
	switch {
	case p.onRequest && parsed.Kind == rule.Always && !hasScope(text):
		return withScope(text, "alwaysApply: false\n")
	case folder == "" || parsed.Kind == rule.OnRequest:
		return text
	case parsed.Kind == rule.Always:
		return withScope(text, pathsField(folder+"**"))
	}
	globs := make([]string, len(parsed.Globs))
	for i, glob := range parsed.Globs {
		switch {
		case strings.HasPrefix(glob, folder):
			globs[i] = glob
		case strings.Contains(glob, "/"):
			globs[i] = folder + strings.TrimPrefix(glob, "/")
		default:
			globs[i] = folder + "**/" + glob
		}
	}
	return withScope(text, pathsField(globs...))
}

func pathsField(globs ...string) string {
	return "paths:\n  - \"" + strings.Join(globs, "\"\n  - \"") + "\"\n"
}

func isScope(field frontmatter.Field) bool {
	return slices.Contains([]string{"paths", "globs", "applyto", "alwaysapply"}, strings.ToLower(field.Key))
}

func hasScope(text string) bool {
	matter, _ := frontmatter.Split(text)
	return slices.ContainsFunc(frontmatter.Fields(matter), isScope)
}

// withScope replaces the scope in a text's front matter, and keeps the other fields.
func withScope(text, scope string) string {
	matter, body := frontmatter.Split(text)
	var kept strings.Builder
	for _, field := range slices.DeleteFunc(frontmatter.Fields(matter), isScope) {
		kept.WriteString(strings.TrimSuffix(field.Source(), "\n") + "\n")
	}
	return "---\n" + kept.String() + scope + "---\n" + body
}
