package activity

import (
	"net/url"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/textarea"
)

// A file's fields are named by one of these and its escaped path, so that they
// still fit when the list of conflicts has changed.
const (
	choiceField = "choice:"
	textField   = "text:"
)

// The choices beside the two sides.
const (
	choiceEdit   = "edit"
	choiceDelete = "delete"
)

type conflictForm struct {
	Files []conflictFile
	// Earlier is what had landed before the item.
	Earlier     []pathLink
	MoreEarlier int
	// Strays are edited texts whose files no longer conflict.
	Strays []stray
}

type conflictFile struct {
	Path, Key string
	Sides     []side
	// Seed is the text to edit from, or nil.
	Seed *string
	// MayKeepBoth says that both sides are text.
	MayKeepBoth bool
	Undone      bool
}

type side struct {
	Value       gitshelf.Side
	Label, Link string
	// File is nil where the side has nothing.
	File *gitshelf.ConflictFile
	// Diff is from the base, when the side is text.
	Diff *browse.FileDiff
}

type stray struct{ Path, Text string }

func newConflictForm(r *frame.Request, item gitshelf.AttentionView) (form conflictForm) {
	for _, conflict := range item.Conflicts {
		form.Files = append(form.Files, newConflictFile(r, conflict))
	}
	item.Landed, form.MoreEarlier = cut(item.Landed, pathsShown)
	for _, change := range item.Landed {
		form.Earlier = append(form.Earlier, pathLink{change, r.Site.URL.History(r.Project.Name, "", change.Path)})
	}
	for _, typed := range typedFiles(r) {
		shown := slices.ContainsFunc(form.Files, func(file conflictFile) bool { return file.Path == typed.path && file.Seed != nil })
		if typed.choice == choiceEdit && !shown {
			form.Strays = append(form.Strays, stray{typed.path, typed.text})
		}
	}
	return form
}

func newConflictFile(r *frame.Request, conflict gitshelf.Conflict) conflictFile {
	file := conflictFile{Path: conflict.Path, Key: url.QueryEscape(conflict.Path), Sides: []side{
		newSide(r, conflict, gitshelf.SideMain, "Keep what main has", conflict.Main),
		newSide(r, conflict, gitshelf.SideKept, "Take what was pushed", conflict.Kept),
	}}
	file.MayKeepBoth, file.Undone = conflict.Merged != nil, conflict.Undone
	if seed, ok := seedOf(conflict); ok {
		file.Seed = new(textarea.Editable(seed))
	}
	return file
}

// seedOf is the version that an edit starts from.
func seedOf(conflict gitshelf.Conflict) (text string, ok bool) {
	for _, version := range []*gitshelf.ConflictFile{conflict.Merged, conflict.Main, conflict.Kept} {
		if isText(version) {
			return *version.Text, true
		}
	}
	return "", false
}

func isText(file *gitshelf.ConflictFile) bool {
	return file != nil && file.Text != nil && file.Type == gitshelf.EntryFile
}

func newSide(r *frame.Request, conflict gitshelf.Conflict, value gitshelf.Side, label string, file *gitshelf.ConflictFile) side {
	shown := side{Value: value, Label: label, File: file}
	switch {
	case file == nil || file.Commit == "":
	case file.Type == gitshelf.EntryFolder:
		shown.Link = r.Site.URL.Tree(r.Project.Name, file.Commit, file.Path)
	default:
		shown.Link = r.Site.URL.Document(r.Project.Name, file.Commit, file.Path)
	}
	if isText(file) {
		var base string
		if isText(conflict.Base) {
			base = *conflict.Base.Text
		}
		shown.Diff = new(browse.CompareTexts(conflict.Path, base, *file.Text))
	}
	return shown
}
