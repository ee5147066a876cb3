package rule

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
)

// matter is what a rule's front matter says.
type matter struct {
	name, description string
	globs             []string
	// always is nil unless alwaysApply is there.
	always *bool
	// isKnown is set if it has any of these keys.
	isKnown bool
}

// readMatter goes field by field, since Cursor writes "globs: *.ts", which is not YAML.
func readMatter(text string) (found matter) {
	// YAML that indents or quotes its keys is first written the plain way.
	if mapping := frontmatter.Mapping(text); mapping != nil {
		mapping.Style = 0
		for key := 0; key < len(mapping.Content); key += 2 {
			mapping.Content[key].Style = 0
		}
		if plain, err := yaml.Marshal(mapping); err == nil {
			text = string(plain)
		}
	}
	for _, field := range frontmatter.Fields(text) {
		switch strings.ToLower(field.Key) {
		case "name":
			found.name = scalar(field.Value)
		case "description":
			found.description = scalar(field.Value)
		case "alwaysapply":
			if word := strings.ToLower(scalar(field.Value)); word != "" {
				found.always = new(word == "true" || word == "yes")
			}
		case "paths", "globs", "applyto":
			for _, glob := range globs(field.Value) {
				if !slices.Contains(found.globs, glob) {
					found.globs = append(found.globs, glob)
				}
			}
		default:
			continue
		}
		found.isKnown = true
	}
	return found
}

var (
	fenced = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n.*?\n---`)
	// tightKey is one of ours that has no space after its colon.
	tightKey     = regexp.MustCompile(`(?mi)^(globs|paths|applyTo|alwaysApply|description):(\S)`)
	closingFence = regexp.MustCompile(`(?m)\S[\s\S]*\n(---|\+\+\+|\.\.\.)[ \t]*$`)
)

func spaced(matter string) string { return tightKey.ReplaceAllString(matter, "$1: $2") }

// scalar returns a value on one line. One that is not YAML is taken as it was written.
func scalar(value string) string {
	var field struct{ Value string }
	if yaml.Unmarshal([]byte("value: "+value), &field) == nil {
		value = field.Value
	}
	return strings.Join(strings.Fields(value), " ")
}

var (
	comment = regexp.MustCompile(`(^|\s)#.*`)
	// marker starts an item of a list, or a block of text.
	marker = regexp.MustCompile(`^(-(\s+|$)|[|>][-+]?$)`)
)

// globs reads a list in either of YAML's forms, or globs with commas between, quoted or not.
func globs(value string) (all []string) {
	var lines []string
	for line := range strings.Lines(value) {
		lines = append(lines, marker.ReplaceAllString(strings.TrimSpace(comment.ReplaceAllString(line, "")), ""))
	}
	list := strings.Trim(strings.Join(lines, ","), ",")
	// "[Mm]akefile" starts with a bracket too, and closes it before its end.
	if strings.HasPrefix(list, "[") && closer(list) == len(list)-1 {
		list = list[1 : len(list)-1]
	}
	for _, glob := range splitAtCommas(list) {
		glob = strings.TrimPrefix(strings.Trim(glob, " \t\"'`“”"), "./")
		if glob != "" && glob != "null" && glob != "~" {
			all = append(all, glob)
		}
	}
	return all
}

// closer returns where the bracket that text starts with is closed, or -1.
func closer(text string) int {
	depth := 0
	for at, char := range text {
		switch char {
		case '[':
			depth++
		case ']':
			depth--
		}
		if depth == 0 {
			return at
		}
	}
	return -1
}

// splitAtCommas leaves alone those of "*.{ts,tsx}".
func splitAtCommas(list string) (parts []string) {
	depth, start := 0, 0
	for at, char := range list {
		switch {
		case char == '{':
			depth++
		case char == '}' && depth > 0:
			depth--
		case char == ',' && depth == 0:
			parts, start = append(parts, list[start:at]), at+1
		}
	}
	return append(parts, list[start:])
}
