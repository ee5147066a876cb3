package rest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	commitExample     = `{"message": "Say hello", "files": [{"path": "memory/hello.md", "content": "# Hello\n"}]}`
	resolutionExample = `{"keep": "main", "files": [{"path": "memory/hello.md", "content": "# Hello\n"}]}`
)

// decodeCommit reads a wire.CommitRequest.
func decodeCommit(body io.Reader) (c gitshelf.CommitRequest, err error) {
	err = newFilesDecoder(body, commitExample).object(&c.Files, members{"message": &c.Message, "base": &c.Base, "branch": &c.Branch})
	return c, err
}

// decodeResolution reads a wire.Resolution.
func decodeResolution(body io.Reader) (r gitshelf.Resolution, err error) {
	err = newFilesDecoder(body, resolutionExample).object(&r.Files, members{"seen": &r.Seen, "keep": &r.Keep, "sides": &r.Sides, "dismiss": &r.Dismiss})
	return r, err
}

// filesDecoder reads a body a file at a time, so that memory holds the files'
// bytes and not their JSON too.
type filesDecoder struct {
	*json.Decoder
	// example is a body that would do.
	example string
}

// members are the pointers to decode into, by name.
type members map[json.Token]any

func newFilesDecoder(body io.Reader, example string) filesDecoder {
	decoder := json.NewDecoder(transform.NewReader(body, encoding.UTF8Validator))
	decoder.DisallowUnknownFields()
	return filesDecoder{decoder, example}
}

// object reads the whole body.
func (d filesDecoder) object(files *[]gitshelf.FileEdit, others members) error {
	if err := d.each("body", '{', func() error { return d.member(files, others) }); err != nil {
		return err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return d.malformed("body", "something follows the JSON object")
	}
	return nil
}

func (d filesDecoder) member(files *[]gitshelf.FileEdit, others members) error {
	switch name, err := d.Token(); {
	case err != nil:
		return d.undecodable("body", err)
	case others[name] != nil:
		return d.undecodable(fmt.Sprintf("body.%s", name), d.Decode(others[name]))
	case name != "files":
		return d.malformed("body", fmt.Sprintf("unexpected property %.60q", name))
	}
	return d.each("body.files", '[', func() error {
		edit, err := d.file(fmt.Sprintf("body.files[%d]", len(*files)))
		*files = append(*files, edit)
		return err
	})
}

// each reads an object or an array, calling item for each thing in it.
func (d filesDecoder) each(where string, open json.Delim, item func() error) error {
	token, err := d.Token()
	if err != nil {
		return d.undecodable(where, err)
	}
	if token != open {
		return d.malformed(where, "has the wrong type")
	}
	for d.More() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return d.undecodable(where, err)
}

func (d filesDecoder) file(where string) (gitshelf.FileEdit, error) {
	var sent wire.FileEdit
	if err := d.Decode(&sent); err != nil {
		return gitshelf.FileEdit{}, d.undecodable(where, err)
	}
	edit := gitshelf.FileEdit{Path: sent.Path, Delete: sent.Delete}
	switch text, encoded := sent.Content, sent.ContentBase64; {
	case text != nil && encoded == nil && !sent.Delete:
		edit.Content = []byte(*text)
	case text == nil && encoded != nil && !sent.Delete:
		var err error
		if edit.Content, err = base64.StdEncoding.DecodeString(*encoded); err != nil {
			return edit, refusal.Invalid("%s.contentBase64 is not base64", where).
				Fix("use the standard alphabet with padding, as `base64 < FILE` prints it")
		}
	case text != nil || encoded != nil || !sent.Delete:
		return edit, d.malformed(where, "needs exactly one of content, contentBase64 and delete")
	}
	return edit, nil
}

// undecodable words a decoder's error, if there is one.
func (d filesDecoder) undecodable(where string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return refusal.Invalid("the request is malformed: %s: %s", where, jsonFault(err)).
			Fix("send bytes that are not UTF-8 text as contentBase64")
	}
	return d.malformed(where, jsonFault(err))
}

func (d filesDecoder) malformed(where, fault string) error {
	return refusal.Invalid("the request is malformed: %s: %s", where, fault).
		Fix("send a JSON body such as %s", d.example)
}
