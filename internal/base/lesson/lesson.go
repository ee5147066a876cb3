// Package lesson says which of a shelf's files are lessons, and reads and writes
// the two fields of their front matter: sources and supersedes.
package lesson

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/rule"
)

// Folder holds the lessons.
const Folder = "memory"

// Unnamed stands for a lesson in Folder that has no name yet, to read other lessons' names from.
const Unnamed = Folder + "/new.md"

// MaxSources is how many sources of one lesson count.
const MaxSources = 20

const sourcesKey, supersedesKey = "sources", "supersedes"

var endings = []string{".md", ".markdown", ".mdown", ".mkd", ".mdx", ".mdc", ".txt", ".rst", ".adoc", ""}

// Is reports whether a path is that of a lesson. No file that agents load as
// instructions is one, so nothing that is done to lessons can touch a rule.
func Is(name string) bool {
	return strings.HasPrefix(name, Folder+"/") && !IsHidden(name) && !rule.Instructs(name) &&
		name != Folder+"/README.md" && path.Base(name) != "MANIFEST.md" && slices.Contains(endings, strings.ToLower(path.Ext(name)))
}

// IsHidden reports whether a path is or lies in a dotfile, such as .gitkeep.
func IsHidden(name string) bool { return strings.Contains("/"+name, "/.") }

// Matter is what a lesson's front matter says.
type Matter struct {
	Sources []gitshelf.LessonSource
	// Supersedes has the names as they were written. See Candidates.
	Supersedes []string
	// otherSources are entries that cite no code, such as links. They are kept as they are.
	otherSources []*yaml.Node
	// entries are those that Sources were read from, which may have more fields, and comments.
	entries []*yaml.Node
}

// OtherSources returns the entries that are only text, such as a link or a bare path.
func (m Matter) OtherSources() (texts []string) {
	for _, item := range m.otherSources {
		if item.Value != "" {
			texts = append(texts, item.Value)
		}
	}
	return texts
}

// Split takes the two fields out of a text with LF line endings. Each is read by
// itself, so that a broken title spoils neither, and one that does not parse stays in the text.
func Split(text string) (m Matter, rest string) {
	matter, body := frontmatter.Split(text)
	var kept strings.Builder
	for _, field := range frontmatter.Fields(matter) {
		if !m.take(field) {
			kept.WriteString(field.Source())
		}
	}
	switch others := strings.TrimRight(kept.String(), "\n"); {
	case kept.Len() == len(matter):
		return m, text
	case strings.TrimSpace(others) == "":
		return m, strings.TrimLeft(body, "\n")
	default:
		return m, "---\n" + others + "\n---\n" + body
	}
}

func (m *Matter) take(field frontmatter.Field) bool {
	key := strings.ToLower(field.Key)
	if key != sourcesKey && key != supersedesKey {
		return false
	}
	mapping := frontmatter.Mapping(field.Source())
	if mapping == nil {
		return false
	}
	for _, item := range items(mapping.Content[1]) {
		switch source := sourceOf(item); {
		case key == supersedesKey:
			// YAML takes a wiki's [[link]] for a list in a list.
			for len(item.Content) == 1 {
				item = item.Content[0]
			}
			if item.Value != "" {
				m.Supersedes = append(m.Supersedes, item.Value)
			}
		case source.Path == "" || len(m.Sources) == MaxSources:
			m.otherSources = append(m.otherSources, item)
		default:
			m.Sources, m.entries = append(m.Sources, source), append(m.entries, item)
		}
	}
	return true
}

// items takes a single value for a list of one.
func items(value *yaml.Node) []*yaml.Node {
	switch {
	case value.Kind == yaml.SequenceNode:
		return value.Content
	case value.Tag == "!!null":
		return nil
	}
	return []*yaml.Node{value}
}

