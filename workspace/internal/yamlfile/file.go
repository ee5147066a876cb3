// Package yamlfile reads a YAML file strictly, and remembers where each value
// stands. A file keeps the first error that its nodes meet, and they give zero
// values meanwhile, so a reader checks once, at the end.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Position is a line of a file. The zero value is nowhere.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Wrap puts the position before err's message.
func (p Position) Wrap(err error) error {
	if p == (Position{}) {
		return err
	}
	return Prefix(p.String(), err)
}

// Prefix puts a subject before err's message. A refusal stays one.
func Prefix(subject string, err error) error {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		return refusal.New(refused.Code, "%s: %s", subject, refused.Message).Fix("%s", refused.Fix)
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// Positions are keyed by dotted paths, such as repos.target.
type Positions map[string]Position

// Of returns the position of path, or of the nearest value that holds it.
func (p Positions) Of(path string) Position {
	for {
		if position, ok := p[path]; ok || path == "" {
			return position
		}
		path = path[:max(0, strings.LastIndex(path, "."))]
	}
}

type file struct {
	name      string
	err       error
	positions Positions
	// merged counts the keys that << has brought in, which can grow exponentially.
	merged int
}

// Parse returns the root of the file's one document.
func Parse(name string, data []byte) Node {
	root := Node{file: &file{name: name, positions: Positions{"": {name, 1}}}, line: 1}
	text := root.decode(data)
	all, err := documents(text)
	if err != nil {
		root.failSyntax(text, err)
	}
	for _, document := range all {
		switch {
		case document.Content[0].ShortTag() == nullTag:
		case root.node != nil:
			root.line = document.Line
			root.Fail(refusal.Invalid("a second document starts here").Fix("remove the --- and join the two"))
			return root
		default:
			root.node = document.Content[0]
		}
	}
	return root
}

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
