package document

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxYAML keeps the parser cheap. Longer front matter is read line by line.
const maxYAML = 8 << 10

var fieldLine = regexp.MustCompile(`^([\w-]+)(?::| *=)(?:\s+(.*))?\s*$`)

// fields are the front matter's keys that a row uses.
type fields struct{ title, summary, description string }

func (f *fields) set(key, value string) {
	switch strings.ToLower(key) {
	case "title":
		f.title = oneLine(value, maxTitle)
	case "summary":
		f.summary = oneLine(value, maxSummary)
	case "description":
		f.description = oneLine(value, maxSummary)
	}
}

func (f fields) describe() Description {
	return Description{Title: f.title, Summary: cmp.Or(f.summary, f.description)}
}

// splitFrontMatter returns what the front matter says and the Markdown after it.
func splitFrontMatter(text string) (Description, string) {
	first, rest, _ := strings.Cut(strings.TrimLeft(text, " \t\n"), "\n")
	fence := strings.TrimSpace(first)
	if fence != "---" && fence != "+++" {
		return Description{}, text
	}
	lines := strings.Split(rest, "\n")
	closer := slices.IndexFunc(lines, func(line string) bool {
		line = strings.TrimRight(line, " \t")
		return line == fence || line == "..."
	})
	if closer >= 0 {
		if f, ok := parseYAML(strings.Join(lines[:closer], "\n")); ok {
			return f.describe(), strings.Join(lines[closer+1:], "\n")
		}
	}
	end := brokenEnd(lines, closer)
	return salvage(lines[:end]).describe(), strings.Join(lines[end:], "\n")
}

// parseYAML decodes to nodes, which expands no alias.
func parseYAML(block string) (fields, bool) {
	var doc yaml.Node
	if len(block) > maxYAML || yaml.Unmarshal([]byte(block), &doc) != nil ||
		len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		return fields{}, false
	}
	var f fields
	for pair := range slices.Chunk(doc.Content[0].Content, 2) {
		value := cmp.Or(pair[1].Alias, pair[1])
		if value.Kind == yaml.ScalarNode && value.Tag != "!!null" {
			f.set(pair[0].Value, value.Value)
		}
	}
	return f, true
}

// brokenEnd returns how many lines belong to front matter that did not parse.
// It may be unclosed, or no front matter but a horizontal rule, and then a
// closer is only a later rule: prose before it starts the body.
func brokenEnd(lines []string, closer int) int {
	seenField := false
	for i, line := range lines {
		if i == closer {
			return i + 1
		}
		isField := fieldLine.MatchString(line)
		seenField = seenField || isField
		if line == "" || isField || seenField && strings.ContainsAny(line[:1], " \t-") {
			continue
		}
		afterBlank := i > 0 && lines[i-1] == ""
		if closer < 0 || afterBlank && !commentsField(lines[i:]) || i == 0 && line[0] == '#' && !commentsField(lines) {
			return i
		}
	}
	return len(lines)
}

// commentsField reports whether lines start with a comment or a TOML table
// header that a field follows at once.
func commentsField(lines []string) bool {
	return len(lines) > 1 && strings.ContainsAny(lines[0][:1], "#[") && fieldLine.MatchString(lines[1])
}

// salvage reads one-line fields, such as the common but invalid "title: Fix: x".
func salvage(lines []string) fields {
	var f fields
	for _, line := range lines {
		match := fieldLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		value := strings.TrimSpace(match[2])
		if value == "" || strings.ContainsAny(value[:1], "|>{&*") || value[0] == '[' && !strings.Contains(value, "] ") {
			continue // YAML syntax rather than text
		}
		if quote := value[:1]; quote == `"` || quote == "'" {
			if inner := strings.TrimSuffix(value[1:], quote); !strings.Contains(inner, quote) {
				value = inner
			}
		}
		f.set(match[1], value)
	}
	return f
}
