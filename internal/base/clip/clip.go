// Package clip shortens a text that is too long to show or to store, and ends it
// with an ellipsis, which comes on top of the limit.
package clip

import "strings"

const ellipsis = "…"

// Bytes keeps as many whole characters as fit in limit bytes.
func Bytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + ellipsis
}

// Runes keeps the first limit characters.
func Runes(text string, limit int) string {
	for at := range text {
		limit--
		if limit < 0 {
			return text[:at] + ellipsis
		}
	}
	return text
}
