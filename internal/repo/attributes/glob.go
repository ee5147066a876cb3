package attributes

import (
	"fmt"
	"regexp"
	"strings"
)

// simpleMatcher returns the matcher of a pattern that is a name, a path or an
// ending, and nil for any other. Paths start below the file's folder.
func simpleMatcher(pattern string) func(path string) bool {
	ending, isEnding := strings.CutPrefix(pattern, "*")
	switch hasSlash := strings.Contains(pattern, "/"); {
	case strings.ContainsAny(ending, `*?[\`) || isEnding && hasSlash:
		return nil
	case isEnding:
		return func(path string) bool { return strings.HasSuffix(path, ending) }
	case hasSlash:
		return func(path string) bool { return path == strings.TrimPrefix(pattern, "/") }
	}
	below := "/" + pattern
	return func(path string) bool { return path == pattern || strings.HasSuffix(path, below) }
}

// compileGlob returns the matcher of any pattern, or nil if it matches nothing.
// A regular expression takes linear time, whatever was pushed.
func compileGlob(pattern string) func(path string) bool {
	var expression strings.Builder
	expression.WriteString(`(?s)^`)
	if !strings.Contains(pattern, "/") {
		expression.WriteString(`(?:.*/)?`)
	}
	for rest, startsName := strings.TrimPrefix(pattern, "/"), true; rest != ""; {
		piece, length := translate(rest, startsName)
		if length == 0 {
			return nil
		}
		expression.WriteString(piece)
		startsName, rest = rest[length-1] == '/', rest[length:]
	}
	compiled, err := regexp.Compile(expression.String() + `$`)
	if err != nil {
		return nil
	}
	return func(path string) bool { return compiled.MatchString(asLatin1(path)) }
}

// asLatin1 makes a character of each byte, since git matches bytes.
func asLatin1(text string) string {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

// translate returns the expression for the start of a glob, and the length that
// it stands for. That is 0 if it is malformed.
func translate(glob string, startsName bool) (expression string, length int) {
	switch glob[0] {
	case '*':
		after := strings.TrimLeft(glob, "*")
		stars := len(glob) - len(after)
		switch anyDepth := startsName && stars > 1; {
		case anyDepth && strings.HasPrefix(after, "/"):
			return `(?:.*/)?`, stars + 1
		case anyDepth && (after == "" || strings.HasPrefix(after, `\/`)):
			return `.*`, stars
		}
		return `[^/]*`, stars
	case '?':
		return `[^/]`, 1
	case '[':
		return translateClass(glob)
	}
	c, length := literal(glob)
	return fmt.Sprintf(`\x{%x}`, c), length
}

// literal reads one byte, which may follow a backslash.
func literal(glob string) (c byte, length int) {
	switch {
	case glob == "" || glob == `\`:
		return 0, 0
	case glob[0] == '\\':
		return glob[1], 2
	}
	return glob[0], 1
}
