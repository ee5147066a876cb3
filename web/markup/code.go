package markup

import (
	"context"
	"html/template"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// maxHighlighted is the most bytes of one page that get colours.
const maxHighlighted = 64 << 10

// Lines returns each line of a file as HTML, highlighted if its name tells the
// language and that is quick enough.
func (r *Renderer) Lines(ctx context.Context, name, text string) []template.HTML {
	if text == "" {
		return nil
	}
	html, _ := r.cached(ctx, func(ctx context.Context) (template.HTML, error) {
		text := tidy(text)
		split := len(text)
		if split > maxHighlighted {
			split = strings.LastIndexByte(text[:maxHighlighted], '\n') + 1
		}
		coloured := r.highlight(ctx, text[:split], func() chroma.Lexer { return lexers.Match(name) })
		return template.HTML(coloured + template.HTMLEscapeString(text[split:])), nil
	}, "lines", name, text)
	var lines []template.HTML
	for line := range strings.Lines(string(html)) {
		lines = append(lines, template.HTML(strings.TrimSuffix(line, "\n")))
	}
	return lines
}

// highlight returns text as HTML in which no element spans lines.
//
// A lexer cannot be stopped within a token. So it runs apart, and keeps its
// permit until it ends: at worst, pages lose their colours.
func (r *Renderer) highlight(ctx context.Context, text string, find func() chroma.Lexer) string {
	if !takePermit(ctx, r.highlighting) {
		return template.HTMLEscapeString(text)
	}
	done := make(chan string, 1)
	go func() {
		defer func() { <-r.highlighting }()
		defer close(done)
		defer func() { _ = recover() }() // chroma panics on a fault in a lexer's rules
		if lexer := find(); lexer != nil {
			done <- colour(ctx, lexer, text)
		}
	}()
	select {
	case html, ok := <-done:
		if ok {
			return html
		}
	case <-ctx.Done():
	}
	return template.HTMLEscapeString(text)
}

func colour(ctx context.Context, lexer chroma.Lexer, text string) string {
	next, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, text)
	var out strings.Builder
	for err == nil && text != "" && ctx.Err() == nil {
		token := next()
		// Lexers add a last newline, and a few drop or change text.
		if token.Value == text+"\n" {
			token.Value = text
		}
		rest, ok := strings.CutPrefix(text, token.Value)
		if token == chroma.EOF || !ok {
			break
		}
		writeToken(&out, token)
		text = rest
	}
	return out.String() + template.HTMLEscapeString(text)
}

func writeToken(out *strings.Builder, token chroma.Token) {
	class := chroma.StandardTypes[token.Type]
	plain := class == "" || token.Type == chroma.Name || token.Type == chroma.NameOther ||
		token.Type == chroma.Error || token.Type.InCategory(chroma.Text) || token.Type.InCategory(chroma.Punctuation)
	for line := range strings.Lines(token.Value) {
		line, ended := strings.CutSuffix(line, "\n")
		line = template.HTMLEscapeString(line)
		if !plain && line != "" {
			line = `<span class="hl-` + class + `">` + line + "</span>"
		}
		out.WriteString(line)
		if ended {
			out.WriteByte('\n')
		}
	}
}
