package witness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// history is a journal of one project's event uids, which a test can wind back.
type history struct {
	journal.Journal
	uids   []string
	writes int
}

func (h *history) EventUID(_ context.Context, _ string, seq int64) (string, error) {
	if seq > int64(len(h.uids)) {
		return "", journal.ErrNotFound
	}
	return h.uids[seq-1], nil
}

func (h *history) write() journal.Position {
	h.writes++
	h.uids = append(h.uids, fmt.Sprintf("%026d", h.writes))
	return journal.Position{Seq: int64(len(h.uids)), UID: h.uids[len(h.uids)-1]}
}

func observe(t *testing.T, w *Witness, at journal.Position) *Loss {
	t.Helper()
	return expect.Value(w.Observe(t.Context(), "uid", at))(t)
}

func TestObserve_findsWhereALossBegan(t *testing.T) {
	// The long history makes the list be thinned, which must keep its recent part whole.
	for _, length := range []int{10, 5000} {
		h, dir := &history{}, t.TempDir()
		w := New(dir, h)
		var seen []journal.Position
		for range length {
			seen = append(seen, h.write())
			expect.Equal(t, "the loss while none is", observe(t, w, seen[len(seen)-1]), nil)
		}
		expect.Equal(t, "the loss for an older row", observe(t, w, seen[2]), nil)
		if size := expect.Value(os.Stat(filepath.Join(dir, "uid")))(t).Size(); size > maxListBytes {
			t.Errorf("the list has grown to %d bytes", size)
		}

		kept := length - 3
		h.uids = h.uids[:kept]
		var now journal.Position
		for range 5 {
			now = h.write()
		}
		w = New(dir, h) // as after a restart
		loss := observe(t, w, now)
		expect.Equal(t, "the loss", loss, &Loss{After: int64(kept), First: seen[kept], Last: seen[length-1]})
		expect.Equal(t, "the loss until it is accepted", observe(t, w, now), loss)
		w.Accept("uid", *loss)
		expect.Equal(t, "the loss afterwards", observe(t, New(dir, h), now), nil)
	}
}

func TestObserve_takesNoBadByteForALoss(t *testing.T) {
	h, dir := &history{}, t.TempDir()
	at := h.write()
	line := Format(at) + "\n"
	for i := range line {
		damaged := []byte(line)
		damaged[i] ^= 1
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "uid"), damaged, 0o600))
		expect.Equal(t, "the loss", observe(t, New(dir, h), at), nil)
	}
}
