package journaltest

import (
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var originsTests = map[string]func(fixture){"Origins": origins}

func origins(f fixture) {
	project, other := f.create("acme/app"), f.create("acme/other")
	bring := func(demand string, rows journal.OriginRows) journal.Origin {
		write := writeTo(project, gitshelf.Event{Type: gitshelf.EventPush, Actor: gitshelf.Actor{Demand: demand}})
		write.OriginRows = rows
		project = f.append(write)
		return journal.Origin{Seq: project.Seq, Time: noon, Actor: write.Events[0].Actor}
	}
	find := func(uid string, commits ...plumbing.Hash) map[plumbing.Hash]journal.Origin {
		return read(f.j.Origins(f.Context(), uid, commits)).must(f)
	}
	var many []plumbing.Hash
	for n := range 450 {
		many = append(many, hash(n+1))
	}
	first := bring("first", journal.OriginRows{Brought: many})
	second := bring("second", journal.OriginRows{Brought: []plumbing.Hash{hash(1), hash(500)}})
	equal(f, "origins of many", len(find(project.UID, many...)), len(many))
	equal(f, "the first write wins", find(project.UID, hash(1), hash(500), hash(501)),
		map[plumbing.Hash]journal.Origin{hash(1): first, hash(500): second})
	equal(f, "origins in another project", len(find(other.UID, hash(1))), 0)

	bring("purge", journal.OriginRows{
		Brought:        []plumbing.Hash{hash(600)},
		RenamedCommits: map[plumbing.Hash]plumbing.Hash{hash(1): hash(600), hash(2): hash(2), hash(3): hash(500), hash(501): hash(601)},
	})
	equal(f, "after a rewrite", find(project.UID, hash(1), hash(2), hash(3), hash(500), hash(600), hash(601)),
		map[plumbing.Hash]journal.Origin{hash(2): first, hash(500): second, hash(600): first})
}
