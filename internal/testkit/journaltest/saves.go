package journaltest

import (
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var savesTests = map[string]func(fixture){"Saves": saves}

func saves(f fixture) {
	ctx, project := f.Context(), f.create("acme/app")
	put := func(id, demand string, age time.Duration) journal.Save {
		f.ok(f.j.PutSave(ctx, journal.Save{
			ProjectUID: project.UID, Parts: []journal.SavePart{{BlobKey: id, Size: 1, SealedSize: 10}},
			Save: gitshelf.Save{ID: id, Demand: demand, SandboxUID: "box-" + id, Bytes: 10, StartedAt: noon.Add(-age), ExpiresAt: noon.Add(-age)},
		}))
		return read(f.j.Save(ctx, project.UID, id)).must(f)
	}
	newer, older := put("a", "Fix", 0), put("b", "other", time.Hour)
	for filter, want := range map[gitshelf.SaveFilter][]journal.Save{{}: {older, newer}, {Demand: "fIX"}: {newer}, {SandboxUID: "box-b"}: {older}} {
		equal(f, "the saves", read(f.j.Saves(ctx, project.UID, filter)).must(f), want)
	}
	equal(f, "the expired", read(f.j.ExpiredSaves(ctx, noon, 10)).must(f), []journal.Save{older})

	repeated := newer
	repeated.Revision, newer.Bytes = 0, 25
	f.fails("a second insert", f.j.PutSave(ctx, repeated), journal.ErrMoved)
	f.ok(f.j.PutSave(ctx, newer))
	f.fails("a stale update", f.j.PutSave(ctx, newer), journal.ErrMoved)
	f.fails("a stale delete", f.j.DeleteSave(ctx, newer), journal.ErrMoved)
	equal(f, "the usage", read(f.j.Usage(ctx, project.UID)).must(f).Saves, 35)
	f.ok(f.j.DeleteSave(ctx, older))
	f.fails("a deleted save", read(f.j.Save(ctx, project.UID, "b")).err, journal.ErrNotFound)
}
