package journaltest

import (
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func projectRow(f fixture) {
	want := newProject("acme/app")
	want.Epoch = 3
	write := writeTo(want)
	write.Project.CloneURL, write.Project.RepoSeq = "https://git.example/acme/app.git", 99
	want.Seq = 1
	equal(f, "created", f.append(write), want)
	equal(f, "by name", read(f.j.LiveProject(f.Context(), "acme/app")).must(f), want)

	want.Authors, want.DefaultBranch, want.Epoch = gitshelf.AuthorsFlag, "trunk", 4
	write = writeTo(want, make([]gitshelf.Event, 2)...)
	write.Refs = []journal.RefChange{{Name: "refs/heads/trunk", New: hash(1)}}
	want.Seq, want.RepoSeq = 3, 3
	equal(f, "after a ref change", f.append(write), want)

	want.RepoSeq = 0
	equal(f, "RepoSeq after a write without an entry", f.append(writeTo(want)).RepoSeq, 3)
	equal(f, "RepoSeq after a pack alone", f.push(f.project(want.UID), blobPack("a")).RepoSeq, 5)
}

func projectNames(f fixture) {
	ctx, first, other := f.Context(), f.create("acme/app"), f.create("acme/other")
	twin := newProject("acme/app")
	f.fails("create", f.j.Append(ctx, writeTo(twin)), journal.ErrNameTaken)
	f.fails("the refused project", read(f.j.Project(ctx, twin.UID)).err, journal.ErrNotFound)
	other.Name = "acme/app"
	f.fails("rename", f.j.Append(ctx, writeTo(other)), journal.ErrNameTaken)

	first = f.setDeleted(first, noon)
	equal(f, "deleted at", first.DeletedAt, noon)
	f.fails("a deleted name", read(f.j.LiveProject(ctx, "acme/app")).err, journal.ErrNotFound)
	second := f.create("acme/app")
	first.DeletedAt = time.Time{}
	f.fails("undelete", f.j.Append(ctx, writeTo(first)), journal.ErrNameTaken)

	first.Name = "acme/restored"
	first = f.append(writeTo(first))
	equal(f, "the new name", read(f.j.LiveProject(ctx, "acme/restored")).must(f), first)
	equal(f, "the old name", read(f.j.LiveProject(ctx, "acme/app")).must(f), second)
}

func projectLastDeleted(f fixture) {
	last := func() journal.Project { return read(f.j.LastDeletedProject(f.Context(), "acme/app")).must(f) }
	// The order of the deletions decides, even if the clock stands or steps back.
	var deleted []journal.Project
	for _, at := range []time.Time{noon, noon, noon.Add(-time.Hour)} {
		deleted = append(deleted, f.setDeleted(f.create("acme/app"), at))
		equal(f, "after a deletion", last(), deleted[len(deleted)-1])
	}
	f.append(writeTo(deleted[0]))
	equal(f, "after a write to one deleted earlier", last(), deleted[2])
	f.setDeleted(deleted[2], time.Time{})
	equal(f, "after an undelete", last(), deleted[1])
}

func projectsPages(f fixture) {
	for _, row := range []struct {
		uid, name string
		deletedAt time.Time
	}{
		{"u1", "acme/c", noon.Add(-1)}, {"u3", "acme/b", noon}, {"u2", "acme/b", noon.Add(1)}, {"u4", "acme/a", noon.Add(2)},
		{uid: "u5", name: "acme/c"}, {uid: "u6", name: "acme/b"}, {uid: "u7", name: "acme-2/z"},
	} {
		project := newProject(row.name)
		project.UID = row.uid
		if project = f.append(writeTo(project)); !row.deletedAt.IsZero() {
			f.setDeleted(project, row.deletedAt)
		}
	}
	for query, want := range map[journal.ProjectQuery][]string{
		{}:                                    {"u7", "u6", "u5"},
		{Limit: 2}:                            {"u7", "u6"},
		{AfterName: "acme/b", AfterUID: "u6"}: {"u5"},
		{AfterName: "acme/b", AfterUID: "u0"}: {"u6", "u5"},
		{AfterName: "acme/c", AfterUID: "u5"}: nil,
		{DeletedSince: noon}:                  {"u4", "u2", "u3"},
		{DeletedSince: noon, Limit: 2}:        {"u4", "u2"},
		{DeletedSince: time.Time{}.Add(1)}:    {"u4", "u2", "u3", "u1"},
		{DeletedSince: noon, AfterName: "acme/b", AfterUID: "u2"}: {"u3"},
	} {
		projects := read(f.j.Projects(f.Context(), query)).must(f)
		equal(f, describe(query), pluck(projects, func(p journal.Project) string { return p.UID }), want)
	}
}
