// Package tunnel serves the API to git's HTTP transport; see wire.TunnelPath. It
// decides nothing: the request inside is authenticated and authorized as any other.
package tunnel

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	advertisementPath = wire.TunnelPath + "/info/refs"
	requestPath       = wire.TunnelPath + "/git-upload-pack"
	contentType       = "application/x-git-upload-pack-"
	maxHeadBytes      = 32 << 10
)

// Before returns a handler that serves the tunnel, and leaves all else to api.
func Before(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet && r.URL.Path == advertisementPath:
			admission.RecordOf(r.Context()).Route = advertisementPath
			advertise(w, r)
		// A browser cannot send this type to another site, so no page can use a password that it remembers.
		case r.Method == http.MethodPost && r.URL.Path == requestPath && r.Header.Get("Content-Type") == contentType+"request":
			admission.RecordOf(r.Context()).Route = requestPath
			carry(w, r, api)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

// advertise takes any credential, since git would hide the words of a refusal.
func advertise(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.Header.Get("Authorization") == "" {
		w.Header().Set("WWW-Authenticate", `Basic realm="gitshelf"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", contentType+"advertisement")
	_, _ = io.WriteString(w, "000eversion 2\n"+wire.FlushPacket) // the client has gone
}

func carry(w http.ResponseWriter, r *http.Request, api http.Handler) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", contentType+"result")
	inner, err := unwrap(r)
	switch {
	case err != nil:
		http.Error(w, "the request does not follow the protocol of gitshelf-sandbox", http.StatusBadRequest)
		return
	case inner == nil:
		return
	}
	answer := &answer{header: http.Header{}, request: inner, to: wire.PacketWriter{To: w}}
	api.ServeHTTP(answer, inner)
	answer.WriteHeader(http.StatusOK)
	_, _ = io.WriteString(w, wire.FlushPacket) // the client has gone
}

// unwrap returns nil for the empty request with which git precedes a large one.
func unwrap(r *http.Request) (inner *http.Request, err error) {
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	content := bufio.NewReaderSize(wire.ReadPackets(body), maxHeadBytes)
	line, err := content.ReadSlice('\n')
	if errors.Is(err, io.EOF) && len(line) == 0 {
		return nil, nil
	}
	var head wire.TunnelRequest
	if err == nil {
		err = json.Unmarshal(line, &head)
	}
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(head.Path, "/") || head.Size < 0 {
		return nil, fmt.Errorf("the path %.100q or the size is unfit", head.Path)
	}
	if inner, err = http.NewRequestWithContext(r.Context(), head.Method, wire.Prefix+head.Path, io.LimitReader(content, head.Size)); err != nil {
		return nil, err
	}
	for _, field := range head.Header {
		inner.Header.Add(field[0], field[1])
	}
	inner.Header.Set("Authorization", r.Header.Get("Authorization"))
	inner.ContentLength, inner.Host, inner.RemoteAddr, inner.TLS = head.Size, r.Host, r.RemoteAddr, r.TLS
	return inner, nil
}

// answer frames what the API writes. Of its headers only the status goes through.
type answer struct {
	header  http.Header
	request *http.Request
	to      wire.PacketWriter
	started bool
}

func (a *answer) Header() http.Header { return a.header }

func (a *answer) WriteHeader(status int) {
	if a.started {
		return
	}
	a.started = true
	// git reads no answer until it has sent all. Who has no valid credential may not keep us reading.
	if status != http.StatusUnauthorized {
		_, _ = io.Copy(io.Discard, a.request.Body)
	}
	_, _ = fmt.Fprintln(a.to, status) // the next write meets the same failure
}

func (a *answer) Write(p []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	return a.to.Write(p)
}
