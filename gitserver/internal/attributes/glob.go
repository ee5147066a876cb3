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
	// git matches bytes, so each becomes one character.
	segments := strings.Split(asLatin1(strings.TrimPrefix(pattern, "/")), "/")
	for i, segment := range segments {
		last, anyDepth := i == len(segments)-1, len(segment) > 1 && strings.Trim(segment, "*") == ""
		switch {
		case anyDepth && last:
			expression.WriteString(`.*`)
		case anyDepth:
			expression.WriteString(`(?:.*/)?`)
		case !translateSegment(&expression, []rune(segment)):
			return nil
		case !last:
			expression.WriteString(`/`)
		}
	}
	compiled, err := regexp.Compile(expression.String() + `$`)
	if err != nil {
		return nil
	}
	return func(path string) bool { return compiled.MatchString(asLatin1(path)) }
}

func asLatin1(text string) string {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

func translateSegment(to *strings.Builder, glob []rune) bool {
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; c {
		case '*':
			to.WriteString(`[^/]*`)
		case '?':
			to.WriteString(`[^/]`)
		case '[':
			length := translateClass(to, glob[i+1:])
			if i += length; length == 0 {
				return false
			}
		case '\\':
			if i++; i == len(glob) {
				return false
			}
			fallthrough
		default:
			fmt.Fprintf(to, `\x{%x}`, glob[i])
		}
	}
	return true
}

var namedClass = regexp.MustCompile(`^\[:[a-z]+:\]`)

// translateClass takes what follows a '[', and returns its length up to and
// with the ']', or 0 if there is none.
func translateClass(to *strings.Builder, glob []rune) int {
	to.WriteString(`[`)
	start := 0
	if len(glob) > 0 && (glob[0] == '!' || glob[0] == '^') {
		to.WriteString(`^/`)
		start++
	}
	// low is the character before, while it can start a range.
	low := rune(-1)
	for i := start; i < len(glob); i++ {
		c, isRange := glob[i], false
		if name := namedClass.FindString(string(glob[i:min(i+12, len(glob))])); name != "" {
			to.WriteString(name)
			i, low = i+len(name)-1, -1
			continue
		}
		switch {
		case c == ']' && i > start:
			to.WriteString(`]`)
			return i + 1
		case c == '-' && low >= 0 && i+1 < len(glob) && glob[i+1] != ']':
			i++
			c, isRange = glob[i], true
		}
		if c == '\\' && i+1 < len(glob) {
			i++
			c = glob[i]
		}
		if !isRange {
			fmt.Fprintf(to, `\x{%x}`, c)
			low = c
			continue
		}
		if c >= low {
			fmt.Fprintf(to, `\x{%x}-\x{%x}`, low, c)
		}
		low = -1
	}
	return 0
}
