package document

import (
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
	leadingMark = regexp.MustCompile(`^(?:\[(?:![A-Za-z]+|[ xX])\][+-]?|(?:!!!|:::) ?[a-z]+)(?:\s|$)`)
	// directive is a paragraph that a site's generator reads: contents, a template's tag, or MDX.
	directive = regexp.MustCompile(`^(?:(?i:\[+_?toc_?\]+$)|\{[{%].*[%}]\}$|<%.*%>$|import (?:.* from )?['"]|export (?:const|default) )`)
	headingID = regexp.MustCompile(`\s\{#[\w-]+\}$`)
	// asideLabel starts a quote that is a remark, such as "**Note:**", and so no tagline.
	asideLabel = regexp.MustCompile(`^(?:\[![A-Za-z]+\]|\*\*[^*\n]{1,80}(?:[:.!]\*\*\s+\S|\*\*:)|(?i:note|warning|important|tip):)`)
	// pointer is a paragraph that only sends the reader elsewhere.
	pointer = regexp.MustCompile(`^(?:For .*, see|See also:?) \S+$`)
)

func withoutMarks(paragraph string) string {
	return strings.TrimSuffix(paragraph[len(leadingMark.FindString(paragraph)):], " :::")
}

// outline is a document's headings and paragraphs, as far as maxInlines reaches.
type outline struct {
	source     []byte
	references parser.Context
	cut        bool
	spent      int // of maxInlines
	headings   []heading
	paragraphs []paragraph
	linksOnly  string // the first paragraph with no words outside links
	embeds     bool   // a paragraph starts with a wiki's embed
	// content counts the blocks so far that are no headings.
	content int
}

type heading struct {
	// text is "" for a heading after the text that is read, of which only the level counts.
	text  string
	level int
	// content and paragraphs are how many blocks, and how many with prose, come before it.
	content, paragraphs int
}

type paragraph struct {
	text string
	// headings is how many come before it.
	headings int
	aside    bool
}

// maxParagraphs is how many are read in a row. After them, each section gives only its first.
const maxParagraphs = 4

// describeMarkdown takes a title and a summary from the text. cut says that the document goes on.
func describeMarkdown(body string, cut bool) Description {
	o := outline{source: []byte(body), references: parser.NewContext(), cut: cut}
	doc := blockParser.Parse(text.NewReader(o.source), parser.WithContext(o.references))
	_ = ast.Walk(doc, o.visit) // visit returns no error
	return o.describe()
}

func (o *outline) visit(n ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	switch n := n.(type) {
	case *ast.Heading:
		if o.isRead() {
			o.headings = append(o.headings, heading{level: n.Level, content: o.content, paragraphs: len(o.paragraphs)})
		} else {
			o.addHeading(oneLine(headingID.ReplaceAllString(o.inlines(o.lines(n)).text.String(), ""), maxTitle), n.Level)
		}
	case *ast.HTMLBlock:
		found := describeHTML(string(n.Lines().Value(o.source)))
		// People write a heading in HTML to centre a title, and choose its level by its size.
		o.addHeading(found.Title, 1)
		if found.Summary != "" {
			o.content++
			o.paragraphs = append(o.paragraphs, paragraph{text: found.Summary, headings: len(o.headings)})
		}
	case *ast.Paragraph, *ast.TextBlock:
		o.content++
		if o.wantsParagraph() {
			o.addParagraph(o.lines(n), n.Parent().Kind() == ast.KindBlockquote)
		}
	case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.List:
		o.content++
	}
	return ast.WalkContinue, nil
}

// isRead reports whether no more text is wanted: the summary is found, be the
// first heading a title or not, or maxInlines is spent.
func (o *outline) isRead() bool {
	for i, p := range o.paragraphs[:min(len(o.paragraphs), maxParagraphs)] {
		if len(o.headings) > 0 && p.headings <= 1 && !p.aside && p.introduces(o.headings[:p.headings], i) {
			return true
		}
	}
	return o.spent >= maxInlines
}

func (o *outline) wantsParagraph() bool {
	before := 0
	if len(o.headings) > 0 {
		before = o.headings[len(o.headings)-1].paragraphs
	}
	return !o.isRead() && len(o.paragraphs) < max(before+1, maxParagraphs)
}

func (o *outline) addHeading(text string, level int) {
	if text != "" {
		o.headings = append(o.headings, heading{text, level, o.content, len(o.paragraphs)})
	}
}

// addParagraph passes over badges, navigation bars and tables of contents.
func (o *outline) addParagraph(source string, quoted bool) {
	p := o.inlines(source)
	o.embeds = o.embeds || strings.HasPrefix(source, "![[")
	if directive.MatchString(source) || directive.MatchString(p.text.String()) {
		return
	}
	summary := oneLine(withoutMarks(p.text.String()), maxSummary)
	switch {
	case !strings.ContainsFunc(summary, isAlphanumeric):
	case p.hasProse:
		aside := quoted && asideLabel.MatchString(source) || pointer.MatchString(summary)
		o.paragraphs = append(o.paragraphs, paragraph{summary, len(o.headings), aside})
	case o.linksOnly == "":
		o.linksOnly = summary
	}
}

func (o *outline) inlines(source string) *plainText {
	o.spent += max(len(source), leastBlock)
	return parseInlines(source, o.references, o.cut)
}

// lines returns the source of a block, up to any table in it.
func (o *outline) lines(block ast.Node) string {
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
	return strings.Join(lines, "\n")
}
