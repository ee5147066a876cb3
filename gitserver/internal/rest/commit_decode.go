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
	"github.com/gitshelf/gitshelf/internal/refusal"
	"github.com/gitshelf/gitshelf/internal/wire"
)

// decodeCommit reads a wire.CommitRequest a file at a time, so that memory
// holds the files' bytes and not their JSON too.
func decodeCommit(body io.Reader) (gitshelf.CommitRequest, error) {
	decoder := commitDecoder{json.NewDecoder(transform.NewReader(body, encoding.UTF8Validator))}
	decoder.DisallowUnknownFields()
	var request gitshelf.CommitRequest
	err := decoder.each("body", '{', func() error { return decoder.member(&request) })
	if err != nil {
		return request, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return request, malformedCommit("body", "something follows the JSON object")
	}
	return request, nil
}

type commitDecoder struct{ *json.Decoder }

// each reads an object or an array, calling item for each thing in it.
func (d commitDecoder) each(where string, open json.Delim, item func() error) error {
	token, err := d.Token()
	if err != nil {
		return undecodable(where, err)
	}
	if token != open {
		return malformedCommit(where, "has the wrong type")
	}
	for d.More() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return undecodable(where, err)
}

func (d commitDecoder) member(request *gitshelf.CommitRequest) error {
	name, err := d.Token()
	if err != nil {
		return undecodable("body", err)
	}
	switch name {
	case "message":
		return undecodable("body.message", d.Decode(&request.Message))
	case "base":
		return undecodable("body.base", d.Decode(&request.Base))
	case "branch":
		return undecodable("body.branch", d.Decode(&request.Branch))
	case "files":
		return d.each("body.files", '[', func() error {
			edit, err := d.file(fmt.Sprintf("body.files[%d]", len(request.Files)))
			request.Files = append(request.Files, edit)
			return err
		})
	}
	return malformedCommit("body", fmt.Sprintf("unexpected property %.60q", name))
}

func (d commitDecoder) file(where string) (gitshelf.FileEdit, error) {
	var sent wire.FileEdit
	if err := d.Decode(&sent); err != nil {
		return gitshelf.FileEdit{}, undecodable(where, err)
	}
	edit := gitshelf.FileEdit{Path: sent.Path, Delete: sent.Delete}
	switch text, encoded := sent.Content, sent.ContentBase64; {
	case text != nil && encoded == nil && !sent.Delete:
		edit.Content = []byte(*text)
	case text == nil && encoded != nil && !sent.Delete:
		var err error
		if edit.Content, err = base64.StdEncoding.DecodeString(*encoded); err != nil {
			return edit, refusal.New(gitshelf.ErrInvalid, "%s.contentBase64 is not base64", where).
				Fix("use the standard alphabet with padding, as `base64 < FILE` prints it")
		}
	case text != nil || encoded != nil || !sent.Delete:
		return edit, malformedCommit(where, "needs exactly one of content, contentBase64 and delete")
	}
	return edit, nil
}

// undecodable words a decoder's error, if there is one.
func undecodable(where string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return refusal.New(gitshelf.ErrInvalid, "the request is malformed: %s: %s", where, jsonFault(err)).
			Fix("send bytes that are not UTF-8 text as contentBase64")
	}
	return malformedCommit(where, jsonFault(err))
}

func malformedCommit(where, fault string) error {
	return refusal.New(gitshelf.ErrInvalid, "the request is malformed: %s: %s", where, fault).
		Fix("send a JSON body such as %s", commitExample)
}
