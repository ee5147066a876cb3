package yamlfile

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const nullTag = "!!null"

// Node is one value of a file, or the absence of one. No error of its methods
// quotes a value, which may be a secret in the wrong place.
type Node struct {
	// Key is the node's key in its mapping.
	Key string

	file *file
	node *yaml.Node
	path string
	line int
}

// Err returns the file's first error.
func (n Node) Err() error { return n.file.err }

// Fail records err at the node's line, unless it is nil.
func (n Node) Fail(err error) {
	if n.file.err == nil {
		n.file.err = Position{n.file.name, n.line}.Wrap(err)
	}
}

// Expected fails the node for not being what it should.
func (n Node) Expected(what, example string) {
	n.refuseLookalikes()
	n.Fail(refusal.Invalid("%s must be %s", n.name(), what).Fix("write it like %s", example))
}

func (n Node) name() string { return cmp.Or(n.path, "the file") }

// Positions returns where the node stands, and all that was read under it.
func (n Node) Positions() Positions {
	under := Positions{"": n.file.positions[n.path]}
	for path, position := range n.file.positions {
		if rest, ok := strings.CutPrefix(path, n.path+"."); ok || n.path == "" {
			under[rest] = position
		}
	}
	return under
}

// Written reports whether the node's key is there, even with no value.
func (n Node) Written() bool { return n.node != nil }

// Empty reports whether the node is absent or null.
func (n Node) Empty() bool { return n.node == nil || n.node.ShortTag() == nullTag }

// Filled refuses a key with no value. It is for a setting whose default is the
// less safe choice.
func (n Node) Filled() Node {
	if n.Written() && (n.Empty() || n.IsText() && n.node.Value == "") {
		n.Fail(refusal.Invalid("%s has no value", n.path).Fix("give it one, or leave the key out for the default"))
	}
	return n
}

// IsText reports whether the node is a single value.
func (n Node) IsText() bool { return !n.Empty() && n.node.Kind == yaml.ScalarNode }

// Text returns a single value as it was written, so that 1.10 is not 1.1.
func (n Node) Text() string {
	n.refuseLookalikes()
	return n.Prose()
}

// Prose is Text for a value that only people read, in which any character may be meant.
func (n Node) Prose() string {
	if n.IsText() {
		return n.node.Value
	}
	if !n.Empty() {
		n.Expected("a single value", `"text", in quotes if it starts with { or [`)
	}
	return ""
}

// Path returns a file's name, which is relative to this file's folder.
func (n Node) Path() string {
	path := n.Text()
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(n.file.name), path)
}

// Bool returns false for an empty node.
func (n Node) Bool() (value bool) {
	if !n.Empty() && n.node.Decode(&value) != nil {
		n.Expected("true or false", n.Key+": true")
	}
	return value
}

// IsBool reports whether Bool would succeed on a value: yes and no count too.
func (n Node) IsBool() bool { return n.IsText() && n.node.Decode(new(bool)) == nil }

// List returns the items of a sequence.
func (n Node) List() (items []Node) {
	if n.Empty() {
		return nil
	}
	if n.node.Kind != yaml.SequenceNode {
		n.Expected("a list", "[one, two], or with a dash before each item")
		return nil
	}
	items = []Node{}
	for i, item := range n.node.Content {
		items = append(items, n.child(strconv.Itoa(i), item.Line, item))
	}
	return items
}

// Texts returns the items of a sequence of single values.
func (n Node) Texts() []string {
	items := n.List()
	if items == nil {
		return nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if item.Empty() {
			item.Expected("a value", `"null" or "", in quotes`)
		}
		texts[i] = item.Text()
	}
	return texts
}

func (n Node) child(key string, line int, value *yaml.Node) Node {
	child := Node{Key: key, file: n.file, node: resolve(value), path: strings.TrimPrefix(n.path+"."+key, "."), line: line}
	n.file.positions[child.path] = Position{n.file.name, line}
	if value != nil && strings.HasPrefix(value.Tag, "!") && !strings.HasPrefix(value.Tag, "!!") {
		child.Fail(refusal.Invalid("%s has a YAML tag, which means nothing here", child.path).Fix("put a value that starts with ! in quotes"))
	}
	return child
}

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
