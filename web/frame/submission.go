package frame

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/receipts"
)

// A double click sends a form twice, and the browser drops the first answer.
// So each form carries a random field, and a submission is known by that field,
// the session, the address and all the values. The first request to arrive does
// the work, even if its browser hangs up, and keeps its answer as a receipt.
// The others wait for it, on whichever replica, and send the same answer.

// SubmissionField is the hidden field that the frame adds to every form.
const SubmissionField = "submission"

const (
	// repeatWindow is how long a repeat gets the first answer.
	repeatWindow = 10 * time.Minute
	// submissionTimeout bounds work whose browser may have gone.
	submissionTimeout = 10 * time.Minute
	// maxKeptBytes is far above any page that shows a secret. A larger page is a
	// refusal, which can be made again.
	maxKeptBytes = 1 << 20
)

// markForms adds the field to a page's forms, so that no template can forget to.
// It relies on < being escaped everywhere but at the start of a tag.
func markForms(html []byte) []byte {
	field := `<input type="hidden" name="` + SubmissionField + `" value="` + rand.Text() + `">`
	end := []byte("</form>")
	parts := bytes.Split(html, end)
	for i, part := range parts[:len(parts)-1] {
		_, form, _ := bytes.Cut(part, []byte("<form "))
		if tag, _, _ := bytes.Cut(form, []byte(">")); bytes.Contains(tag, []byte(`method="post"`)) {
			parts[i] = append(bytes.Clone(part), field...)
		}
	}
	return bytes.Join(parts, end)
}

// KeyedCall is Call with an idempotency key, for a handler's only write. A form that
// is sent again then has one effect even if the first try failed after it was stored.
// Call has none, since the key outlasts repeatWindow: an order such as "Sync now"
// would be taken for its own repeat for good.
func (r *Request) KeyedCall() access.Call {
	call := r.Call
	call.IdempotencyKey = r.submissionKey
	return call
}

// KeepNoReceipt is for a handler that changes nothing, and so can answer a repeat itself.
func (r *Request) KeepNoReceipt() { r.keepsNoReceipt = true }

func (r *Request) ticket(route Route) receipts.Ticket {
	session := r.cookie(sessionCookie)
	if route.Public {
		session = "" // The first request may have changed it.
	}
	return receipts.NewTicket("form", session, r.Request.URL.RequestURI(), r.PostForm.Encode())
}

// submit runs a form's handler, unless the same submission has been answered.
func (r *Request) submit(route Route, h Handler) error {
	ticket := r.ticket(route)
	ctx, cancel := timing.CancelWith(context.WithoutCancel(r.Context()), r.Closing)
	defer cancel()
	ctx, cancelTimeout := context.WithTimeout(ctx, submissionTimeout)
	defer cancelTimeout()
	held, release, err := r.Service.Receipts.Hold(ctx, ticket)
	if err != nil {
		return err
	}
	defer release()
	answer, err := r.answerOnce(held, ticket, h)
	if err != nil {
		return err
	}
	release() // A browser that reads slowly must not hold up its repeat.
	answer.send(r.Writer)
	return nil
}

// answerLockedOut answers the repeat of a form that took its own sender's access away,
// and reports whether it was one. Only a redirect is sent again: a page may hold a secret.
func (r *Request) answerLockedOut(route Route, cause error) bool {
	lockedOut := errors.Is(cause, gitshelf.ErrUnauthenticated) || errors.Is(cause, gitshelf.ErrNotFound) || errors.Is(cause, gitshelf.ErrForbidden)
	if !lockedOut || route.Method != http.MethodPost || !r.isFromThisSite() || r.cookie(sessionCookie) == "" {
		return false
	}
	releaseForm, err := r.readForm(r.publicForms)
	if err != nil {
		return false
	}
	defer releaseForm()
	if r.PostForm.Get(SubmissionField) == "" {
		return false
	}
	// The first request may not have kept its receipt yet.
	ticket := r.ticket(route)
	held, release, err := r.Service.Receipts.Hold(r.Context(), ticket)
	if err != nil {
		return false
	}
	kept, err := r.Service.Receipts.Find(held, ticket)
	release()
	var answer recording
	if err != nil || json.Unmarshal(kept, &answer) != nil || answer.Status != http.StatusSeeOther {
		return false
	}
	answer.send(r.Writer)
	return true
}

func (r *Request) answerOnce(ctx context.Context, ticket receipts.Ticket, h Handler) (*recording, error) {
	answer := &recording{Status: http.StatusOK, Headers: http.Header{}}
	kept, err := r.Service.Receipts.Find(ctx, ticket)
	if err != nil {
		return nil, err
	}
	if kept != nil {
		return answer, json.Unmarshal(kept, answer)
	}
	recorded := *r
	recorded.Request, recorded.Writer = r.WithContext(ctx), answer
	key := receipts.NewTicket("idempotency", string(ticket[:])) // The ticket itself opens the receipt.
	recorded.submissionKey = hex.EncodeToString(key[:])
	if err := h(&recorded); err != nil {
		return nil, err
	}
	// Someone who has not signed in gets nothing stored.
	if recorded.Call.Actor.Token == "" || recorded.keepsNoReceipt || !answer.isWorthKeeping() {
		return answer, nil
	}
	if kept, err = json.Marshal(answer); err == nil {
		err = r.Service.Receipts.Keep(ctx, ticket, kept, repeatWindow)
	}
	// The work is done, so its answer goes out even if it could not be kept.
	record := admission.RecordOf(ctx)
	record.Err = errors.Join(record.Err, err)
	return answer, nil
}

// recording is an answer that can be sent again.
type recording struct {
	Status  int
	Headers http.Header
	Body    []byte
}

func (a *recording) Header() http.Header    { return a.Headers }
func (a *recording) WriteHeader(status int) { a.Status = status }

func (a *recording) Write(p []byte) (int, error) {
	a.Body = append(a.Body, p...)
	return len(p), nil
}

func (a *recording) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.Headers)
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.Body) // the browser has gone
}

// isWorthKeeping leaves out the refusals that changed nothing, so that a reload
// tries again. A conflict may have raised an attention item.
func (a *recording) isWorthKeeping() bool {
	return len(a.Body) <= maxKeptBytes && (a.Status < http.StatusBadRequest || a.Status == http.StatusConflict)
}
