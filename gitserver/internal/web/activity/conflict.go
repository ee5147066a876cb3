package activity

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/browse"
	"github.com/gitshelf/gitshelf/gitserver/internal/web/frame"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

// A file's fields are named by one of these and its escaped path, so that they
// still fit when the list of conflicts has changed.
const (
	choiceField = "choice:"
	textField   = "text:"
	crlfField   = "crlf:"
)

// The choices beside the two sides.
const (
	choiceEdit   = "edit"
	choiceDelete = "delete"
)

type conflictForm struct {
	Files      []conflictFile
	Others     []pathLink
	MoreOthers int
	// Strays are edited texts whose files no longer conflict.
	Strays []stray
}

type conflictFile struct {
	Path, Key string
	Sides     []side
	// Seed is the text to edit from, or nil.
	Seed *string
	CRLF bool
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
	item.Changes, form.MoreOthers = cut(item.Changes, pathsShown)
	for _, change := range item.Changes {
		form.Others = append(form.Others, pathLink{change, r.Site.URL.Commit(r.Project.Name, item.Commit)})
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
	for _, version := range []*gitshelf.ConflictFile{conflict.Merged, conflict.Main, conflict.Kept} {
		if isText(version) {
			file.Seed, file.CRLF = version.Text, strings.Count(*version.Text, "\r\n")*2 > strings.Count(*version.Text, "\n")
			break
		}
	}
	return file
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

type typedFile struct{ path, choice, text string }

func typedFiles(r *frame.Request) (typed []typedFile) {
	for _, field := range slices.Sorted(maps.Keys(r.PostForm)) {
		key, isChoice := strings.CutPrefix(field, choiceField)
		path, err := url.QueryUnescape(key)
		if !isChoice || err != nil {
			continue
		}
		// A browser sends every line ending as CRLF.
		text := strings.ReplaceAll(r.PostFormValue(textField+key), "\r\n", "\n")
		if r.PostForm.Has(crlfField + key) {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		typed = append(typed, typedFile{path: path, choice: r.Field(field), text: text})
	}
	return typed
}

func resolutionOf(r *frame.Request) gitshelf.Resolution {
	choices := gitshelf.Resolution{Seen: r.Field("seen"), Dismiss: r.Field("dismiss") != ""}
	if choices.Dismiss {
		return choices
	}
	choices.Keep = gitshelf.Side(r.Field("rest"))
	for _, file := range typedFiles(r) {
		switch file.choice {
		case choiceEdit:
			choices.Files = append(choices.Files, gitshelf.FileEdit{Path: file.path, Content: []byte(file.text)})
		case choiceDelete:
			choices.Files = append(choices.Files, gitshelf.FileEdit{Path: file.path, Delete: true})
		default:
			choices.Sides = append(choices.Sides, gitshelf.PathSide{Path: file.path, Keep: gitshelf.Side(file.choice)})
		}
	}
	return choices
}

// forgetUnusedTexts has each file that was not being edited start again from
// the present merge. Its old text lacks what main has gained, and would undo it.
func forgetUnusedTexts(r *frame.Request) {
	for field := range r.PostForm {
		if key, isText := strings.CutPrefix(field, textField); isText && r.Field(choiceField+key) != choiceEdit {
			r.PostForm.Del(field)
		}
	}
}

func resolveItem(r *frame.Request) (string, error) {
	item, err := r.Service.ResolveAttention(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), resolutionOf(r))
	if moved, ok := errors.AsType[*gitshelf.Error](err); ok && moved.Code == gitshelf.ErrConflict {
		// Only now may the form take on the present version: after any other
		// refusal, the viewer has not been told that main moved.
		r.PostForm.Del("seen")
		forgetUnusedTexts(r)
		return "", refusal.New(moved.Code, "%s", moved.Message).Paths(moved.Paths...).
			Fix("nothing was changed. The item is shown as it is now, with your choices and text: check them before you go on")
	}
	if err != nil {
		return "", err
	}
	if item.Dismissed {
		r.Notify("The item is dismissed.")
	} else {
		r.Notify("The conflict is resolved.")
	}
	return r.Site.URL.Attention(r.Project.Name), nil
}
