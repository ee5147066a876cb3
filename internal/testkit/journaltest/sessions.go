package journaltest

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var sessionsTests = map[string]func(fixture){
	"Sessions_expire":      sessionsExpire,
	"TakeSession_onlyOnce": takeSessionOnlyOnce,
}

func sessionAt(hash string, createdAt time.Time) journal.Session {
	return journal.Session{Hash: []byte(hash), Credential: "admin", AdminProof: []byte("\x00\xff"), CreatedAt: createdAt, ExpiresAt: createdAt.Add(time.Hour)}
}

func sessionsExpire(f fixture) {
	ctx := f.Context()
	old, live := sessionAt("\x00old", noon), sessionAt("\xfflive", noon.Add(time.Minute))
	f.ok(f.j.AddSession(ctx, old))
	f.ok(f.j.AddSession(ctx, live))
	equal(f, "before it expires", read(f.j.Session(ctx, old.Hash)).must(f), old)
	f.ok(f.j.AddSession(ctx, sessionAt("new", old.ExpiresAt)))
	f.fails("once expired", read(f.j.Session(ctx, old.Hash)).err, journal.ErrNotFound)
	equal(f, "taken", read(f.j.TakeSession(ctx, live.Hash)).must(f), live)
	f.fails("once taken", read(f.j.Session(ctx, live.Hash)).err, journal.ErrNotFound)
}

func takeSessionOnlyOnce(f fixture) {
	link := sessionAt("link", noon)
	f.ok(f.j.AddSession(f.Context(), link))
	var takers sync.WaitGroup
	var taken atomic.Int32
	for range 8 {
		takers.Go(func() {
			if _, err := f.j.TakeSession(f.Context(), link.Hash); err == nil {
				taken.Add(1)
			} else {
				f.fails("a late taker", err, journal.ErrNotFound)
			}
		})
	}
	takers.Wait()
	equal(f, "takers who got it", taken.Load(), 1)
}
