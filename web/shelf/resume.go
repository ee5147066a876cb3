package shelf

import (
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
// The receipt is tied to one opening of the editor, since the text in another tab
// does not have what this one saved.

// resumableFor is how long a tab may stay open between two saves.
const resumableFor = 7 * 24 * time.Hour

func (v editorView) ticket(r *frame.Request) receipts.Ticket {
	return receipts.NewTicket("edit", v.Edit, r.Call.Account, r.Project.UID, v.Place.Ref, v.Place.Path, v.Base)
}

// resume moves the edit's base past its own earlier saves, and reports whether it had any.
func (v *editorView) resume(r *frame.Request) (resumed bool, _ error) {
	for seen := map[string]bool{}; v.Edit != "" && !seen[v.Base]; resumed = true {
		saved, err := r.Service.Receipts.Find(r.Context(), v.ticket(r))
		if err != nil || saved == nil {
			return resumed, err
		}
		// That save has settled any conflict which the form still names.
		seen[v.Base], v.Base, v.Merged, v.Item = true, string(saved), "", ""
	}
	return resumed, nil
}

// noteSaved only logs a failure, since the file is saved either way.
func (v editorView) noteSaved(r *frame.Request, event gitshelf.Event) {
	if v.Edit == "" {
		return
	}
	own, err := ownCommit(r, event)
	if err == nil {
		err = r.Service.Receipts.Keep(r.Context(), v.ticket(r), []byte(own), resumableFor)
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