func sourceOf(item *yaml.Node) (source gitshelf.LessonSource) {
	if item.Kind != yaml.MappingNode {
		return source
	}
	for pair := range slices.Chunk(item.Content, 2) {
		switch value := strings.TrimSpace(cmp.Or(pair[1].Alias, pair[1]).Value); strings.ToLower(pair[0].Value) {
		case "repository", "repo", "url":
			source.Repository = value
		case "path":
			source.Path = value
		case "version":
			source.Version = value
		case "commit":
			source.Commit = value
		}
	}
	return source
}

// keepRemarks gives a source's new entry the comments and the other fields of its old one.
func keepRemarks(old, entry *yaml.Node) {
	entry.HeadComment, entry.FootComment = old.HeadComment, old.FootComment
	for pair := range slices.Chunk(old.Content, 2) {
		at := slices.IndexFunc(entry.Content, func(node *yaml.Node) bool { return node.Value == pair[0].Value })
		switch {
		case at >= 0 && at%2 == 0:
			entry.Content[at], entry.Content[at+1].LineComment = pair[0], pair[1].LineComment
		case sourceOf(&yaml.Node{Kind: yaml.MappingNode, Content: pair}) == gitshelf.LessonSource{} && at < 0:
			entry.Content = append(entry.Content, pair[0], cmp.Or(pair[1].Alias, pair[1]))
		}
	}
}

// Join is the reverse of Split.
func (m Matter) Join(rest string) string {
	type written struct {
		Repository string `yaml:"repository,omitempty"`
		Path       string `yaml:"path"`
		Version    string `yaml:"version,omitempty"`
		Commit     string `yaml:"commit,omitempty"`
	}
	var fields struct {
		Sources    []*yaml.Node `yaml:"sources,omitempty"`
		Supersedes []string     `yaml:"supersedes,omitempty"`
	}
	for _, source := range m.Sources {
		var item yaml.Node
		_ = item.Encode(written(source)) // strings cannot fail
		if at := slices.IndexFunc(m.entries, func(entry *yaml.Node) bool { return sourceOf(entry).Path == source.Path }); at >= 0 {
			keepRemarks(m.entries[at], &item)
		}
		fields.Sources = append(fields.Sources, &item)
	}
	fields.Sources, fields.Supersedes = append(fields.Sources, m.otherSources...), m.Supersedes
	if len(fields.Sources)+len(fields.Supersedes) == 0 {
		return rest
	}
	var own strings.Builder
	encoder := yaml.NewEncoder(&own)
	encoder.SetIndent(2)
	_ = encoder.Encode(fields) // all of it was parsed or is a string
	// TOML cannot share a block with YAML, so it becomes part of the body.
	if matter, body := frontmatter.Split(rest); matter != "" && !strings.HasPrefix(strings.TrimSpace(rest), "+++") {
		return "---\n" + matter + "\n" + own.String() + "---\n" + body
	}
	return "---\n" + own.String() + "---\n" + rest
}

// Candidates returns the paths that a name may stand for in the lesson at from, the likeliest first.
// A name is a path from the shelf's root or from the lesson's folder, with or without .md.
func Candidates(from, name string) (paths []string) {
	name, _, _ = strings.Cut(strings.Trim(strings.TrimSpace(name), "[]"), "|")
	folders := []string{path.Dir(from), Folder}
	if strings.Contains(name, "/") && !strings.HasPrefix(name, ".") {
		folders = slices.Insert(folders, 0, "")
	}
	for _, folder := range folders {
		full := strings.TrimPrefix(path.Join(folder, name), "/")
		paths = append(paths, full, full+".md")
	}
	return paths
}

// SourceID names one version of one source. It is a digest, so that the journal holds none of a lesson's text.
func SourceID(source gitshelf.LessonSource) string {
	const bytes = 10
	sum := sha256.Sum256([]byte(source.Repository + "\x00" + source.Path + "\x00" + source.Version + "\x00" + source.Commit))
	return hex.EncodeToString(sum[:bytes])
}
