package source

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// readPage returns a page's links, and the anchors that GitHub gives its headings.
func readPage(source []byte) (links []string, anchors map[string]bool) {
	anchors = map[string]bool{}
	page := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(page, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := node.(*ast.Link); ok && entering {
			links = append(links, string(link.Destination))
		}
		if heading, ok := node.(*ast.Heading); ok && entering {
			title := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(heading.Lines().Value(source))), ""), " ", "-")
			anchor := title
			for n := 1; anchors[anchor]; n++ {
				anchor = fmt.Sprint(title, "-", n)
			}
			anchors[anchor] = true
		}
		return ast.WalkContinue, nil
	})
	return links, anchors
}

func TestManual_hasNoDeadLinkAndNoUnlistedPage(t *testing.T) {
	module := os.DirFS("../..")
	pages := append(expect.Must(fs.Glob(module, "docs/*.md")), "README.md", "CHANGELOG.md")
	links, anchors := map[string][]string{}, map[string]map[string]bool{}
	for _, page := range pages {
		links[page], anchors[page] = readPage(expect.Must(fs.ReadFile(module, page)))
	}
	listed := map[string]bool{"README.md": true}
	for _, page := range pages {
		for _, link := range links[page] {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(module, target); !strings.Contains(link, "://") && (err != nil || anchor != "" && !anchors[target][anchor]) {
				t.Errorf("%s: the link %s leads nowhere", page, link)
			}
			listed[target] = listed[target] || page == "README.md"
		}
	}
	for _, page := range pages {
		if !listed[page] {
			t.Errorf("README.md does not list %s", page)
		}
	}
}
