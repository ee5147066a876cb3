package shelf

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/textarea"
)

// errBaseGone means that history was rewritten since the editor was opened.
var errBaseGone = errors.New("the edit's base is gone")

var keptAs = regexp.MustCompile(`(?m)kept at refs/gitshelf/kept/([0-9a-f-]+)$`)

func isOutdated(err error) bool {
	return errors.Is(err, gitshelf.ErrConflict) || errors.Is(err, errBaseGone)
}

func (p *pages) save(r *frame.Request) (next string, _ error) {
	edit := editorOf(r)
	if len(edit.Text) > maxEditableBytes {
		return "", refusal.New(gitshelf.ErrTooLarge, "the text is over %s", frame.Bytes(maxEditableBytes)).
			Fix("shorten it, or copy it into a clone: gitshelf clone %s", r.Project.Name)
	}
	resumed, err := edit.resume(r)
	if err != nil {
		return "", err
	}
	original, err := originalOf(r, edit.Place.On(cmp.Or(edit.Base, edit.Place.Ref)))
	switch {
	case errors.Is(err, errBaseGone):
		return "", rebase(r, edit, original, err)
	case err != nil:
		return "", err
	case r.Field("do") == "preview":
		return "", p.preview(r, original.Text)
	}
	exists, content := original.Type != "", textarea.Restore(original.Text, edit.Text)
	// A new file that this edit has saved before is its own to change.
	edit.IsNew = edit.IsNew && !resumed
	if err := edit.check(original); err != nil {
		return "", err
	}
	if exists && content == original.Text && edit.Merged == "" {
		r.Notify("Nothing was changed.")
		return edit.Place.Link("doc"), nil
	}
	verb := "Add "
	if exists {
		verb = "Edit "
	}
	message := cmp.Or(edit.Message, verb+edit.Place.Path)
	if edit.Item != "" {
		message += "\n\nGitshelf-Attention: " + edit.Item
	}
	event, err := commit(r, edit.Place, edit.Base, message, gitshelf.FileEdit{Content: []byte(content)})
	if isOutdated(err) {
		err = rebase(r, edit, original, err)
	}
	if err != nil {
		return "", err
	}
	edit.noteSaved(r, event)
	// The merge follows a file that someone has moved.
	if len(event.Paths) == 1 {
		edit.Place.Path = event.Paths[0].Path
	}
	r.Notify("Saved.")
	return edit.Place.Link("doc"), nil
}

// originalOf returns the file that an edit replaces, or a Document without a Type.
func originalOf(r *frame.Request, at place) (original browse.Document, _ error) {
	err := look(r, func(b browse.Browser) error {
		commit, err := b.Resolve(at.Ref)
		switch missing := errors.Is(err, gitshelf.ErrNotFound); {
		case missing && at.Ref == "":
			return nil
		case missing:
			return errBaseGone
		case err != nil:
			return err
		}
		original, err = b.Open(commit.String(), at.Path)
		if errors.Is(err, gitshelf.ErrNotFound) && !b.IsGenerated(at.Path) || original.Type == gitshelf.EntryFolder {
			original = browse.Document{Commit: commit.String()}
			return nil
		}
		original.Path = at.Path
		if err != nil && !b.IsGenerated(at.Path) {
			return err
		}
		return checkEditable(b, original)
	})
	return original, err
}

func (v editorView) check(original browse.Document) error {
	hasMarks := func(text string) bool {
		lines := strings.Split(text, "\n")
		return slices.Contains(lines, linediff.OursMark) || slices.Contains(lines, linediff.TheirsMark)
	}
	switch name := v.Place.Path; {
	case name == "" || strings.HasSuffix(name, "/"):
		return refusal.Invalid("the file has no name").Fix("give its path, such as %snotes.md", cmp.Or(name, "memory/"))
	case v.IsNew && original.Type != "" && v.Merged != name:
		return refusal.New(gitshelf.ErrConflict, "%.300q exists already", name).Fix("choose another name")
	case v.IsNew && strings.TrimSpace(v.Text) == "":
		return refusal.Invalid("the new file has no text, so it was not saved").Fix("write its text below, and save again")
	case v.Merged != "" && hasMarks(v.Text) && !hasMarks(textarea.Editable(original.Text)):
		return refusal.Invalid("the text still has the marks of a conflict").Fix(settleMarks)
	}
	return nil
}

