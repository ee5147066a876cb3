package push

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/testkit/texttest"
)

func TestEncodingNotes_offerNoConversionOfAMixedFile(t *testing.T) {
	found := encodingNotes{advice: func(string) string { return "run iconv" }}
	found.check("memory/a.md", document.Markdown, []byte(texttest.UTF16("# Title\n")+"more\n"))
	if notes := strings.Join(found.all(), "\n"); !strings.Contains(notes, "in an editor") || strings.Contains(notes, "iconv") {
		t.Errorf("the notes are %q", notes)
	}
}
