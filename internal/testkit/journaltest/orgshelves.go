package journaltest

import "github.com/gitshelf/gitshelf/internal/store/journal"

var orgShelvesTests = map[string]func(fixture){"OrgShelves": orgShelves}

func orgShelves(f fixture) {
	ctx := f.Context()
	equal(f, "one that named none", read(f.j.OrgShelf(ctx, "acme")).must(f), journal.OrgShelf{Org: "acme"})
	acme := journal.OrgShelf{Org: "acme", SourceUID: "uid", SourceName: "acme/handbook", NamedAt: noon}
	f.record(journal.Change{OrgShelves: []journal.OrgShelf{{Org: "zeta", SourceUID: "other"}, acme}})
	f.record(journal.Change{OrgShelves: []journal.OrgShelf{{Org: "zeta"}}})
	equal(f, "one that named one", read(f.j.OrgShelf(ctx, "acme")).must(f), acme)
	equal(f, "all", read(f.j.OrgShelves(ctx)).must(f), []journal.OrgShelf{acme, {Org: "zeta"}})

	project := f.create("acme/app")
	project.Inherited = journal.Inherited{Org: "acme", Version: "v1", At: noon, Problem: "quota"}
	draft := journal.Draft{Write: journal.Write{ID: "cursor", Project: project}, Now: noon}
	draft.EmitProject("project.updated")
	f.ok(f.j.Append(ctx, draft.Write))
	equal(f, "the cursor", read(f.j.Project(ctx, project.UID)).must(f).Inherited, project.Inherited)
}
