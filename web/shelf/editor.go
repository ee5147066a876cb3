package shelf

import (
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/textarea"
)

const (
	maxEditableBytes = 1 << 20
	// maxListed bounds the conflicts, and others' changes, that the editor lists.
	maxListed = 20
)

// editorView is the form. It is also what the form sends.
type editorView struct {
	Place place
	// IsNew says that the path is typed too.
	IsNew bool
	// Sent says that the text came from the form, and is stored nowhere.
	Sent bool
	// Base is the commit that Text started from.
	Base, Text, Message string
	// Merged is the path whose later version has been merged into Text, and
	// Unmerged the text before that.
	Merged, Unmerged string
	// Item is the attention item that keeps Unmerged, which saving decides.
	Item string
	// Edit is random, and tells one showing of the form from another. Saves are
	// the earlier ones under which Text was saved, with spaces between them.
	Edit, Saves string
	// Meanwhile are the changes that have just been merged into Text.
	Meanwhile []browse.Revision

	Preview *body
	Changes *browse.FileDiff
}

func editorOf(r *frame.Request) editorView {
	view := editorView{
		Place: placeOf(r), Base: r.Field("base"), Text: textarea.Typed(r.PostFormValue("content")), Message: r.Field("message"),
		Merged: r.PostFormValue("merged"), Unmerged: r.PostFormValue("unmerged"), Item: r.Field("item"),
		Edit: r.Field("edit"), Saves: r.Field("saves"),
	}
	view.Sent = r.Method == http.MethodPost
	view.IsNew = view.Place.Path == ""
	if view.IsNew {
		view.Place.Path = strings.TrimLeft(r.Field("path"), "/")
	}
	return view
}

// loadEditor never fails for a form that was sent, so that its text is always shown again.
func (p *pages) loadEditor(r *frame.Request) (editorView, error) {
	view := editorOf(r)
	view.Edit = rand.Text()
	if view.Sent {
		if since := r.Field("since"); since != "" {
			view.Meanwhile, _ = changesSince(r, view.Place, since)
		}
		return view, nil
	}
	if err := r.Service.Access.Authorize(r.Context(), r.Call, r.Project.Name, auth.WriteProject); err != nil {
		return view, err
	}
	err := look(r, func(b browse.Browser) error { return view.start(r, b) })
	return view, err
}

func (v *editorView) start(r *frame.Request, b browse.Browser) error {
	v.Place.checkBranch(r, b)
	if !v.Place.OnBranch {
		return refusal.Invalid("%.100q is no branch, and only a branch can be edited", v.Place.Ref).
			Fix("open the file on a branch, and edit it there")
	}
	if v.IsNew {
		if folder := strings.Trim(r.Query("in"), "/"); folder != "" {
			v.Place.Path = folder + "/"
		}
		if tip, err := b.Resolve(v.Place.Ref); err == nil { // a project's first file has no base
			v.Base = tip.String()
		}
		return nil
	}
	document, err := open(b, v.Place)
	if err != nil {
		return err
	}
	if document.Type == gitshelf.EntryFolder {
		return elsewhere(v.Place.NewLink())
	}
	v.Base, v.Text = document.Commit, textarea.Editable(document.Text)
	return checkEditable(b, document)
}

// Marks are the lines of Text at which a conflict begins.
func (v editorView) Marks() (numbers []int) {
	for i, line := range strings.Split(v.Text, "\n") {
		if v.Merged != "" && line == linediff.OursMark && len(numbers) < maxListed {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// changesSince returns the newest changes of a file that a commit lacks.
func changesSince(r *frame.Request, at place, commit string) (changes []browse.Revision, _ error) {
	err := look(r, func(b browse.Browser) error {
		trail, err := b.Trail(r.Context(), at.Ref, at.Path, 0)
		for _, revision := range trail.Revisions[:min(len(trail.Revisions), maxListed)] {
			seen, err := b.Contains(r.Context(), commit, revision.ID)
			if err != nil {
				return err
			}
			if !seen {
				changes = append(changes, revision)
			}
		}
		return err
	})
	return changes, err
}

func checkEditable(b browse.Browser, d browse.Document) error {
	switch {
	case b.IsGenerated(d.Path):
		return refusal.New(gitshelf.ErrRefused, "the server writes %.300q", d.Path).
			Fix("to change a line of it, edit that document's title or first paragraph")
	case d.Type != gitshelf.EntryFile || d.Form != browse.FormText || d.Recoded || d.Size > maxEditableBytes:
		return refusal.New(gitshelf.ErrRefused, "only a UTF-8 text of up to %s can be edited here, and %.300q is none", frame.Bytes(maxEditableBytes), d.Path).
			Fix("change it in a clone: gitshelf clone %s", b.Project.Name)
	}
	return nil
}

func (p *pages) preview(r *frame.Request, original string) error {
	r.KeepNoReceipt()
	view, err := p.loadEditor(r)
	if err != nil {
		return err
	}
	if view.IsNew && view.Place.Path == "" || strings.HasSuffix(view.Place.Path, "/") || browse.IsMarkdown(view.Place.Path) {
		view.Preview = new(p.bodyOf(r, view.Place, browse.Document{Markdown: true, Content: browse.Content{Text: view.Text}}, true, 0))
	}
	view.Changes = new(browse.CompareTexts(view.Place.Path, original, textarea.Restore(original, view.Text)))
	return p.editor.Render(r, view)
}
