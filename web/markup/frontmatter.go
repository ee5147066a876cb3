package markup

import (
	"html"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/document"
)

// fieldTable shows every line of the front matter.
func fieldTable(matter string) string {
	var rows strings.Builder
	for _, f := range document.Fields(matter) {
		if value := strings.Trim(f.Value, "\n"); f.Key+value != "" {
			rows.WriteString("<dt>" + html.EscapeString(f.Key) + "</dt><dd>" + html.EscapeString(value) + "</dd>")
		}
	}
	if rows.Len() == 0 {
		return ""
	}
	return `<dl class="md-fields">` + rows.String() + "</dl>\n"
}
