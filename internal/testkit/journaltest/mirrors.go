package journaltest

import (
	"slices"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func mirrors(f fixture) {
	for name, test := range map[string]func(fixture){
		"due": mirrorsDue, "progress": mirrorProgress, "credentials": sharedCredentials,
	} {
		f.Run(name, func(t *testing.T) { test(fixture{T: t, j: f.j}) })
	}
}

func mirrorNamed(id string) journal.MirrorSettings {
	return journal.MirrorSettings{ID: id, Mirror: gitshelf.Mirror{Name: id, URL: "https://git.example/" + id, CreatedAt: noon}}
}

func (f fixture) changeMirrors(project journal.Project, rows journal.MirrorRows) journal.Project {
	f.Helper()
	write := writeTo(project)
	write.MirrorRows = rows
	return f.append(write)
}

func (f fixture) moveRef(project journal.Project, ref string, at time.Time) journal.Project {
	f.Helper()
	write := writeTo(project)
	write.Events[0].Time, write.Refs = at, []journal.RefChange{{Name: ref, Old: hash(1), New: hash(2)}}
	return f.append(write)
}

func mirrorsDue(f fixture) {
	project := f.changeMirrors(f.create("acme/due"), journal.MirrorRows{Mirrors: []journal.MirrorSettings{mirrorNamed("due")}})
	row := func() journal.Mirror { return read(f.j.Mirror(f.Context(), project.UID, "due")).must(f) }
	expect := func(what string, since time.Time) {
		f.Helper()
		listed := slices.ContainsFunc(read(f.j.DueMirrors(f.Context())).must(f), func(m journal.Mirror) bool { return m.ID == "due" })
		equal(f, what+": listed", listed, !since.IsZero() && project.DeletedAt.IsZero())
		equal(f, what, row().DueSince, since)
	}
	reach := func(cursor int64, at time.Time) {
		f.ok(f.j.SaveMirrorProgress(f.Context(), "due", journal.MirrorProgress{Version: row().Progress.Version, Cursor: cursor, TriedAt: at}, nil))
	}
	one, two, three := noon.Add(time.Hour), noon.Add(2*time.Hour), noon.Add(3*time.Hour)

	expect("new", noon)
	reach(project.Seq, noon)
	project = f.moveRef(f.append(writeTo(project)), "refs/notes/commits", one)
	expect("after writes that move no head or tag", time.Time{})
	project = f.moveRef(f.moveRef(project, "refs/heads/main", one), "refs/tags/v1", two)
	expect("after two pushes", one)
	equal(f, "wanted", row().Wanted, project.Seq)
	reach(row().Progress.Cursor, three)
	expect("after a failure", one)
	reach(project.Seq-1, two)
	expect("half way", two)
	project = f.setDeleted(project, noon)
	expect("deleted", two)
	project = f.setDeleted(project, time.Time{})
	expect("restored", two)
}

func mirrorProgress(f fixture) {
	ctx, a, b := f.Context(), mirrorNamed("a"), mirrorNamed("b")
	project := f.changeMirrors(f.create("acme/progress"), journal.MirrorRows{Mirrors: []journal.MirrorSettings{b, a}})
	progress := journal.MirrorProgress{Tried: 2, Failure: &journal.MirrorFailure{Cause: "moved", Since: noon}}
	odd := journal.MirrorRef{Name: "refs/heads/\xff", Ours: []plumbing.Hash{hash(1), hash(2)}}
	f.ok(f.j.SaveMirrorProgress(ctx, "a", progress, []journal.MirrorRef{odd, {Name: "refs/tags/v1", Ours: odd.Ours}}))
	f.fails("a stale version", f.j.SaveMirrorProgress(ctx, "a", progress, []journal.MirrorRef{{Name: odd.Name}}), journal.ErrMoved)
	progress.Version++
	f.ok(f.j.SaveMirrorProgress(ctx, "a", progress, []journal.MirrorRef{{Name: "refs/tags/v1"}}))
	progress.Version++

	a.Overwrite = []journal.Ref{{Name: odd.Name, ID: hash(3)}}
	project = f.changeMirrors(project, journal.MirrorRows{Mirrors: []journal.MirrorSettings{a}})
	equal(f, "the rows", read(f.j.Mirrors(ctx, project.UID)).must(f), []journal.Mirror{
		{MirrorSettings: a, ProjectUID: project.UID, Wanted: 3, Asked: 3, DueSince: noon, Progress: progress},
		{MirrorSettings: b, ProjectUID: project.UID, Wanted: 2, Asked: 2, DueSince: noon},
	})
	equal(f, "the refs", read(f.j.MirrorRefs(ctx, "a")).must(f), []journal.MirrorRef{odd})

	a.ID = "a again"
	f.changeMirrors(project, journal.MirrorRows{RemovedMirrors: []string{"a", "b"}, Mirrors: []journal.MirrorSettings{a}})
	equal(f, "progress under a new id", read(f.j.Mirror(ctx, project.UID, "a")).must(f).Progress, journal.MirrorProgress{})
	equal(f, "refs of the old id", read(f.j.MirrorRefs(ctx, "a")).must(f), nil)
	f.fails("progress of the old id", f.j.SaveMirrorProgress(ctx, "a", progress, nil), journal.ErrMoved)
	f.fails("a removed mirror", read(f.j.Mirror(ctx, project.UID, "b")).err, journal.ErrNotFound)
}

func sharedCredentials(f fixture) {
	ctx := f.Context()
	credential := func(org, name, secretID string) journal.SharedCredential {
		return journal.SharedCredential{Credential: gitshelf.Credential{Org: org, Name: name}, SecretID: secretID}
	}
	store := func(rows ...journal.SharedCredential) {
		f.record(journal.Change{CredentialRows: journal.CredentialRows{Credentials: rows}})
	}
	store(credential("acme", "b", "1"), credential("acme", "a", "2"), credential("acme", "c", "3"), credential("other", "a", "4"))
	store(credential("acme", "a", "5"), credential("acme", "c", ""))
	equal(f, "the list", read(f.j.SharedCredentials(ctx, "acme")).must(f), []journal.SharedCredential{credential("acme", "a", "5"), credential("acme", "b", "1")})
	equal(f, "one", read(f.j.SharedCredential(ctx, "other", "a")).must(f).SecretID, "4")
	f.fails("a removed one", read(f.j.SharedCredential(ctx, "acme", "c")).err, journal.ErrNotFound)

	user := mirrorNamed("user")
	user.Org, user.Credential = "acme", "a"
	project := f.changeMirrors(f.create("acme/user"), journal.MirrorRows{Mirrors: []journal.MirrorSettings{user}})
	equal(f, "its users", len(read(f.j.MirrorsUsing(ctx, "acme", "a")).must(f)), 1)
	equal(f, "another organisation's", len(read(f.j.MirrorsUsing(ctx, "other", "a")).must(f)), 0)
	live := len(read(f.j.LiveMirrors(ctx)).must(f))
	f.setDeleted(project, noon)
	equal(f, "users in deleted projects", len(read(f.j.MirrorsUsing(ctx, "acme", "a")).must(f)), 0)
	equal(f, "live mirrors", len(read(f.j.LiveMirrors(ctx)).must(f)), live-1)
}
