package markup

import (
	"bytes"
	"context"
	"errors"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// goldmark takes quadratic time, or makes far more than it reads, on text that
// is built for it. These limits refuse such text; a deadline catches the rest.
const (
	maxMarkdown   = 512 << 10
	maxHTML       = 4 << 20
	maxNesting    = 32
	maxBlockMarks = 4000
	maxTableCells = 50_000
	maxFootnotes  = 1000
)

var (
	// ErrTooLong means that a document has too many bytes to be rendered.
	ErrTooLong = errors.New("the document is too long to render")
	// ErrTooCostly means that its shape, or the server's load, made it too slow.
	ErrTooCostly = errors.New("the document would take too long to render")
)

// giveUp unwinds goldmark, which takes no context, up to Renderer.render.
func giveUp() { panic(ErrTooCostly) }

// watched is a parse that gives up when it is out of bounds. Parsers call these
// methods for each line and most marks.
type watched struct {
	parser.Context
	ctx   context.Context
	cells int
	// linked holds the labels that links refer to.
	linked map[string]bool
}

func (w *watched) check() {
	if w.ctx.Err() != nil {
		giveUp()
	}
}

func (w *watched) Get(key parser.ContextKey) any {
	w.check()
	return w.Context.Get(key)
}

func (w *watched) AddReference(reference parser.Reference) {
	w.check()
	w.Context.AddReference(reference)
}

func (w *watched) Reference(label string) (parser.Reference, bool) {
	w.linked[label] = true
	return w.Context.Reference(label)
}

func (w *watched) LastDelimiter() *parser.Delimiter {
	w.check()
	return w.Context.LastDelimiter()
}

func (w *watched) SetOpenedBlocks(blocks []parser.Block) {
	w.check()
	if len(blocks) > maxNesting {
		giveUp()
	}
	w.Context.SetOpenedBlocks(blocks)
}

// cellCounter sees a paragraph before it becomes a table, whose short rows are
// all filled up to the widest.
type cellCounter struct{}

func (cellCounter) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	lines, widest := paragraph.Lines(), 0
	for i := range lines.Len() {
		line := lines.At(i)
		widest = max(widest, bytes.Count(line.Value(reader.Source()), []byte("|")))
	}
	w := pc.(*watched)
	w.cells += widest * lines.Len()
	if w.cells > maxTableCells {
		giveUp()
	}
}

// markCounter is the first inline parser. It takes nothing, and refuses a block
// with so many marks that pairing them would be slow.
type markCounter struct{}

var marksKey = parser.NewContextKey()

type marks struct {
	block ast.Node
	count int
}

func (markCounter) Trigger() []byte { return []byte("*_~[]<`!") }

func (markCounter) Parse(block ast.Node, _ text.Reader, pc parser.Context) ast.Node {
	seen, _ := pc.Get(marksKey).(*marks)
	if seen == nil || seen.block != block {
		seen = &marks{block: block}
		pc.Set(marksKey, seen)
	}
	seen.count++
	if seen.count > maxBlockMarks {
		giveUp()
	}
	return nil
}

// boundedBuffer holds the HTML.
type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	b.data = append(b.data, data...)
	if len(b.data) > maxHTML {
		giveUp()
	}
	return len(data), nil
}
