package odb

import "errors"

// Documents shows the manifest a file that is too large to read as a binary one.
// A shelf can hold such a file when its blob limit was raised.
type Documents struct{ *Store }

func (d Documents) Blob(id ID) ([]byte, error) {
	content, err := d.Store.Blob(id)
	if errors.Is(err, ErrTooLarge) {
		return []byte{0}, nil
	}
	return content, err
}
