package shelf

import (
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/receipts"
	"github.com/gitshelf/gitshelf/web/frame"
)

// Someone who saves and goes Back has the saved text, in a form that still names
// the old base. Merged from there, their next save would bring back what they have
// just removed, or conflict with their own words. So each save leaves a receipt
// that leads from the form's base to the commit which holds exactly that text.
//
// Only a text that went through a save may follow its receipt: any other lacks what
// was saved, and would delete it. So each showing of the form has its own Edit, which
// is never copied to another, and lists in Saves those that its text was saved under.

const (
	// resumableFor is how long a tab may stay open between two saves.
	resumableFor = 7 * 24 * time.Hour
	// maxSaves bounds the receipts that one form can ask for.
	maxSaves = 500
)

func (v editorView) ticket(r *frame.Request, edit string) receipts.Ticket {
	return receipts.NewTicket("edit", edit, r.Call.Account, r.Project.UID, v.Place.Ref, v.Place.Path, v.Base)
}

// resume moves the edit's base past its own earlier saves, and reports whether it had any.
// It leaves those in the form that was sent, in case that is shown again.
func (v *editorView) resume(r *frame.Request) (resumed bool, _ error) {
	var followed []string
	edits, seen := strings.Fields(v.Saves+" "+v.Edit), map[string]bool{}
	for _, edit := range edits[:min(len(edits), maxSaves)] {
		// Without scripts, a page that the browser kept is saved under one Edit many times.
		for !seen[v.Base] {
			saved, err := r.Service.Receipts.Find(r.Context(), v.ticket(r, edit))
			if err != nil {
				return false, err
			}
			if saved == nil {
				break
			}
			// That save has settled any conflict which the form still names.
			seen[v.Base], v.Base, v.Merged, v.Item = true, string(saved), "", ""
			followed = append(followed, edit)
		}
	}
	r.PostForm.Set("saves", strings.Join(slices.Compact(followed), " "))
	return len(followed) > 0, nil
}

// noteSaved only logs a failure, since the file is saved either way.
func (v editorView) noteSaved(r *frame.Request, event gitshelf.Event) {
	if v.Edit == "" {
		return
	}
	own, err := ownCommit(r, event)
	if err == nil {
		err = r.Service.Receipts.Keep(r.Context(), v.ticket(r, v.Edit), []byte(own), resumableFor)
	}
	admission.RecordOf(r.Context()).Err = err
}

// ownCommit is the commit of a save, before it was merged with what others wrote.
func ownCommit(r *frame.Request, event gitshelf.Event) (string, error) {
	if event.Pushed != "" {
		return event.Pushed, nil
	}
	own := event.After
	err := look(r, func(b browse.Browser) error {
		tip, err := b.Store.Commit(plumbing.NewHash(event.After))
		if err == nil && len(tip.ParentHashes) > 1 {
			own = tip.ParentHashes[1].String()
		}
		return err
	})
	return own, err
}
