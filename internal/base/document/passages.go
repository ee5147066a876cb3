package document

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"

	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
)

const (
	// passageBytes is about the length of a passage: a few paragraphs.
	passageBytes = 800
	// maxMarks is the most signs of markup in a block that is parsed. goldmark
	// takes quadratic time in them, and no prose has so many.
	maxMarks = 200
)

// bareBlockParser collects no link definitions, which takes quadratic time too.
var bareBlockParser = parser.NewParser(parser.WithBlockParsers(shallowBlockParsers()...))

// Passages cuts a file's text into stretches of plain text, each on one line. A section
// starts a new one with its heading, unless that is the title.
func Passages(k Kind, content, title string) []string {
	var c cutter
	if k != Markdown {
		c.add(content)
		return c.finish()
	}
	matter, body := frontmatter.Split(unfenced(content))
	c.add(describeFrontMatter(matter).Summary)
	c.source, c.title = []byte(body), title
	_ = ast.Walk(bareBlockParser.Parse(text.NewReader(c.source)), c.visit) // visit returns no error
	return c.finish()
}

type cutter struct {
	source []byte
	title  string
	// open is the passage being filled, and hasBody says that it holds more than headings.
	open     strings.Builder
	hasBody  bool
	passages []string
}

func (c *cutter) visit(n ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering || n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
		return ast.WalkContinue, nil
	}
	source := string(n.Lines().Value(c.source))
	switch n.Kind() {
	case ast.KindHeading:
		c.startSection(headingID.ReplaceAllString(plain(source), ""))
	case ast.KindHTMLBlock:
		c.add(textOfHTML(source))
	case ast.KindParagraph, ast.KindTextBlock:
		c.addParagraph(source)
	default:
		c.add(source)
	}
	return ast.WalkContinue, nil
}

func (c *cutter) startSection(heading string) {
	if heading = strings.TrimSpace(heading); heading == "" || Title(heading) == c.title {
		return
	}
	if c.hasBody {
		c.finish()
	}
	c.add(strings.TrimSuffix(heading, ":") + ":")
	c.hasBody = false
}

var linkDefinition = regexp.MustCompile(`^\[[^\]]+\]:\s+\S+(?:\s+["'(].*)?\s*$`)

// addParagraph also takes tables, which the block parser leaves as paragraphs.
func (c *cutter) addParagraph(source string) {
	var prose strings.Builder
	inTable := false
	for line := range strings.Lines(source) {
		switch {
		case line[0] == '[' && linkDefinition.MatchString(line):
		case strings.Contains(line, "|") && tableDelimiter.MatchString(line):
			inTable = true
		case inTable || line[0] == '|':
			c.add(strings.ReplaceAll(plain(strings.Trim(line, "| \t\n")), " | ", ", ") + ";")
		default:
			prose.WriteString(line)
		}
	}
	c.add(withoutMarks(plain(prose.String())))
}

// plain returns a block without its inline markup.
func plain(source string) string {
	marks := 0
	for i := range len(source) {
		if strings.IndexByte("*_[]`<&\\%", source[i]) >= 0 {
			marks++
		}
	}
	if marks == 0 {
		return source
	}
	if marks <= maxMarks {
		return parseInlines(source, parser.NewContext(), true).text.String()
	}
	// The halves of a long block can each be parsed.
	half := strings.LastIndexAny(source[:len(source)/2], " \n")
	if half <= 0 {
		return source
	}
	return plain(source[:half]) + " " + plain(source[half+1:])
}

// textOfHTML returns what a browser shows of a block.
func textOfHTML(block string) string {
	var shown strings.Builder
	hidden := false
	for tokens := html.NewTokenizer(strings.NewReader(block)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken && !hidden {
			shown.WriteString(plain(token.Data) + " ")
		}
		hidden = token.Type == html.StartTagToken && (token.Data == "script" || token.Data == "style")
	}
	return shown.String()
}

// add starts a new passage before a block that would overfill this one, and within a long block.
func (c *cutter) add(block string) {
	if c.hasBody && c.open.Len() > passageBytes/2 && c.open.Len()+len(block) > passageBytes {
		c.finish()
	}
	for word := range strings.FieldsSeq(block) {
		if c.open.Len() > 2*passageBytes {
			c.open.WriteString("…")
			c.finish()
			c.open.WriteString("…")
		} else if c.open.Len() > 0 {
			c.open.WriteByte(' ')
		}
		c.open.WriteString(word)
		c.hasBody = true
	}
}

// finish ends the open passage, and returns all so far.
func (c *cutter) finish() []string {
	if c.open.Len() > 0 {
		c.passages = append(c.passages, c.open.String())
	}
	c.open.Reset()
	c.hasBody = false
	return c.passages
}
