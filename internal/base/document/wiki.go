package document

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// wikiPriority puts wikiParser after goldmark's code spans and before its links.
const wikiPriority = 150

// A link starts with no space, which tells it from a shell's test.
const wikiLinkPattern = `(!?)\[\[([^\s\[\]|][^\[\]|\n]{0,200})(?:\|([^\[\]\n]{0,200}))?\]\]`

var (
	wikiLink = regexp.MustCompile(wikiLinkPattern)
	// wikiSyntax is a link, an embed or a comment at the start of a text. A
	// parenthesis after it would make it the text of an ordinary link, as in "[[1]](url)".
	wikiSyntax = regexp.MustCompile(`^(?:` + wikiLinkPattern + `|%%[^%\n]{1,400}%%)`)
)

// wikiLabel returns what a reader sees of a match of either pattern. An embed shows no text of its own.
func wikiLabel(match []string) string {
	embed, target, label := match[1], match[2], match[3]
	if embed != "" {
		return ""
	}
	page, section, _ := strings.Cut(target, "#")
	return cmp.Or(label, page, section)
}

// wikiParser reads the syntax of Obsidian and other wikis, as a string of its label.
type wikiParser struct{}

func (wikiParser) Trigger() []byte { return []byte("![%") }

func (wikiParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	// Most brackets open no wiki link, and a pattern is slow to say so.
	if rest := bytes.TrimPrefix(line, []byte("!")); len(rest) < 2 || rest[0] != rest[1] {
		return nil
	}
	found := wikiSyntax.Find(line)
	if found == nil || len(line) > len(found) && line[len(found)] == '(' {
		return nil
	}
	block.Advance(len(found))
	return ast.NewString([]byte(wikiLabel(wikiSyntax.FindStringSubmatch(string(found)))))
}
