package document

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Markdown is parsed in two steps, blocks and then the inlines of the few blocks
// that matter, because hostile input costs goldmark quadratic time in both.
const (
	maxNesting = 8
	maxBlock   = 4 << 10 // bytes of one heading or paragraph
	maxInlines = 8 << 10 // bytes of all those tried
	leastBlock = 32      // what a block counts for, however short
)

var blockParser = parser.NewParser(
	parser.WithBlockParsers(shallowBlockParsers()...),
	parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
)

func shallowBlockParsers() []util.PrioritizedValue {
	parsers := parser.DefaultBlockParsers()
	for i, p := range parsers {
		parsers[i].Value = shallow{p.Value.(parser.BlockParser)}
	}
	return parsers
}

// shallow opens no block deeper than maxNesting.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	// goldmark relies on a list getting its item.
	if depth > maxNesting && parent.Kind() != ast.KindList {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

var (
	tableDelimiter = regexp.MustCompile(`^[\s:-]*\|[\s:|-]*-[\s:|-]*$`)
	// leadingMark is an alert's label or a task's box.
	leadingMark = regexp.MustCompile(`^(?:\[(?:![A-Za-z]+|[ xX])\]|(?:!!!|:::) ?[a-z]+)(?:\s|$)| :::$`)
	// directive is a paragraph that a site's generator reads: contents, a template's tag, or MDX.
	directive = regexp.MustCompile(`(?i:^\[+toc\]+$)|^\{[{%].*[%}]\}$|^import (?:.* from )?['"]|^export (?:const|default) `)
	headingID = regexp.MustCompile(`\s\{#[\w-]+\}$`)
)

// outline collects a document's first heading and first paragraph.
type outline struct {
	source     []byte
	references parser.Context
	cut        bool
	spent      int // of maxInlines
	Description
	linksOnly string // the first paragraph with no words outside links
}

// describeMarkdown returns the first heading and paragraph that hold any text.
// cut says that the document goes on.
func describeMarkdown(body string, cut bool) Description {
	o := outline{source: []byte(body), references: parser.NewContext(), cut: cut}
	doc := blockParser.Parse(text.NewReader(o.source), parser.WithContext(o.references))
	_ = ast.Walk(doc, o.visit) // visit returns no error
	return Description{Title: o.Title, Summary: cmp.Or(o.Summary, o.linksOnly)}
}

func (o *outline) visit(n ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	switch kind := n.Kind(); {
	case kind == ast.KindHeading && o.Title == "":
		o.Title = oneLine(headingID.ReplaceAllString(o.inlines(n).text.String(), ""), maxTitle)
	case kind == ast.KindHTMLBlock:
		found := describeHTML(string(n.Lines().Value(o.source)))
		o.Title, o.Summary = cmp.Or(o.Title, found.Title), cmp.Or(o.Summary, found.Summary)
	case (kind == ast.KindParagraph || kind == ast.KindTextBlock) && o.Summary == "":
		o.paragraph(o.inlines(n))
	}
	if o.Title != "" && o.Summary != "" || o.spent >= maxInlines {
		return ast.WalkStop, nil
	}
	return ast.WalkContinue, nil
}

// paragraph passes over badges, navigation bars and tables of contents.
func (o *outline) paragraph(p *plainText) {
	summary := oneLine(leadingMark.ReplaceAllString(p.text.String(), ""), maxSummary)
	if directive.MatchString(p.text.String()) {
		return
	}
	if p.hasProse {
		o.Summary = summary
	} else if o.linksOnly == "" && strings.ContainsFunc(summary, isAlphanumeric) {
		o.linksOnly = summary
	}
}

// inlines returns the text of a block, up to any table in it.
func (o *outline) inlines(block ast.Node) *plainText {
	var lines []string
	size := 0
	for i := range block.Lines().Len() {
		segment := block.Lines().At(i)
		line := strings.TrimSpace(string(segment.Value(o.source)))
		if line == "" { // of spaces that Markdown does not take for blank
			continue
		}
		if len(lines) > 0 && tableDelimiter.MatchString(line) {
			lines = lines[:len(lines)-1]
			break
		}
		size += len(line) + 1
		if size > maxBlock {
			if len(lines) == 0 {
				lines = append(lines, startOf(line, maxBlock))
			}
			break
		}
		lines = append(lines, line)
	}
	joined := strings.Join(lines, "\n")
	o.spent += max(len(joined), leastBlock)
	return parseInlines(joined, o.references, o.cut)
}
