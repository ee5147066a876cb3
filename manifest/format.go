package manifest

import (
	"net/url"
	"slices"
	"strings"
)

// budget is the size that the root manifest, and any manifest that lists
// subfolders inline, stays under.
const budget = 16 << 10

// marker names the format. Updates reuse the previous tree's rows and files, so
// raise the number whenever any tree would get different manifests.
const marker = "<!-- gitshelf manifest, format 4 -->\n"

const (
	rootHeader = marker + `# Manifest

Every document in this repository, with its path from the repository root.
A large section links to a manifest of its own.
This file is generated on every push and edits to it are overwritten. To change
a row, edit the document's first heading and paragraph, or the ` + "`title` and\n`summary`" + ` in its front matter.
`
	tableHeader    = "\n| Path | Title | Summary |\n|---|---|---|\n"
	foldersHeading = "\n## Folders\n\n"
	pagesHeading   = "\n## Pages\n\nIn the order of the names. Each page starts at the one given.\n\n"
	noDocuments    = "\nNo documents yet.\n"
	cutNote        = "\nThe root folder has too many entries to list. Run `git ls-files` to see them all.\n"

	rowPrefix   = "| `"
	linkPrefix  = "- [`"
	rowOverhead = len("| `` |  |  |\n")
)

// isCurrentRoot reports whether text is a complete root manifest in this format.
func isCurrentRoot(text string) bool {
	return strings.HasPrefix(text, marker) && !strings.HasSuffix(text, cutNote)
}

func sectionHeading(name string) string {
	return "\n## " + pathSpan(name+"/") + "\n"
}

func rootFiles(rows string) string {
	if rows == "" {
		return ""
	}
	return "\n## Root files\n" + table(rows)
}

func folderHeader(path string) string {
	return "# Manifest of " + pathSpan(path) + "\n\n" +
		"Generated; edits are overwritten. Paths start at the repository root.\n"
}

func table(rows string) string {
	if rows == "" {
		return ""
	}
	return tableHeader + rows
}

func formatRow(path string, desc description) string {
	return "| " + pathSpan(path) + " | " + escapeText(desc.Title) + " | " + escapeText(desc.Summary) + " |\n"
}

// formatLink links to the manifest of a folder below parent, from one where up leads to parent.
func formatLink(parent, up string, folders ...string) string {
	shown := parent
	for _, name := range folders {
		// PathEscape would leave ":" and "&", which can form a scheme or an entity.
		shown, up = shown+name+"/", up+strings.ReplaceAll(url.QueryEscape(name), "+", "%20")+"/"
	}
	return "- [" + pathSpan(shown+Name) + "](" + up + Name + ")"
}

// page is a manifest of the previous tree, read back so that unchanged
// documents and folders need not be.
type page struct {
	rows   []pageRow       // by path
	linked map[string]bool // folders with a manifest of their own
}

type pageRow struct{ path, line string }

// parsePage takes a manifest with its pages.
func parsePage(texts ...string) *page {
	p := &page{linked: map[string]bool{}}
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if rest, ok := strings.CutPrefix(line, rowPrefix); ok {
				p.rows = append(p.rows, pageRow{path: parsePathSpan(rest), line: line})
			} else if rest, ok := strings.CutPrefix(line, linkPrefix); ok {
				p.linked[strings.TrimSuffix(parsePathSpan(rest), Name)] = true
			}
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
