package document

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var (
	// unseenTags hold no prose.
	unseenTags = strings.Fields("script style pre template textarea noscript iframe")
	titleTags  = strings.Fields("h1 h2 h3")
	// blockTags end a heading or a paragraph, whose own end tag is optional.
	blockTags = strings.Fields(`h1 h2 h3 h4 h5 h6 p div center blockquote details summary hr pre
		ul ol li dl dt dd table tr td th section header footer`)
	// inlineTags are those that documents use in a line. Any other tag is more
	// likely a placeholder or a type, as in "demand/<id>" or "List<T>".
	inlineTags = strings.Fields(`a abbr b big br center code del details div em font h1 h2 h3 h4 h5 h6 hr i img ins
		kbd mark p picture s samp script small span strong style sub summary sup tt u var`)
)

// htmlOutline collects the first heading and paragraph of a block of HTML.
type htmlOutline struct {
	Description
	// block is the tag whose text is being collected, and unseen the one being skipped.
	block, unseen string
	inLink        bool
	collected     *plainText
}

// describeHTML reads a block such as the centred top of a README. It builds no
// tree, which for badly nested tags can be far larger than the text.
func describeHTML(block string) Description {
	o := htmlOutline{collected: &plainText{}}
	for tokens := html.NewTokenizer(strings.NewReader(block)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		o.take(token)
		if o.unseen != token.Data {
			// After a tag such as <title>, the tokenizer would hand on all further markup as text.
			tokens.NextIsNotRawText()
		}
	}
	o.endBlock()
	return o.Description
}

func (o *htmlOutline) take(token html.Token) {
	name, starts := token.Data, token.Type == html.StartTagToken
	switch {
	case o.unseen != "":
		if token.Type == html.EndTagToken && name == o.unseen {
			o.unseen = ""
		}
	case token.Type == html.TextToken:
		o.collected.add(token.Data, o.inLink)
	case token.Type == html.CommentToken || token.Type == html.DoctypeToken:
	case starts && slices.Contains(unseenTags, name):
		o.unseen = name
	case name == "a":
		o.inLink = starts
	case name == "br":
		o.collected.add(" ", o.inLink)
	case slices.Contains(titleTags, o.block) && !slices.Contains(titleTags, name):
		// A heading may hold blocks of its own, such as a centred logo.
	case slices.Contains(blockTags, name):
		o.endBlock()
		if starts {
			o.block = name
		}
	}
}

func (o *htmlOutline) endBlock() {
	switch text := o.collected.text.String(); {
	case o.Title == "" && slices.Contains(titleTags, o.block):
		o.Title = oneLine(text, maxTitle)
	case o.Summary == "" && o.block == "p" && o.collected.hasProse:
		o.Summary = oneLine(text, maxSummary)
	}
	o.block, o.collected = "", &plainText{}
}

// textOfTag returns what a tag or comment in a line of Markdown adds to its text.
func textOfTag(raw string) string {
	tokens := html.NewTokenizer(strings.NewReader(raw))
	tokens.Next()
	token := tokens.Token()
	opens := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken
	switch {
	case opens && token.Data == "br":
		return " "
	case opens && !slices.Contains(inlineTags, token.Data) && !strings.Contains(raw, "="):
		return raw
	}
	return ""
}
