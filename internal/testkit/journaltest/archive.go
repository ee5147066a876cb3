package journaltest

import (
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var archiveTests = map[string]func(fixture){
	"Restore_markStaysUntilItFinishes": restoreMark,
	"Restore_refusesWhatIsNotEmpty":    restoreRefusesUsed,
}

func (f fixture) export() string {
	f.Helper()
	path := filepath.Join(f.TempDir(), "exported.db")
	f.ok(f.j.Export(f.Context(), path))
	return path
}

func restoreMark(f fixture) {
	ctx, empty := f.Context(), f.export()
	// A server that was started once has a key, and is still empty.
	f.ok(f.j.AddSigningKey(ctx, journal.SigningKey{ID: "first", Sealed: []byte("sealed"), CreatedAt: noon}))
	f.fails("before", read(f.j.UnfinishedRestore(ctx)).err, journal.ErrNotFound)

	id := read(f.j.BeginRestore(ctx)).must(f)
	equal(f, "the mark", read(f.j.UnfinishedRestore(ctx)).must(f), id)
	equal(f, "a second try's id", read(f.j.BeginRestore(ctx)).must(f), id)
	equal(f, "the first epoch", read(f.j.FirstEpoch(ctx)).must(f), 1)

	f.ok(f.j.FinishRestore(ctx, empty))
	f.fails("after", read(f.j.UnfinishedRestore(ctx)).err, journal.ErrNotFound)
	equal(f, "keys left", len(read(f.j.SigningKeys(ctx)).must(f)), 0)
}

func restoreRefusesUsed(f fixture) {
	ctx, empty := f.Context(), f.export()
	project := f.create("acme/app")
	f.fails("BeginRestore", read(f.j.BeginRestore(ctx)).err, journal.ErrNotEmpty)
	f.fails("FinishRestore", f.j.FinishRestore(ctx, empty), journal.ErrNotEmpty)
	f.ok(read(f.j.Project(ctx, project.UID)).err)
	f.fails("the mark", read(f.j.UnfinishedRestore(ctx)).err, journal.ErrNotFound)
}
