package attributes

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxLineBytes is the length from which git ignores a line.
const maxLineBytes = 2048

// file is one .gitattributes.
type file struct {
	rules []rule
	// globBytes is the length of the patterns that are not simple.
	globBytes int
	// macros count only in the root's file.
	macros map[string][]string
}

type rule struct {
	matches func(path string) bool
	// states are words such as filter=lfs, -text or a macro's name.
	states []string
}

func parse(text string) *file {
	f := &file{macros: map[string][]string{"binary": {"-diff", "-merge", "-text"}}}
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		// git stops at a NUL, so a file in UTF-16 says nothing.
		line, _, _ = strings.Cut(strings.TrimSuffix(line, "\r"), "\x00")
		pattern, states := splitLine(line)
		if pattern == "" || len(line) >= maxLineBytes || slices.ContainsFunc(states, isMalformed) {
			continue
		}
		if name, ok := strings.CutPrefix(pattern, "[attr]"); ok && name != "" {
			f.macros[name] = states
		} else if !strings.HasPrefix(pattern, "!") {
			f.addRule(pattern, states)
		}
	}
	return f
}

var (
	quotedPattern = regexp.MustCompile(`^"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*)"`)
	escape        = regexp.MustCompile(`\\(?:[0-3]..|.)`)
	wellFormed    = regexp.MustCompile(`^[-!]?[\w.][\w.-]*(?:=|$)`)
)

// isMalformed holds for a state that has git ignore its whole line, such as the
// # of a comment after the states.
func isMalformed(state string) bool { return !wellFormed.MatchString(state) }

func isBlank(r rune) bool { return r == ' ' || r == '\t' || r == '\r' }

// splitLine returns no pattern for a comment or a blank line.
func splitLine(line string) (pattern string, states []string) {
	line = strings.TrimLeftFunc(line, isBlank)
	if line == "" || line[0] == '#' {
		return "", nil
	}
	if quoted := quotedPattern.FindStringSubmatch(line); quoted != nil {
		pattern, _, _ = strings.Cut(escape.ReplaceAllStringFunc(quoted[1], unescape), "\x00")
		return pattern, strings.FieldsFunc(line[len(quoted[0]):], isBlank)
	}
	words := strings.FieldsFunc(line, isBlank)
	return words[0], words[1:]
}

func unescape(sequence string) string {
	text, _ := strconv.Unquote(`"` + sequence + `"`) // quotedPattern has checked it
	return text
}

func (f *file) addRule(pattern string, states []string) {
	matches := simpleMatcher(pattern)
	if matches == nil {
		f.globBytes += len(pattern)
		if f.globBytes <= maxGlobBytes {
			matches = compileGlob(pattern)
		}
	}
	if matches != nil {
		f.rules = append(f.rules, rule{matches, states})
	}
}

// decided holds each attribute's first state found, going from the last line of
// the deepest file upwards, which is git's order of precedence.
type decided map[string]string

// take returns the number of states that it looked at.
func (d decided) take(states []string, macros map[string][]string) int {
	count := len(states)
	for _, state := range slices.Backward(states) {
		name, _, _ := strings.Cut(strings.TrimLeft(state, "-!"), "=")
		if _, known := d[name]; !known {
			d[name] = state
			if state == name {
				count += d.take(macros[name], macros)
			}
		}
	}
	return count
}

func (d decided) conversions() Conversions {
	// crlf is the old name of text, and eol implies text where neither is given.
	text := d["text"]
	if text == "" || text == "!text" {
		text = strings.Replace(d["crlf"], "crlf", "text", 1)
	}
	unspecified := text == "" || text == "!text"
	return Conversions{
		LFS:       d["filter"] == "filter=lfs",
		LineFeeds: text == "text" || text == "text=input" || unspecified && (d["eol"] == "eol=lf" || d["eol"] == "eol=crlf"),
		Rewritten: d["ident"] == "ident" || strings.HasPrefix(d["working-tree-encoding"], "working-tree-encoding"),
	}
}
