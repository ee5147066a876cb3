package manifest

import (
	"slices"
	"strings"
)

// page is a manifest of the previous tree, read back so that unchanged
// documents and folders need not be.
type page struct {
	rows   []pageRow       // by path
	linked map[string]bool // folders with a manifest of their own
}

type pageRow struct{ path, line string }

func parsePage(text string) *page {
	p := &page{linked: map[string]bool{}}
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, rowPrefix); ok {
			p.rows = append(p.rows, pageRow{path: parsePathSpan(rest), line: line})
		} else if rest, ok := strings.CutPrefix(line, linkPrefix); ok {
			p.linked[strings.TrimSuffix(parsePathSpan(rest), Name)] = true
		}
	}
	// Git order is the order of full paths; only the root's sections depart from it.
	slices.SortFunc(p.rows, func(a, b pageRow) int { return strings.Compare(a.path, b.path) })
	return p
}

// row returns the row of a document, or "" if the page has none.
func (p *page) row(path string) string {
	if i, found := p.search(path); found {
		return p.rows[i].line
	}
	return ""
}

// rowsUnder returns the rows of all documents under a folder.
func (p *page) rowsUnder(folder string) string {
	var out strings.Builder
	for i, _ := p.search(folder); i < len(p.rows) && strings.HasPrefix(p.rows[i].path, folder); i++ {
		out.WriteString(p.rows[i].line)
	}
	return out.String()
}

func (p *page) search(path string) (int, bool) {
	return slices.BinarySearchFunc(p.rows, path, func(row pageRow, path string) int {
		return strings.Compare(row.path, path)
	})
}
