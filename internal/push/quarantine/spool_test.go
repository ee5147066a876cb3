package quarantine

import (
	"bytes"
	"io"
	"testing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestSpooler_goesToDiskWhileOthersHoldTheRoom(t *testing.T) {
	sent := bytes.Repeat([]byte("pack"), odb.MaxSmallPack/4)
	spool := func() *spooler {
		q := New(nil, func() (string, error) { return t.TempDir(), nil }, "")
		s := &spooler{from: bytes.NewReader(sent), room: 1 << 20, quarantine: q}
		t.Cleanup(func() { s.close(); q.Close() })
		expect.Must(io.Copy(io.Discard, s))
		return s
	}
	first, last := spool(), spool()
	for count := 0; last.file == nil; last = spool() {
		if count++; count == 100 {
			t.Fatal("all are held in memory")
		}
	}
	if spilled := expect.Must(io.ReadAll(io.NewSectionReader(last.file, 0, 1<<20))); !bytes.Equal(spilled, sent) || !bytes.Equal(first.held, sent) {
		t.Error("a pack is not kept whole")
	}
	if first.quarantine.Close(); spool().file != nil {
		t.Error("a push that ended left no room")
	}
}
