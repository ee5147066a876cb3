package attributes

import (
	"fmt"
	"regexp"
	"strings"
)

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
