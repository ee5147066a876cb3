package lfshttp

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// pointer is the object that the URL names. It is invalid if the size is.
func (x exchange) pointer() lfspointer.Pointer {
	size, err := strconv.ParseInt(x.params[1], 10, 64)
	if err != nil {
		size = -1
	}
	return lfspointer.Pointer{OID: x.params[0], Size: size}
}

func (h *handler) download(x exchange) error {
	ctx, p := x.request.Context(), x.pointer()
	reader, err := h.Service.LargeFiles.Reader(ctx, x.call, x.project)
	if err != nil {
		return err
	}
	content, err := reader.Open(ctx, p)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if strings.Contains(x.request.Header.Get("Range"), ",") {
		// Each range would cost a request to the blob store.
		x.request.Header.Del("Range")
	}
	x.Header().Set("Content-Type", "application/octet-stream")
	x.Header().Set("Content-Disposition", "attachment")
	x.Header().Set("ETag", `"`+p.OID+`"`)
	http.ServeContent(x.ResponseWriter, x.request, "", time.Time{}, recorded{content, admission.RecordOf(ctx)})
	return nil
}

// recorded logs the read errors that http.ServeContent drops. The client sees
// an answer shorter than its Content-Length.
type recorded struct {
	io.ReadSeeker
	record *admission.Record
}

func (r recorded) Read(p []byte) (int, error) {
	n, err := r.ReadSeeker.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.record.Err = err
	}
	return n, err
}

func (h *handler) upload(x exchange) error {
	writer, err := h.Service.LargeFiles.Writer(x.request.Context(), x.call, x.project)
	if err != nil {
		return err
	}
	err = writer.Put(x.request.Context(), x.pointer(), uploadBody{x.request.Body})
	if public, _ := refusal.Public(err); public.Code == gitshelf.ErrRefused {
		// git-lfs takes a 422 for a quarrel over Content-Type, hides its
		// message, and goes on with the push.
		return refusal.Invalid("%s", public.Message).Fix("%s", public.Fix)
	}
	return err
}

// uploadBody tells a client that broke off from a failure of the server.
type uploadBody struct{ io.Reader }

func (b uploadBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = refusal.Invalid("the upload stalled or was cut off").Fix("push again")
	}
	return n, err
}

func (h *handler) verify(x exchange) error {
	writer, err := h.Service.LargeFiles.Writer(x.request.Context(), x.call, x.project)
	if err != nil {
		return err
	}
	uploaded, err := decode[object](x)
	if err == nil {
		err = writer.Require(x.request.Context(), lfspointer.Pointer(uploaded))
	}
	if err == nil {
		reply(x, http.StatusOK, uploaded)
	}
	return err
}
