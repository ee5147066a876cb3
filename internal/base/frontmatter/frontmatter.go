// Package frontmatter finds a document's front matter, valid or not. It is apart from
// package document, which is too large and too slow to start for the sandbox's helper.
package frontmatter

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	// opening allows for comments first, such as a licence or a linter's switch.
	opening   = regexp.MustCompile(`^\s*((?:<!--(?:[^-]|-[^-]|--+[^->])*--+>\s*)*)(---|\+\+\+)[ \t]*\n`)
	fieldLine = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.-]*)(?::(?:\s+|$)| *=\s*)(.*)`)
)

// Split takes the front matter, without its fences, out of a text
// with LF line endings. It need not be valid, nor closed.
func Split(text string) (matter, body string) {
	open := opening.FindStringSubmatch(text)
	if open == nil {
		return "", text
	}
	comments, fence, lines := open[1], open[2], strings.Split(text[len(open[0]):], "\n")
	end := slices.IndexFunc(lines, func(line string) bool {
		line = strings.TrimRight(line, " \t")
		return line == fence || line == "..."
	})
	closer := end
	if closer < 0 || closer > 0 && Mapping(strings.Join(lines[:closer], "\n")) == nil {
		end = brokenEnd(lines, closer)
		if !slices.ContainsFunc(lines[:end], fieldLine.MatchString) {
			return "", text
		}
	}
	rest := lines[end:]
	if end == closer {
		rest = rest[1:]
	}
	return strings.Join(lines[:end], "\n"), comments + strings.Join(rest, "\n")
}

// brokenEnd returns how many lines belong to front matter that did not parse.
// It may be unclosed, or no front matter but a horizontal rule, and then a
// closer is only a later rule: prose before it starts the body.
func brokenEnd(lines []string, closer int) int {
	seenField := false
	for i, line := range lines {
		if i == closer {
			return i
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

// Field is a key of front matter, with the lines of its value as written. The
// lines before the first key are a field with none.
type Field struct {
	Key, Value string
	source     string
}

// Source returns the field as it was written, with its key.
func (f Field) Source() string { return f.source }

// Fields goes by lines, as front matter often does not parse. It drops none.
func Fields(matter string) (all []Field) {
	start, valueStart, at := 0, 0, 0
	for line := range strings.Lines(matter) {
		if match := fieldLine.FindStringSubmatchIndex(strings.TrimSuffix(line, "\n")); match != nil {
			all, start, valueStart = append(all, Field{Key: line[:match[3]]}), at, at+match[4]
		} else if all == nil {
			all = []Field{{}}
		}
		at += len(line)
		last := &all[len(all)-1]
		last.source, last.Value = matter[start:at], matter[valueStart:at]
	}
	return all
}

// maxYAML keeps the parser cheap. Longer front matter is read field by field.
const maxYAML = 8 << 10

// Mapping decodes to nodes, which expands no alias. It returns nil for
// anything but a mapping.
func Mapping(block string) *yaml.Node {
	var doc yaml.Node
	if len(block) > maxYAML || yaml.Unmarshal([]byte(block), &doc) != nil ||
		len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		return nil
	}
	return doc.Content[0]
}
