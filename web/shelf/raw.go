package shelf

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf/web/frame"
)

const (
	rawPolicy  = "default-src 'none'; frame-ancestors 'none'; sandbox"
	svgType    = "image/svg+xml"
	sniffBytes = 4096
)

var imageTypes = map[string]string{
	".avif": "image/avif", ".gif": "image/gif", ".jpeg": "image/jpeg", ".jpg": "image/jpeg",
	".png": "image/png", ".svg": svgType, ".webp": "image/webp",
}

// imageType is "" for what a page does not show as an image.
func imageType(name string) string { return imageTypes[strings.ToLower(path.Ext(name))] }

// serveRaw sends a file as an image, as plain text or as a download, and never
// as what a browser would run: not as a page, a script or a stylesheet.
func serveRaw(r *frame.Request) error {
	at := placeOf(r)
	file, err := r.Service.Reads.ReadFile(r.Context(), r.Call, r.Project.Name, at.Ref, at.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	content := bufio.NewReaderSize(file, sniffBytes)
	start, err := content.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	// An img element shows an SVG all the same, and runs none of its scripts.
	kind, disposition := imageType(at.Path), "inline"
	switch {
	case kind == svgType:
		disposition = "attachment"
	case kind == "" && bytes.IndexByte(start, 0) < 0:
		kind = "text/plain; charset=utf-8"
	case kind == "":
		kind, disposition = "application/octet-stream", "attachment"
	}
	header := r.Writer.Header()
	header.Set("Content-Type", kind)
	header.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": at.Name()}))
	header.Set("Content-Security-Policy", rawPolicy)
	if kind == svgType {
		header.Set("Content-Security-Policy", "style-src 'unsafe-inline'; img-src data:; "+rawPolicy)
	}
	header.Set("Content-Length", strconv.FormatInt(file.Size, 10))
	if r.Method == http.MethodHead {
		return nil
	}
	_, err = io.Copy(r.Writer, content)
	return err
}
