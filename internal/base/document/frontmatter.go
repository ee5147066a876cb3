package document

import (
	"cmp"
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

// SplitFrontMatter takes the front matter, without its fences, out of a text
// with LF line endings. It need not be valid, nor closed.
func SplitFrontMatter(text string) (matter, body string) {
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
	if closer < 0 || closer > 0 && parseYAML(strings.Join(lines[:closer], "\n")) == nil {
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

// fields are the front matter's keys that a row uses.
type fields struct{ title, summary, description string }

var fieldNames = []string{"title", "summary", "description"}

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

func describeFrontMatter(matter string) Description {
	var f fields
	if mapping := parseYAML(matter); mapping != nil {
		f.take(mapping)
	} else {
		f.salvage(matter)
	}
	return Description{Title: f.title, Summary: cmp.Or(f.summary, f.description)}
}

// parseYAML decodes to nodes, which expands no alias. It returns nil for
// anything but a mapping.
func parseYAML(block string) *yaml.Node {
	var doc yaml.Node
	if len(block) > maxYAML || yaml.Unmarshal([]byte(block), &doc) != nil ||
		len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		return nil
	}
	return doc.Content[0]
}

// reference is a YAML comment that was meant as text, as in "title: Fix #12".
var reference = regexp.MustCompile(`^#\w`)

func (f *fields) take(mapping *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		value := cmp.Or(pair[1].Alias, pair[1])
		if value.Kind != yaml.ScalarNode || value.Tag == "!!null" {
			continue
		}
		text := value.Value
		if value.Style == 0 && reference.MatchString(value.LineComment) {
			text += " " + value.LineComment
		}
		f.set(pair[0].Value, text)
	}
}

var (
	tomlTable  = regexp.MustCompile(`(?m)^\[+[\w.-]+\]+ *$`)
	tomlString = regexp.MustCompile(`(?s)^[\w-]+ *= *(?:"""(.*?)"""|'''(.*?)'''|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)')`)
	tomlEscape = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, " ", "\\\n", " ")
)

// salvage reads each field by itself, so that one that is invalid, such as the
// common "title: Fix: x", spoils no other.
func (f *fields) salvage(matter string) {
	for _, field := range Fields(tomlTable.Split(matter, 2)[0]) {
		if !slices.Contains(fieldNames, strings.ToLower(field.Key)) {
			continue
		}
		if quoted := tomlString.FindStringSubmatch(field.source); quoted != nil {
			f.set(field.Key, tomlEscape.Replace(quoted[1]+quoted[3])+quoted[2]+quoted[4])
		} else if mapping := parseYAML(field.source); mapping != nil {
			f.take(mapping)
		} else {
			f.set(field.Key, asWritten(field.Value))
		}
	}
}

// asWritten returns the text of a value that is not YAML: its first line, and
// the indented ones after it.
func asWritten(value string) string {
	lines := strings.Split(value, "\n")
	end := 1
	for end < len(lines) && strings.TrimLeft(lines[end], " \t") != lines[end] {
		end++
	}
	value = strings.TrimSpace(strings.Join(lines[:end], " "))
	if value == "" || strings.ContainsAny(value[:1], "|>{&*") || value[0] == '[' && !strings.Contains(value, "] ") {
		return "" // YAML syntax rather than text
	}
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}} {
		rest, opens := strings.CutPrefix(value, quotes[0])
		if inner := strings.TrimSuffix(rest, quotes[1]); opens && !strings.Contains(inner, quotes[1]) {
			return inner
		}
	}
	return value
}
