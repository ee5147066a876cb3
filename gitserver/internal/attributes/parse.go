package attributes

import (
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
	isBlank := func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		line = strings.TrimFunc(line, isBlank)
		if line == "" || line[0] == '#' || len(line) >= maxLineBytes {
			continue
		}
		words := strings.FieldsFunc(line, isBlank)
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			pattern, _ := strconv.Unquote(quoted)
			words = append([]string{pattern}, strings.FieldsFunc(line[len(quoted):], isBlank)...)
		}
		pattern, states := words[0], words[1:]
		if name, ok := strings.CutPrefix(pattern, "[attr]"); ok && name != "" {
			f.macros[name] = states
		} else if !strings.HasPrefix(pattern, "!") {
			f.addRule(pattern, states)
		}
	}
	return f
}

func (f *file) addRule(pattern string, states []string) {
	matches := simpleMatcher(pattern)
	if matches == nil {
		if f.globBytes += len(pattern); f.globBytes <= maxGlobBytes {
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
			if d[name] = state; state == name {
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
