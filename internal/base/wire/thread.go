package wire

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The threads of a sandbox share one token. Each says which it is in the user name of
// Basic authentication, which a credential helper can set for every git command.
const (
	threadPrefix   = "thread="
	maxThreadBytes = 200
)

// UserName returns the user name for a thread, which may be "".
func UserName(thread string) string {
	if thread == "" {
		return "gitshelf"
	}
	return threadPrefix + url.QueryEscape(thread)
}

// ThreadOf returns the thread that a user name gives, or "" if it gives none that a commit can carry.
func ThreadOf(user string) string {
	escaped, named := strings.CutPrefix(user, threadPrefix)
	thread, err := url.QueryUnescape(escaped)
	unfit := func(r rune) bool { return r == '<' || r == '>' || unicode.IsControl(r) }
	if !named || err != nil || len(thread) > maxThreadBytes || !utf8.ValidString(thread) || strings.ContainsFunc(thread, unfit) {
		return ""
	}
	return strings.TrimSpace(thread)
}
