package manifest

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Lengths in runes, before escaping.
const (
	maxTitle   = 80
	maxSummary = 160
)

// description is what a row says of a document, as plain text.
type description struct{ title, summary string }

// kind is all that a description takes from a file's name and mode.
type kind uint8

const (
	otherFile kind = iota
	markdownFile
	symlink
)

type blobKey struct {
	id   plumbing.Hash
	kind kind
}

func kindOf(entry object.TreeEntry) kind {
	if entry.Mode == filemode.Symlink {
		return symlink
	}
	switch strings.ToLower(path.Ext(entry.Name)) {
	case ".md", ".markdown", ".mdown", ".mkd", ".mdx", ".mdc":
		return markdownFile
	}
	return otherFile
}

func (u *update) describeEntry(path string, entry object.TreeEntry) (description, error) {
	if entry.Mode == filemode.Submodule {
		return description{title: oneLine(entry.Name, maxTitle), summary: "Git submodule."}, nil
	}
	key := blobKey{id: entry.Hash, kind: kindOf(entry)}
	desc, ok := u.builder.descriptions.Get(key)
	if !ok {
		content, err := u.readBlob(path, entry.Hash)
		if err != nil {
			return description{}, err
		}
		desc = describe(key.kind, content)
		u.builder.descriptions.Add(key, desc)
	}
	if desc.title == "" {
		desc.title = oneLine(entry.Name, maxTitle)
	}
	return desc, nil
}

// describe never fails. It leaves the title empty if the content offers none.
func describe(k kind, content []byte) description {
	head := content[:min(len(content), maxRead)]
	if k == symlink {
		return description{summary: oneLine("Symbolic link to "+string(head), maxSummary)}
	}
	if bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/")) {
		return description{summary: "Git LFS pointer; the content is stored apart."}
	}
	cut := len(head) < len(content)
	text, known := decode(head, cut)
	switch {
	case strings.IndexByte(text, 0) >= 0:
		return description{summary: "Binary file."}
	case !known:
		return description{summary: "Binary file, or text in an unknown encoding."}
	case !cut && strings.TrimSpace(text) == "":
		return description{summary: "Empty file."}
	case k != markdownFile:
		return description{summary: "Text file, not Markdown."}
	}
	desc, body := splitFrontMatter(text)
	if desc.title != "" && desc.summary != "" {
		return desc
	}
	found := describeMarkdown(body, cut)
	return description{title: cmp.Or(desc.title, found.title), summary: cmp.Or(desc.summary, found.summary)}
}
