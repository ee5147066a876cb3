package odb

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Retire hides the pack from new git processes. Its data goes with its last
// holder, because a running process may be about to open it.
func (p *Pack) Retire() error {
	p.retired.Store(true)
	return os.Remove(p.path() + ".idx")
}

// MoveTo renames or writes the pack's files into dir, the index last, since
// that is what makes git see a pack. It returns the pack opened in its new place.
func (p *Pack) MoveTo(dir string) (*Pack, error) {
	if p.thin {
		return nil, fmt.Errorf("pack %s is thin, and git could not read it", p.Checksum)
	}
	if p.InMemory() {
		return p.writeTo(PackPath(dir, p.Checksum))
	}
	from, to := p.path(), PackPath(dir, p.Checksum)
	for _, ending := range []string{".pack", ".idx"} {
		if err := os.Rename(from+ending, to+ending); err != nil {
			return nil, err
		}
	}
	return OpenPack(dir, p.Checksum)
}

func (p *Pack) writeTo(path string) (*Pack, error) {
	// A retired pack of this name may still be read, so its file is not overwritten.
	_ = os.Remove(path + ".pack")
	file, err := os.OpenFile(path+".pack", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(p.data)
	if err == nil {
		err = os.WriteFile(path+".new", p.index.data, 0o600) // git would fail on half an index.
	}
	if err == nil {
		err = os.Rename(path+".new", path+".idx")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path+".pack"), os.RemoveAll(path+".new"))
	}
	return newPack(p.Checksum, file, p.Size, p.index), nil
}

// Verify reads the files at the pack's path and checks their checksums.
func (p *Pack) Verify() error {
	err := errors.Join(verifyTrailer(p.path()+".pack"), verifyTrailer(p.path()+".idx"))
	if p.retired.Load() {
		return nil // its index is meant to be gone
	}
	return err
}

// VerifyIndex checks the index alone, which is a small part of the whole.
func (p *Pack) VerifyIndex() error { return verifyTrailer(p.path() + ".idx") }

func verifyTrailer(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.CopyN(sum, file, info.Size()-int64(idSize)); err != nil {
		return err
	}
	if trailer, err := io.ReadAll(file); err != nil || !bytes.Equal(trailer, sum.Sum(nil)) {
		return fmt.Errorf("%w: %s does not match its checksum", ErrCorrupt, path)
	}
	return nil
}

func (p *Pack) path() string { return strings.TrimSuffix(p.file.Name(), ".pack") }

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
