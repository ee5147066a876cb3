package textfile

import (
	"fmt"
	"strings"
	"unicode"
)

// Reveal spells out the characters that a model reads and a person does not see, such as
// zero-width spaces and tag characters. It is for text that a person is asked to approve.
func Reveal(text string) string {
	var shown strings.Builder
	for _, r := range text {
		// The other variation selectors only choose how an emoji looks.
		if unicode.Is(unicode.Cf, r) || r > 0xffff && unicode.Is(unicode.Variation_Selector, r) {
			fmt.Fprintf(&shown, "<%U>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
