package document

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
)

// fields are the front matter's keys that a row uses.
type fields struct{ title, name, summary, description string }

var fieldNames = []string{"title", "name", "summary", "description"}

func (f *fields) set(key, value string) {
	if directive.MatchString(value) {
		return // A template has yet to fill it in.
	}
	value = wikiLink.ReplaceAllStringFunc(value, func(link string) string { return wikiLabel(wikiLink.FindStringSubmatch(link)) })
	switch strings.ToLower(key) {
	case "title":
		f.title = oneLine(value, maxTitle)
	case "name":
		f.name = oneLine(value, maxTitle)
	case "summary":
		f.summary = oneLine(value, maxSummary)
	case "description":
		f.description = oneLine(value, maxSummary)
	}
}

func describeFrontMatter(matter string) Description {
	var f fields
	if mapping := frontmatter.Mapping(matter); mapping != nil {
		f.take(mapping)
	} else {
		f.salvage(matter)
	}
	return Description{Title: cmp.Or(f.title, f.name), Summary: cmp.Or(f.summary, f.description)}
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
	for _, field := range frontmatter.Fields(tomlTable.Split(matter, 2)[0]) {
		if !slices.Contains(fieldNames, strings.ToLower(field.Key)) {
			continue
		}
		if quoted := tomlString.FindStringSubmatch(field.Source()); quoted != nil {
			f.set(field.Key, tomlEscape.Replace(quoted[1]+quoted[3])+quoted[2]+quoted[4])
		} else if mapping := frontmatter.Mapping(field.Source()); mapping != nil {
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
