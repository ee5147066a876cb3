package frame

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/timing"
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
	// preview or a refusal, which can be made again.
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

// submit runs a form's handler, unless the same submission has been answered.
func (r *Request) submit(route Route, h Handler) error {
	session := r.cookie(sessionCookie)
	if route.Public {
		session = "" // The first request may have changed it.
	}
	ticket := receipts.NewTicket("form", session, r.Request.URL.RequestURI(), r.PostForm.Encode())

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
	maps.Copy(r.Writer.Header(), answer.Headers)
	r.Writer.WriteHeader(answer.Status)
	_, _ = r.Writer.Write(answer.Body) // the browser has gone
	return nil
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
	if err := h(&recorded); err != nil {
		return nil, err
	}
	// Someone who has not signed in gets nothing stored.
	if recorded.Call.Actor.Token == "" || !answer.isWorthKeeping() {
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

// isWorthKeeping leaves out the refusals that changed nothing, so that a reload
// tries again. A conflict may have raised an attention item.
func (a *recording) isWorthKeeping() bool {
	return len(a.Body) <= maxKeptBytes && (a.Status < http.StatusBadRequest || a.Status == http.StatusConflict)
}
