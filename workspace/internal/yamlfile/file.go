// Package yamlfile reads a YAML file strictly, and remembers where each value
// stands. A file keeps the first error that its nodes meet, and they give zero
// values meanwhile, so a reader checks once, at the end.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/refusal"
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

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// Parse returns the root of the file's one document.
func Parse(name string, data []byte) Node {
	root := Node{file: &file{name: name, positions: Positions{"": {name, 1}}}, line: 1}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			root.failSyntax(err)
			return root
		case document.Content[0].ShortTag() == nullTag:
		case root.node != nil:
			root.line = document.Line
			root.Fail(invalid("a second document starts here").Fix("remove the --- and join the two"))
			return root
		default:
			root.node = document.Content[0]
		}
	}
}

func (n Node) failSyntax(err error) {
	problem := err.Error()
	if parts := syntaxError.FindStringSubmatch(problem); parts != nil {
		line, _ := strconv.Atoi(parts[1])
		n.line, problem = max(line, 1), parts[2]
	}
	fix := `near this line, use plain spaces, not tabs or non-breaking ones, and quote each value that starts with a sign, such as "*", or holds ": "`
	if strings.Contains(problem, "UTF-") {
		fix = "save the file as UTF-8"
	}
	n.Fail(invalid("this is not valid YAML: %s", problem).Fix("%s", fix))
}

func invalid(format string, args ...any) refusal.Draft {
	return refusal.New(gitshelf.ErrInvalid, format, args...)
}
