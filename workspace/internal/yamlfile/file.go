// Package yamlfile reads a YAML file strictly, and remembers where each value
// stands. A file keeps the first error that its nodes meet, and they give zero
// values meanwhile, so a reader checks once, at the end.
package yamlfile

import (
	"errors"
	"fmt"
	"strings"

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
