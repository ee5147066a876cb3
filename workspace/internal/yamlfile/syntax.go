package yamlfile

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

var (
	parserPrefix = regexp.MustCompile(`^yaml: (?:line \d+: )?`)
	// strays break a file, though the parser may stumble only on a later line.
	strays = []mistake{
		{regexp.MustCompile("^```"), "a Markdown code fence", "remove it, and the one at the end"},
		{regexp.MustCompile(`^<<<<<<< `), "a merge conflict", "keep one side, and remove the markers"},
		{regexp.MustCompile(`^(?:[ -]*|[ -]*[\w.-]+:)[` + oddSpaces + `]`), oddSpace.what, oddSpace.fix},
	}
	tabIndent = regexp.MustCompile(`^[ -]*\t`)
)

func documents(text string) (all []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, document)
	}
}

// failSyntax finds the line by which the text has this error. The parser's own
// number is often that of the mapping around it, and sometimes missing.
func (n Node) failSyntax(text string, cause error) {
	lines := slices.Collect(strings.Lines(text))
	last := sort.Search(len(lines)-1, func(i int) bool {
		_, err := documents(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == cause.Error()
	})
	for i, line := range lines[:last+1] {
		for _, m := range strays {
			n.line = i + 1
			if m.pattern.MatchString(line) {
				n.Fail(refusal.Invalid("this line has %s", m.what).Fix("%s", m.fix))
			}
		}
	}
	problem := parserPrefix.ReplaceAllString(cause.Error(), "")
	fix := `near this line, check the indentation, put a space after each key's colon, and quote each value that starts with a sign, such as "*", or holds ": " or braces`
	switch {
	case tabIndent.MatchString(lines[last]):
		fix = "indent with spaces, not tabs"
	case strings.Contains(problem, "unknown anchor"):
		fix = "define it above with &, or quote a value that starts with *"
	case strings.Contains(problem, "control characters"):
		fix = "retype the line, and save the file as UTF-8"
	}
	n.Fail(refusal.Invalid("this is not valid YAML: %s", problem).Fix("%s", fix))
}
