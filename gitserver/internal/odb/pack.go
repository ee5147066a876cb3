package odb

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
)

// Pack is an open, self-contained pack with its index. It is safe for
// concurrent use, and closes when its last holder releases it.
type Pack struct {
	Checksum ID
	Size     int64

	serial  uint64
	file    *os.File
	index   index
	holders atomic.Int64
	retired atomic.Bool
}

// serials number packs and repositories.
var serials atomic.Uint64

// PackPath is the path of a pack in dir, without its .pack or .idx ending.
func PackPath(dir string, checksum ID) string {
	return filepath.Join(dir, "pack-"+checksum.String())
}

// OpenPack opens a pack in dir and checks that it and its index are whole.
func OpenPack(dir string, checksum ID) (*Pack, error) {
	path := PackPath(dir, checksum)
	x, err := openIndex(path + ".idx")
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path + ".pack")
	if err != nil {
		x.close()
		return nil, err
	}
	p := &Pack{Checksum: checksum, serial: serials.Add(1), file: file, index: x}
	p.Retain()
	var trailer ID
	if p.Size, err = file.Seek(0, io.SeekEnd); err == nil {
		_, err = file.ReadAt(trailer[:], p.Size-int64(idSize))
	}
	if err != nil || trailer != checksum || x.packChecksum() != checksum {
		p.Release()
		return nil, fmt.Errorf("%w: %s.pack is cut short or does not match its index", ErrCorrupt, path)
	}
	return p, nil
}

// Retain adds a holder.
func (p *Pack) Retain() { p.holders.Add(1) }

// Release drops a holder.
func (p *Pack) Release() {
	if p.holders.Add(-1) > 0 {
		return
	}
	if p.retired.Load() {
		// The same pack may have been pushed again since, as another file.
		ours, _ := p.file.Stat()
		if present, err := os.Stat(p.file.Name()); err == nil && os.SameFile(ours, present) {
			_ = os.Remove(p.file.Name()) // a leftover goes when the copy is next opened
		}
	}
	_ = p.file.Close()
	p.index.close()
}

// Retire hides the pack from new git processes. Its data goes with its last
// holder, because a running process may be about to open it.
func (p *Pack) Retire() error {
	p.retired.Store(true)
	return os.Remove(p.path() + ".idx")
}

// MoveTo renames the pack's files into dir, the index last, since that is what
// makes git see a pack. It returns the pack opened in its new place.
func (p *Pack) MoveTo(dir string) (*Pack, error) {
	from, to := p.path(), PackPath(dir, p.Checksum)
	for _, ending := range []string{".pack", ".idx"} {
		if err := os.Rename(from+ending, to+ending); err != nil {
			return nil, err
		}
	}
	return OpenPack(dir, p.Checksum)
}

// Verify reads the files at the pack's path and checks their checksums.
func (p *Pack) Verify() error {
	err := errors.Join(verifyTrailer(p.path()+".pack"), verifyTrailer(p.path()+".idx"))
	if p.retired.Load() {
		return nil // its index is meant to be gone
	}
	return err
}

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

// Content reads the pack's bytes.
func (p *Pack) Content() *io.SectionReader { return io.NewSectionReader(p.file, 0, p.Size) }

// IDs yields the ids of the pack's objects in the order that reads them fastest.
func (p *Pack) IDs() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		order := make([]uint32, p.index.count)
		for i := range order {
			order[i] = uint32(i)
		}
		slices.SortFunc(order, func(a, b uint32) int {
			return cmp.Compare(p.index.offset(int(a)), p.index.offset(int(b)))
		})
		for _, i := range order {
			if !yield(p.index.id(int(i))) {
				return
			}
		}
	}
}

// CheckCovers fails unless packs hold every object that others hold.
func CheckCovers(packs, others []*Pack) error {
	for _, other := range others {
		for i := range other.index.count {
			if holder, _ := locate(packs, other.index.id(i)); holder == nil {
				return fmt.Errorf("object %s of pack %s is left out", other.index.id(i), other.Checksum)
			}
		}
	}
	return nil
}
