package odb

import (
	"bytes"
	"testing"
	"testing/iotest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

func FuzzScanPack(f *testing.F) {
	s := NewStore(NewCache(0), NewFacts(), nil)
	pack, err := s.PackMade(s.Put(plumbing.BlobObject, bytes.Repeat([]byte("text"), 200)), s.Put(plumbing.BlobObject, nil))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(pack.Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		bounds := PackBounds{Objects: 4, InflatedBytes: 1000}
		stats, err := ScanPack(bytes.NewReader(data), bounds)
		if err == nil && (stats.Objects > bounds.Objects || stats.Largest > bounds.InflatedBytes || stats.Largest < 0) {
			t.Errorf("it passes %+v", stats)
		}
		if _, cutErr := ScanPack(iotest.OneByteReader(bytes.NewReader(data)), bounds); (cutErr == nil) != (err == nil) {
			t.Errorf("whole it gives %v, and byte by byte %v", err, cutErr)
		}
	})
}

func FuzzApplyDelta(f *testing.F) {
	base := bytes.Repeat([]byte("0123456789abcdefg"), 10)
	f.Add(packfile.DiffDelta(base, append([]byte("new"), base[20:]...)))
	f.Fuzz(func(t *testing.T, delta []byte) {
		got, err := applyDelta(base, delta)
		if want, theirs := packfile.PatchDelta(base, delta); err == nil && theirs == nil && !bytes.Equal(got, want) {
			t.Errorf("got %q, and go-git %q", got, want)
		}
		// ScanPack bounds memory by the size that a delta states.
		if size, _ := deltaResultSize(bytes.NewReader(delta)); err == nil && size != int64(len(got)) && len(got) > 0 {
			t.Errorf("it builds %d bytes, and is counted as %d", len(got), size)
		}
	})
}
