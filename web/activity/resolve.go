package activity

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/narrate"
	"github.com/gitshelf/gitshelf/web/textarea"
)

type typedFile struct{ path, choice, text string }

func typedFiles(r *frame.Request) (typed []typedFile) {
	for _, field := range slices.Sorted(maps.Keys(r.PostForm)) {
		key, isChoice := strings.CutPrefix(field, choiceField)
		path, err := url.QueryUnescape(key)
		if !isChoice || err != nil {
			continue
		}
		typed = append(typed, typedFile{path: path, choice: r.Field(field), text: textarea.Typed(r.PostFormValue(textField + key))})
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

// restoreEndings gives the edited files what their textareas could not hold.
func restoreEndings(r *frame.Request, files []gitshelf.FileEdit) error {
	if len(files) == 0 {
		return nil
	}
	item, err := r.Service.Attention.Show(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), "")
	for _, conflict := range item.Conflicts {
		if at := slices.IndexFunc(files, func(file gitshelf.FileEdit) bool { return file.Path == conflict.Path && !file.Delete }); at >= 0 {
			seed, _ := seedOf(conflict)
			files[at].Content = []byte(textarea.Restore(seed, string(files[at].Content)))
		}
	}
	return err
}

func resolveItem(r *frame.Request) (string, error) {
	if r.Field("decision") != "" {
		return decideProposal(r)
	}
	choices := resolutionOf(r)
	if err := restoreEndings(r, choices.Files); err != nil {
		return "", err
	}
	item, err := r.Service.Attention.Resolve(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), choices)
	if moved, ok := errors.AsType[*gitshelf.Error](err); ok && moved.Code == gitshelf.ErrConflict {
		return "", showAsItIsNow(r, moved)
	}
	if err != nil {
		return "", err
	}
	switch {
	case item.Proposal != "":
		r.Notify("The conflict is resolved. Its changes to instructions wait as a proposal.")
	case !item.Dismissed:
		r.Notify("The conflict is resolved.")
	case len(item.Landed) == 0:
		r.Notify("The item is dismissed.")
	default:
		r.Notify("The item is dismissed. What had landed before it stays on main: %s.", narrate.Count(len(item.Landed), "file"))
	}
	return r.Site.URL.Attention(r.Project.Name), nil
}
