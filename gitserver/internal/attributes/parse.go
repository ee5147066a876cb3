package attributes

import (
	"slices"
	"strconv"
	"strings"
)

// maxLineBytes is the length from which git ignores a line.
const maxLineBytes = 2048

// file is what one .gitattributes says about the filter attribute.
type file struct {
	rules []rule
	// macros count only in the root's file.
	macros map[string][]string
}

type rule struct {
	matches func(path string) bool
	// states are words such as filter=lfs, -text or a macro's name.
	states []string
}

func parse(text string) *file {
	f := &file{macros: map[string][]string{}}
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
			if matches := compileGlob(pattern); matches != nil {
				f.rules = append(f.rules, rule{matches, states})
			}
		}
	}
	return f
}

// decided holds each attribute's first state found, going from the last line of
// the deepest file upwards, which is git's order of precedence.
type decided map[string]string

func (d decided) take(states []string, macros map[string][]string) {
	for _, state := range slices.Backward(states) {
		name, _, _ := strings.Cut(strings.TrimLeft(state, "-!"), "=")
		if _, known := d[name]; !known {
			if d[name] = state; state == name {
				d.take(macros[name], macros)
			}
		}
	}
}
