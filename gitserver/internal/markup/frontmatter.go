package markup

import (
	"html"
	"regexp"
	"strings"
)

var fieldLine = regexp.MustCompile(`^([\w.-]+)(?::| *=)(?:\s+(.*))?$`)

// field is a key of the front matter, with the lines of its value as written.
type field struct {
	key   string
	lines []string
}

// splitFrontMatter goes by lines, as models often write YAML that does not
// parse. It drops none of them.
func splitFrontMatter(text string) (fields []field, body string) {
	fence, rest, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n")
	if fence = strings.TrimSpace(fence); fence != "---" && fence != "+++" {
		return nil, text
	}
	for rest != "" {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		line = strings.TrimRight(line, " \t")
		switch match := fieldLine.FindStringSubmatch(line); {
		case line == fence || line == "...":
			return fields, rest
		case match != nil:
			fields = append(fields, field{match[1], []string{match[2]}})
		case len(fields) == 0:
			return nil, text // a rule, and prose after it
		default:
			last := &fields[len(fields)-1]
			last.lines = append(last.lines, line)
		}
	}
	return nil, text
}

func fieldTable(fields []field) string {
	if len(fields) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString(`<dl class="md-fields">`)
	for _, f := range fields {
		value := strings.Trim(strings.Join(f.lines, "\n"), "\n")
		out.WriteString("<dt>" + f.key + "</dt><dd>" + html.EscapeString(value) + "</dd>")
	}
	return out.String() + "</dl>\n"
}
