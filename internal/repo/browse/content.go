package browse

import (
	"bytes"
	"errors"
	"math"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Form says whether a file can be shown as text, or why not.
type Form string

// The forms.
const (
	FormText     Form = "text"
	FormBinary   Form = "binary"
	FormNotUTF8  Form = "not-utf8"
	FormLFS      Form = "lfs"
	FormOversize Form = "oversize"
)

// Content is what a file holds.
type Content struct {
	Form Form
	Size int64
	// Text is set for FormText. It is the file's very bytes unless Recoded says
	// that those are UTF-16.
	Text    string
	Recoded bool
}

// content reads a file of up to limit bytes. An absent one is an empty text,
// and a submodule is its commit's id.
func (b Browser) content(entry odb.Entry, limit int64) (Content, error) {
	switch entry.Mode {
	case filemode.Empty:
		return Content{Form: FormText}, nil
	case filemode.Submodule:
		return Content{Form: FormText, Text: entry.Hash.String() + "\n"}, nil
	}
	if pointer, ok, err := lfs.PointerAt(b.Store, entry); ok || err != nil {
		return Content{Form: FormLFS, Size: pointer.Size}, err
	}
	size, err := b.Store.Size(entry.Hash)
	if err != nil || size > limit {
		return Content{Form: FormOversize, Size: size}, err
	}
	data, err := b.Store.Blob(entry.Hash)
	switch {
	case errors.Is(err, odb.ErrUnreadable):
		return Content{Form: FormOversize, Size: size}, nil
	case err != nil || utf8.Valid(data) && bytes.IndexByte(data, 0) < 0:
		return Content{Form: FormText, Size: size, Text: string(data)}, err
	}
	switch text, form := document.Text(document.KindOf(entry), data, math.MaxInt); form {
	case document.FormText:
		return Content{Form: FormText, Size: size, Text: text, Recoded: true}, nil
	case document.FormNotUTF8:
		return Content{Form: FormNotUTF8, Size: size}, nil
	}
	return Content{Form: FormBinary, Size: size}, nil
}
