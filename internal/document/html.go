package document

import (
	"html"
	"regexp"
	"strings"
)

var (
	htmlUnseen    = regexp.MustCompile(`(?is)<!--.*?(?:-->|$)|<(?:script|style|pre)\b.*?(?:</(?:script|style|pre)>|$)`)
	htmlHeading   = regexp.MustCompile(`(?is)<h[1-3]\b[^>]*>(.*?)</h[1-3]>`)
	htmlParagraph = regexp.MustCompile(`(?is)<p\b[^>]*>(.*?)</p>`)
	htmlLink      = regexp.MustCompile(`(?is)<a\b.*?</a>`)
	htmlBreak     = regexp.MustCompile(`(?i)<br\b[^>]*>`)
	htmlTag       = regexp.MustCompile(`<[^>]*>`)
)

// describeHTML reads a block such as the centred top of a README.
func describeHTML(block string) (found Description) {
	block = htmlUnseen.ReplaceAllString(block, "")
	if heading := htmlHeading.FindStringSubmatch(block); heading != nil {
		found.Title = oneLine(textOfHTML(heading[1]), maxTitle)
	}
	for _, paragraph := range htmlParagraph.FindAllStringSubmatch(block, maxHTMLParagraphs) {
		if strings.ContainsFunc(textOfHTML(htmlLink.ReplaceAllString(paragraph[1], "")), isAlphanumeric) {
			found.Summary = oneLine(textOfHTML(paragraph[1]), maxSummary)
			break
		}
	}
	return found
}

const maxHTMLParagraphs = 8

func textOfHTML(fragment string) string {
	return html.UnescapeString(htmlTag.ReplaceAllString(htmlBreak.ReplaceAllString(fragment, " "), ""))
}
