// Package document reads what people and models save: its text, its title and
// its summary.
package document

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
)

// maxRead is how much of a file a title and a summary are taken from.
const maxRead = 32 << 10

// Lengths in runes, before escaping.
const (
	maxTitle   = 80
	maxSummary = 160
)

// Description is what a list says of a document, as plain text.
type Description struct{ Title, Summary string }

// Kind is all that a description takes from a file's name and mode.
type Kind uint8

const (
	Other Kind = iota
	Markdown
	Symlink
)

// KindOf goes by the entry's mode and ending.
func KindOf(entry object.TreeEntry) Kind {
	if entry.Mode == filemode.Symlink {
		return Symlink
	}
	switch strings.ToLower(path.Ext(entry.Name)) {
	case ".md", ".markdown", ".mdown", ".mkd", ".mdx", ".mdc":
		return Markdown
	}
	return Other
}

// Describe never fails. It leaves the title empty if the content offers none.
func Describe(k Kind, content []byte) Description {
	head := content[:min(len(content), maxRead)]
	if k == Symlink {
		return Description{Summary: oneLine("Symbolic link to "+string(head), maxSummary)}
	}
	if bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/")) {
		return Description{Summary: "Git LFS pointer; the content is stored apart."}
	}
	whole, form := decode(k, content)
	text, cut := tidyStart(whole, maxRead), len(whole) > maxRead
	switch {
	case form == FormBinary:
		return Description{Summary: "Binary file."}
	case form == FormNotUTF8:
		return Description{Summary: NotUTF8}
	case !cut && strings.TrimSpace(text) == "":
		return Description{Summary: "Empty file."}
	case k != Markdown:
		return Description{Summary: "Text file, not Markdown."}
	}
	// Some keyboards give a non-breaking space after "#", and pastes after "title:".
	matter, body := frontmatter.Split(unfenced(strings.ReplaceAll(text, "\u00a0", " ")))
	desc := describeFrontMatter(matter)
	if desc.Title != "" && desc.Summary != "" {
		return desc
	}
	found := describeMarkdown(body, cut)
	return Description{Title: cmp.Or(desc.Title, found.Title), Summary: cmp.Or(desc.Summary, found.Summary)}
}

var markdownFence = regexp.MustCompile("(?i)^\\s*(```+|~~~+) *(?:markdown|md)[ \t]*\n")

// unfenced opens a document that a model saved with the fence around its answer.
func unfenced(text string) string {
	if open := markdownFence.FindStringSubmatch(text); open != nil && strings.HasSuffix(strings.TrimSpace(text), "\n"+open[1]) {
		return text[len(open[0]):]
	}
	return text
}

// Title makes a title of any text, such as a file's name.
func Title(text string) string { return oneLine(text, maxTitle) }

// withheld stands in for a title or summary that holds a credential.
const withheld = "Withheld: it holds a credential."

// oneLine returns text without hidden characters, its white space collapsed,
// in at most limit runes. The result shares no memory with text.
func oneLine(text string, limit int) string {
	text = strings.Map(dropHidden, terminalCode.ReplaceAllString(text, ""))
	text = strings.Join(strings.Fields(text), " ")
	// A push is scanned, but the file may be older than the scan or excused from
	// it, and dropping markup can put a credential together.
	if secretscan.Holds([]byte(text)) {
		return withheld
	}
	runes := []rune(text)
	if len(runes) <= limit {
		return string(runes)
	}
	end := limit - 1
	for i := end; i > limit*3/4; i-- {
		if runes[i] == ' ' {
			end = i
			break
		}
	}
	return strings.TrimSpace(string(runes[:end])) + "…"
}

func dropHidden(r rune) rune {
	const nonJoiner, joiner = '\u200c', '\u200d' // part of ordinary words and emoji
	if unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.IsSpace(r) && r != nonJoiner && r != joiner {
		return -1
	}
	return r
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
