package smarthttp

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/protocol"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// drainTime is how long a refused push may go on uploading. Closing at once
// would reset the connection before git has read the reason.
const drainTime = 5 * time.Second

// body authorizes the request, and only then opens what it sends.
func (h *handler) body(x exchange, action auth.Action, service string) (io.Reader, error) {
	if err := h.service.Access.Authorize(x.request.Context(), x.call, x.project, action); err != nil {
		return nil, err
	}
	// A browser cannot send this type to another site, so no page can use
	// credentials that the browser remembers.
	if want := "application/x-" + service + "-request"; x.request.Header.Get("Content-Type") != want {
		return nil, refusal.Invalid("the Content-Type is not that of git's protocol").Fix("send %s", want)
	}
	x.contentType, x.live = "application/x-"+service+"-result", true
	return decode(x.request)
}

func decode(r *http.Request) (io.Reader, error) {
	switch r.Header.Get("Content-Encoding") {
	case "", "identity":
		return r.Body, nil
	case "gzip", "x-gzip":
		inflated, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, refusal.Invalid("the body is not the gzip that it claims to be").Fix("try again")
		}
		return inflated, nil
	}
	return nil, refusal.Invalid("the Content-Encoding is unknown").Fix("send the body plain or as gzip")
}

func (h *handler) fetch(x exchange) error {
	body, err := h.body(x, auth.ReadProject, uploadPack)
	if err != nil {
		return err
	}
	var request protocol.FetchRequest
	defer request.Close()
	if _, err := io.Copy(&request, body); err != nil {
		return request.Explain(err)
	}
	x.live = !request.ListsRefs()
	err = h.protocol.Fetch(x.request.Context(), x.call, x.project, x.version(), &request, x)
	if err == nil && !x.started {
		_, err = x.Write(nil)
	}
	return err
}

// tellOutage answers a POST in git's own protocol, since git shows nothing of
// its error status but the number.
func tellOutage(out *reply, r *http.Request, public *gitshelf.Error) {
	service := path.Base(r.URL.Path)
	out.contentType = "application/x-" + service + "-result"
	if service == uploadPack {
		_, _ = out.Write(protocol.ErrorPacket(public))
		return
	}
	body, err := decode(r)
	if err != nil {
		return
	}
	request, err := protocol.ReadPushRequest(bufio.NewReader(body))
	if err != nil {
		return
	}
	_ = drain(r.Body) // net/http closes a connection whose body it cannot finish
	if len(request.Commands) == 0 {
		_, _ = out.Write(nil) // git's probe; the push that follows hears the reason
		return
	}
	_ = request.Refuse(out, public)
}

func (h *handler) push(x exchange) (err error) {
	body, err := h.body(x, auth.WriteProject, receivePack)
	if err != nil {
		return err
	}
	// Keep-alives and early refusals go out while the pack is still arriving.
	// HTTP/2 needs no asking.
	_ = http.NewResponseController(x.ResponseWriter).EnableFullDuplex()
	defer func() {
		if errors.Is(drain(x.request.Body), os.ErrDeadlineExceeded) {
			x.hangUp(err)
		}
	}()
	in := bufio.NewReader(body)
	request, err := protocol.ReadPushRequest(in)
	if err != nil {
		return err
	}
	if len(request.Commands) == 0 {
		_, err := x.Write(nil)
		return err
	}
	return h.protocol.Push(x.request.Context(), x.call, x.project, request, in, x)
}

// hangUp is for a body that stalled. In full duplex, net/http would keep the
// connection, and take the rest of that body for the next request.
func (x exchange) hangUp(cause error) {
	if !x.started {
		x.Header().Set("Connection", "close")
		return
	}
	admission.RecordOf(x.request.Context()).Err = cause
	panic(http.ErrAbortHandler)
}

// drain returns what ended the body, or nil if it goes on.
func drain(body io.Reader) (err error) {
	for deadline := time.Now().Add(drainTime); err == nil && time.Now().Before(deadline); {
		_, err = io.CopyN(io.Discard, body, 16<<10)
	}
	return err
}
