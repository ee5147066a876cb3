package spool

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/gitshelf/gitshelf/internal/git"
)

// withRoom lets all spools together take that much, and checks that they give it back.
func withRoom(t *testing.T, room usage, test func(t *testing.T, dir string)) {
	dir, usual := t.TempDir(), shares
	defer func() { shares = usual }()
	shares = newLedger(func(string) int64 {
		shares.mu.Lock()
		defer shares.mu.Unlock()
		return SpareBytes + 2*room.bytes - shares.total.bytes
	}, func() int { return int(8 * room.files) })
	synctest.Test(t, func(t *testing.T) { test(t, dir) })
	if left, _ := os.ReadDir(dir); len(left) > 0 || shares.total != (usage{}) || len(shares.projects)+len(shares.callers) > 0 {
		t.Errorf("it left %v, and %+v taken", left, shares.total)
	}
}

// download is one whose client has not begun to read.
type download struct {
	*io.PipeReader
	produced atomic.Bool
}

func begin(t *testing.T, dir string, owner git.Owner, content []byte, failure error) *download {
	reader, writer := io.Pipe()
	d := &download{PipeReader: reader}
	t.Cleanup(func() { _ = reader.Close() })
	go func() {
		writer.CloseWithError(Through(t.Context(), dir, owner, writer, func(out io.Writer) error {
			for piece := range slices.Chunk(content, 1000) {
				if _, err := out.Write(piece); err != nil {
					return err
				}
			}
			d.produced.Store(true)
			return failure
		}))
	}()
	synctest.Wait()
	return d
}

func TestThrough_sendsEverythingWhateverTheRoom(t *testing.T) {
	content, failure := make([]byte, 200_000), errors.New("git failed")
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for name, test := range map[string]struct {
		room     usage
		folder   string
		endsSoon bool
	}{
		"room for all":  {room: usage{4, 800_000}, endsSoon: true},
		"room for some": {room: usage{4, 30_000}},
		"no disk":       {room: usage{4, 0}},
		"no files":      {room: usage{0, 800_000}},
		"no folder":     {room: usage{4, 800_000}, folder: "/missing"},
	} {
		withRoom(t, test.room, func(t *testing.T, dir string) {
			d := begin(t, dir+test.folder, git.Owner{}, content, failure)
			if d.produced.Load() != test.endsSoon {
				t.Errorf("%s: the producer has ended: %v", name, d.produced.Load())
			}
			if got, err := io.ReadAll(d); !bytes.Equal(got, content) || !errors.Is(err, failure) {
				t.Errorf("%s: got %d bytes and %v", name, len(got), err)
			}
		})
	}
}

func TestThrough_leavesRoomForOthers(t *testing.T) {
	for _, room := range []usage{{files: 8, bytes: 1 << 30}, {files: 1000, bytes: 8000}} {
		withRoom(t, room, func(t *testing.T, dir string) {
			for _, step := range []struct {
				project, caller string
				spooled         int
			}{{"a", "one", 2}, {"a", "two", 2}, {"a", "three", 0}, {"b", "one", 2}, {"c", "one", 2}, {"d", "one", 0}} {
				spooled := 0
				for range 5 {
					if begin(t, dir, git.Owner{Project: step.project, Caller: step.caller}, make([]byte, 1000), nil).produced.Load() {
						spooled++
					}
				}
				if spooled != step.spooled {
					t.Errorf("in %+v, %+v got %d", room, step, spooled)
				}
			}
		})
	}
}

func TestFreeBytes(t *testing.T) {
	if dir := t.TempDir(); FreeBytes(dir) <= 0 || FreeBytes(dir+"/missing") != 0 {
		t.Errorf("the disk has %d bytes free", FreeBytes(dir))
	}
}
