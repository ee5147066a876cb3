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

var (
	namedClass = regexp.MustCompile(`^\[:([^\]]{0,16}):\]`)
	// namedRanges holds each class as pairs of a first and a last byte.
	namedRanges = map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
		"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
	}
)

type byteSet [256]bool

func (s *byteSet) add(first, last byte) {
	for c := int(first); c <= int(last); c++ {
		s[c] = true
	}
}

// translateClass is translate for a glob that starts with '['.
func translateClass(glob string) (expression string, length int) {
	rest := glob[1:]
	negated := strings.HasPrefix(rest, "!") || strings.HasPrefix(rest, "^")
	if negated {
		rest = rest[1:]
	}
	var set byteSet
	for first := true; first || !strings.HasPrefix(rest, "]"); first = false {
		length := set.addMember(rest)
		if length == 0 {
			return "", 0
		}
		rest = rest[length:]
	}
	return set.expression(negated), len(glob) - len(rest) + 1
}

// addMember reads a named class, a range or a byte, and returns its length, or 0.
func (s *byteSet) addMember(glob string) int {
	if named := namedClass.FindStringSubmatch(glob); named != nil {
		ranges, known := namedRanges[named[1]]
		if !known {
			return 0
		}
		for ; ranges != ""; ranges = ranges[2:] {
			s.add(ranges[0], ranges[1])
		}
		return len(named[0])
	}
	first, length := literal(glob)
	s.add(first, first)
	if end, isRange := strings.CutPrefix(glob[length:], "-"); isRange && !strings.HasPrefix(end, "]") {
		last, more := literal(end)
		s.add(first, last)
		return length + 1 + more
	}
	return length
}

// expression never matches a slash. It has the NUL, which no path holds, so as
// not to be empty.
func (s *byteSet) expression(negated bool) string {
	holds := func(c int) bool { return c < len(s) && c != '/' && s[c] != negated }
	var class strings.Builder
	for c := 1; c < len(s); c++ {
		if first := c; holds(c) {
			for holds(c + 1) {
				c++
			}
			fmt.Fprintf(&class, `\x{%x}-\x{%x}`, first, c)
		}
	}
	return `[\x00` + class.String() + `]`
}
