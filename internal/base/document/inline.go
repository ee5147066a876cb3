package document

import (
	"bufio"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	htmlrenderer "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

// inlineParser leaves tildes alone: struck-out words must not read as affirmed.
var inlineParser = parser.NewParser(
	parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
	parser.WithInlineParsers(parser.DefaultInlineParsers()...),
	parser.WithInlineParsers(util.Prioritized(wikiParser{}, wikiPriority)),
)

// plainText is a heading or paragraph without its markup.
type plainText struct {
	source   []byte
	text     strings.Builder
	hasProse bool // it has words outside links
}

func parseInlines(block string, references parser.Context, cut bool) *plainText {
	p := &plainText{source: []byte(block)}
	pc := inlineContext{Context: parser.NewContext(), references: references}
	if cut {
		pc.assumeIn = strings.ToLower(block)
	}
	p.addChildren(inlineParser.Parse(text.NewReader(p.source), parser.WithContext(pc)), false)
	return p
}

func (p *plainText) addChildren(parent ast.Node, inLink bool) {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		switch n := child.(type) {
		case *ast.Image:
		case *ast.Link:
			p.addChildren(n, true)
		case *ast.String:
			p.add(string(n.Value), true) // Only a wiki's link makes one.
		case *ast.AutoLink:
			p.add(string(n.Label(p.source)), true)
		case *ast.RawHTML:
			p.add(textOfTag(string(n.Segments.Value(p.source))), inLink)
		case *ast.Text:
			p.add(textOf(n, p.source), inLink)
		default:
			p.addChildren(n, inLink)
		}
	}
}

func (p *plainText) add(s string, inLink bool) {
	p.text.WriteString(s)
	p.hasProse = p.hasProse || !inLink && strings.ContainsFunc(s, isAlphanumeric)
}

func textOf(n *ast.Text, source []byte) string {
	s := string(n.Segment.Value(source))
	if !n.IsRaw() && strings.ContainsAny(s, `\&`) {
		// Only goldmark's HTML writer resolves escapes and entities in one pass.
		var out strings.Builder
		w := bufio.NewWriterSize(&out, len(s))
		htmlrenderer.DefaultWriter.Write(w, []byte(s))
		_ = w.Flush() // a strings.Builder does not fail
		s = html.UnescapeString(out.String())
	}
	if n.SoftLineBreak() || n.HardLineBreak() {
		s += " "
	}
	return s
}

// inlineContext resolves links against the whole document's definitions.
type inlineContext struct {
	parser.Context
	references parser.Context
	// assumeIn is the block in lower case if the document was cut. Definitions
	// usually come last, so its "[text][label]" links are assumed to have one.
	assumeIn string
}

func (c inlineContext) Reference(label string) (parser.Reference, bool) {
	if strings.Contains(c.assumeIn, "]["+label+"]") || strings.Contains(c.assumeIn, "["+label+"][]") {
		return parser.NewReference([]byte(label), nil, nil), true
	}
	return c.references.Reference(label)
}
