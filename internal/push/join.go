package push

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/push/merge"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// proseEndings are those of documents other than Markdown. In code or data, two additions that
// are each right can be wrong together.
var proseEndings = []string{".txt", ".text", ".rst", ".adoc", ".asciidoc", ".org", ".log"}

// joinConflicts settles the conflicts of a shelf in which both sides can stay.
func (p *Push) joinConflicts(result merge.Result, ours, theirs *odb.Node) (merge.Result, error) {
	var edits []odb.Edit
	for _, name := range result.Conflicts {
		stages := result.Stages[name]
		v := versions{base: stages.Base, main: stages.Ours, kept: stages.Theirs}
		if plain, err := p.isConflictOfLines(name, v, result.Marked, ours, theirs); err != nil {
			return result, err
		} else if !plain {
			continue
		}
		joined, ok, err := p.join(result.Marked, name, v)
		if err != nil {
			return result, err
		}
		if ok {
			edits = append(edits, editTo(name, joined))
		}
	}
	return result.Settle(p.store, edits)
}

// isConflictOfLines is false where names conflict too: a folder is in the way, or two files
// meet by a rename, and git's stage is then a merge that may hold markers.
func (p *Push) isConflictOfLines(name string, v versions, marked odb.ID, ours, theirs *odb.Node) (bool, error) {
	var found [3]odb.Entry
	for i, tree := range []odb.ID{marked, ours.Tree, theirs.Tree} {
		var err error
		if found[i], err = p.fileAt(tree, name); err != nil {
			return false, err
		}
	}
	return odb.IsRegular(found[0]) && (v.base.Mode != filemode.Empty || found[1] == v.main && found[2] == v.kept), nil
}

// join returns the file with the lines of both sides, if it may have them. Tree has its attributes.
func (p *Push) join(tree odb.ID, name string, v versions) (_ odb.Entry, ok bool, _ error) {
	driver, err := p.judge.Attributes.Merging(tree, name)
	if err != nil || driver == attributes.MergeOtherwise {
		return odb.Entry{}, false, err
	}
	if isProse(name) {
		if joined, ok, err := v.joinAdditions(p.store); ok || err != nil {
			return joined, ok, err
		}
	}
	if driver != attributes.MergeUnion {
		return odb.Entry{}, false, nil
	}
	h, err := v.hunks(p.store)
	if err != nil || h == nil {
		return odb.Entry{}, false, err
	}
	joined, err := h.keep(p.store, gitshelf.SideBoth)
	return joined, true, err
}

func isProse(name string) bool {
	return document.KindOf(odb.Entry{Name: name}) == document.Markdown || slices.Contains(proseEndings, strings.ToLower(path.Ext(name)))
}

// joinAdditions reports false unless each side only adds lines, and none to the front matter,
// where a key must not come twice.
func (v versions) joinAdditions(store *odb.Store) (_ odb.Entry, ok bool, err error) {
	var files [3]lineFile
	for i, entry := range []odb.Entry{v.base, v.main, v.kept} {
		if files[i], ok, err = linesAt(store, entry); err != nil || !ok || !files[i].readable {
			return odb.Entry{}, false, err
		}
	}
	base, main, kept := files[0], files[1], files[2]
	text, ok := linediff.JoinAdditions(base.text, main.text, kept.text)
	matter := matterOf(base.text)
	if !ok || slices.ContainsFunc([]string{main.text, kept.text, text}, func(side string) bool { return matterOf(side) != matter }) {
		return odb.Entry{}, false, nil
	}
	content, err := merged(base.mark, main.mark, kept.mark).save(text)
	return odb.Entry{Mode: merged(v.base.Mode, v.main.Mode, v.kept.Mode), Hash: store.Put(plumbing.BlobObject, content)}, true, err
}

func matterOf(text string) string {
	matter, _ := frontmatter.Split(textfile.WithLF(text))
	return matter
}

func editTo(name string, entry odb.Entry) odb.Edit {
	return odb.Edit{Path: name, Mode: entry.Mode, ID: entry.Hash}
}