const settleMarks = "between each <<<<<<< and >>>>>>> keep what should stay, delete the three marks, and save again"

// rebase moves the form that was sent to the branch's tip, with what others
// changed merged into its text. It returns the refusal to show above it.
func rebase(r *frame.Request, edit editorView, original browse.Document, cause error) error {
	theirs, err := originalOf(r, edit.Place)
	if errors.Is(err, errBaseGone) {
		return refusal.New(gitshelf.ErrNotFound, "the branch %.100q is gone", edit.Place.Ref).Fix("copy your text, and edit the file on another branch")
	}
	if err != nil {
		return err
	}
	if theirs.Type == "" && original.Type == "" && !errors.Is(cause, errBaseGone) {
		return cause // a folder is in the way
	}
	r.PostForm.Set("base", theirs.Commit)
	if edit.IsNew && theirs.Type == "" {
		return refusal.New(gitshelf.ErrConflict, "the branch's history was rewritten while you were writing").Fix("save again")
	}
	r.PostForm.Set("since", original.Commit)
	r.PostForm.Set("merged", edit.Place.Path)
	if kept := keptAs.FindStringSubmatch(cause.Error()); kept != nil {
		r.PostForm.Set("item", kept[1])
	}
	if theirs.Type == "" {
		return refusal.New(gitshelf.ErrConflict, "someone deleted or moved this file while you were editing it").
			Fix("save again to bring it back with your text")
	}
	merged, fix := linediff.Merge(textarea.Editable(original.Text), edit.Text, textarea.Editable(theirs.Text)), settleMarks
	r.PostForm.Set("content", merged)
	r.PostForm.Set("unmerged", edit.Text)
	if !strings.Contains(merged, linediff.OursMark) {
		fix = "check it, and save again"
	}
	return refusal.New(gitshelf.ErrConflict, "someone changed this file while you were editing it; the text below now has their changes and yours").
		Fix("%s", fix)
}

func commit(r *frame.Request, at place, base, message string, file gitshelf.FileEdit) (gitshelf.Event, error) {
	if err := checkBase(r, at, base); err != nil {
		return gitshelf.Event{}, err
	}
	file.Path = at.Path
	return r.Service.Pushes.Commit(r.Context(), r.KeyedCall(), r.Project.Name, gitshelf.CommitRequest{
		Message: message, Base: base, Branch: at.Ref, Files: []gitshelf.FileEdit{file},
	})
}

// checkBase keeps a commit from bringing back what a forced push took off the branch.
func checkBase(r *frame.Request, at place, base string) error {
	return look(r, func(b browse.Browser) error {
		contains, err := b.Contains(r.Context(), at.Ref, cmp.Or(base, at.Ref))
		switch {
		case errors.Is(err, gitshelf.ErrNotFound):
			return nil // the commit makes the branch
		case err == nil && !contains:
			return errBaseGone
		}
		return err
	})
}

func remove(r *frame.Request) (next string, err error) {
	at := placeOf(r)
	_, err = commit(r, at, r.Field("base"), "Delete "+at.Path, gitshelf.FileEdit{Delete: true})
	if isOutdated(err) {
		return "", refusal.New(gitshelf.ErrConflict, "someone changed this file after you opened it").
			Fix("read it as it is now, below, and delete it again if it should still go")
	}
	if err != nil {
		return "", err
	}
	r.Notify("Deleted. The file stays in the history.")
	// A folder goes with its last file.
	err = look(r, func(b browse.Browser) error {
		for at = at.Parent(); at.Path != ""; at = at.Parent() {
			if _, err := b.Open(at.Ref, at.Path); err == nil {
				break
			}
		}
		return nil
	})
	return at.Link("tree"), err
}
