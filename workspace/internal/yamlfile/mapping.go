package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const maxMerged = 10_000

// Pairs returns the values of a mapping in the order written, with those that
// << merges in.
func (n Node) Pairs() (values []Node) {
	if n.Empty() {
		return nil
	}
	for _, pair := range n.flatten(n.node) {
		value := n.child(pair.key.Value, pair.key.Line, pair.value)
		value.checkKey()
		values = append(values, value)
	}
	return values
}

// Fields returns the values of a mapping under each known key, written or not.
// Any other key is an error, but for one that starts with x-, which is a place
// for anchors.
func (n Node) Fields(known ...string) map[string]Node {
	fields := make(map[string]Node, len(known))
	for _, key := range known {
		fields[key] = Node{Key: key, file: n.file, path: strings.TrimPrefix(n.path+"."+key, "."), line: n.line}
	}
	for _, value := range n.Pairs() {
		if !slices.Contains(known, value.Key) && !strings.HasPrefix(value.Key, "x-") {
			// Without a space after its colon, a key runs on into its value.
			key, _, joined := strings.Cut(value.Key, ":")
			fix := Suggest(key, known)
			if joined {
				fix = "put a space after its colon"
			}
			value.Fail(refusal.Invalid("unknown key %.40q", key).Fix("%s", fix))
		}
		fields[value.Key] = value
	}
	return fields
}

type pair struct{ key, value *yaml.Node }

func (n Node) flatten(mapping *yaml.Node) (pairs []pair) {
	if mapping.Kind != yaml.MappingNode {
		n.Expected("a mapping", "{key: value}, or with each key on an indented line of its own")
		return nil
	}
	lines := n.ownKeys(mapping)
	for entry := range slices.Chunk(mapping.Content, 2) {
		key := resolve(entry[0])
		if key.ShortTag() != "!!merge" {
			pairs = append(pairs, pair{key, entry[1]})
			continue
		}
		for _, merged := range n.merge(resolve(entry[1])) {
			if lines[merged.key.Value] == 0 {
				lines[merged.key.Value] = merged.key.Line
				pairs = append(pairs, merged)
			}
		}
	}
	return pairs
}

// ownKeys returns the line of each key, and refuses one that comes twice.
func (n Node) ownKeys(mapping *yaml.Node) map[string]int {
	lines := map[string]int{}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key := resolve(entry[0])
		n.line = key.Line
		if key.Kind != yaml.ScalarNode {
			n.Expected("a mapping with names as its keys", `{key: "{{value}}"}, with quotes around braces that are text`)
		} else if first, twice := lines[key.Value]; twice {
			n.Fail(refusal.Invalid("the key %.40q is already on line %d", key.Value, first).Fix("join the two, or rename one"))
		}
		lines[key.Value] = key.Line
	}
	return lines
}

func (n Node) merge(value *yaml.Node) (pairs []pair) {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		n.file.merged += 1 + len(resolve(source).Content)/2
		if n.file.merged > maxMerged {
			n.Fail(refusal.Invalid("<< merges a mapping into itself, or more than %d keys", maxMerged).Fix("write the keys out"))
			return nil
		}
		pairs = append(pairs, n.flatten(resolve(source))...)
	}
	return pairs
}

// Suggest returns the fix for a name that is none of known, which is not
// empty: the nearest, and then all of them.
func Suggest(name string, known []string) string {
	name = strings.ToLower(fmt.Sprintf("%.100s", name))
	distance := func(other string) int { return levenshtein.ComputeDistance(name, strings.ToLower(other)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if len(known) == 1 {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	return fmt.Sprintf("did you mean %s? The choices are %s", nearest, strings.Join(known, ", "))
}
