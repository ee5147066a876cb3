package journaltest

import (
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func token(id, demand string) journal.Token {
	return journal.Token{KeyID: "key", Accounts: []string{"a"}, Token: gitshelf.Token{
		ID: id, Demand: demand, Agent: "thread-1", Access: gitshelf.AccessWrite,
		Person:    gitshelf.Person{Name: "Test Person", Email: "person@example.com", ID: "p1"},
		CreatedAt: noon, ExpiresAt: noon.Add(time.Hour),
	}}
}

// mint returns the tokens as they were stored.
func (f fixture) mint(project journal.Project, tokens ...journal.Token) []journal.Token {
	f.Helper()
	write := writeTo(f.project(project.UID))
	for _, token := range tokens {
		token.ProjectUID = project.UID
		write.Tokens = append(write.Tokens, token)
	}
	f.append(write)
	return write.Tokens
}

func tokenRow(f fixture) {
	project, grant := f.create("acme/app"), token("t1", "D1")
	// Nil paths allow nearly all and empty ones nothing, so the two must stay apart.
	for _, grant.Paths = range [][]string{nil, {}, {"memory/", "rules/a.md"}} {
		want := f.mint(project, grant)[0]
		equal(f, "token", read(f.j.Token(f.Context(), "t1")).must(f), want)
		project = f.project(project.UID)
		held, of, err := f.j.Grant(f.Context(), "t1")
		f.ok(err)
		equal(f, "the grant's token", held, want)
		equal(f, "its project", of, project)
	}
	_, _, err := f.j.Grant(f.Context(), "none")
	f.fails("Grant", err, journal.ErrNotFound)
}

func tokensQueries(f fixture) {
	project, brief, revoked := f.create("acme/app"), token("t2", "d2"), token("t3", "D1")
	brief.ExpiresAt = noon.Add(time.Minute)
	f.mint(project, token("t4", "D1"), revoked, brief, token("t1", "D1"))
	revoked.RevokedAt = noon.Add(time.Second)
	f.mint(project, revoked)
	f.mint(f.create("acme/other"), token("t0", "D1"))
	for query, want := range map[journal.TokenQuery][]string{
		{}:                                        {"t1", "t2", "t3", "t4"},
		{After: "t1", Limit: 2}:                   {"t2", "t3"},
		{Demand: "D1"}:                            {"t1", "t3", "t4"},
		{Demand: "d1", After: "t1", Limit: 1}:     {"t3"},
		{LiveAt: brief.ExpiresAt.Add(-1)}:         {"t1", "t2", "t4"},
		{LiveAt: brief.ExpiresAt}:                 {"t1", "t4"},
		{LiveAt: noon, After: "t1", Limit: 1}:     {"t2"},
		{LiveAt: noon, Demand: "D1"}:              {"t1", "t4"},
		{LiveAt: noon, Demand: "D1", After: "t1"}: {"t4"},
	} {
		tokens := read(f.j.Tokens(f.Context(), project.UID, query)).must(f)
		equal(f, describe(query), pluck(tokens, func(t journal.Token) string { return t.ID }), want)
	}
}

func demands(f fixture) {
	ctx, other := f.Context(), f.create("acme/other")
	open := func(id string) journal.Demand {
		return journal.Demand{Demand: gitshelf.Demand{ID: id, State: gitshelf.DemandOpen, OpenedAt: noon}}
	}
	write := writeTo(f.create("acme/app"))
	write.Demands = []journal.Demand{open("c"), open("Bee"), open("a")}
	closed := open("Bee")
	closed.State, closed.ClosedAt, closed.PushCount, closed.LeftLesson, closed.LastLanded = gitshelf.DemandClosed, noon, 2, true, hash(9)
	write = writeTo(f.append(write))
	write.Demands = []journal.Demand{closed}
	uid := f.append(write).UID

	equal(f, "in another case", read(f.j.Demand(ctx, uid, "bEE")).must(f), closed)
	f.fails("in another project", read(f.j.Demand(ctx, other.UID, "Bee")).err, journal.ErrNotFound)
	equal(f, "all", read(f.j.Demands(ctx, uid, "", 0)).must(f), []journal.Demand{open("a"), closed, open("c")})
	equal(f, "a page", read(f.j.Demands(ctx, uid, "a", 1)).must(f), []journal.Demand{closed})
	equal(f, "the rest", read(f.j.Demands(ctx, uid, "Bee", 9)).must(f), []journal.Demand{open("c")})
}

func signingKeys(f fixture) {
	ctx := f.Context()
	equal(f, "at first", len(read(f.j.SigningKeys(ctx)).must(f)), 0)
	key := func(id string, age time.Duration) journal.SigningKey {
		return journal.SigningKey{ID: id, Sealed: []byte("\x00\xff" + id), CreatedAt: noon.Add(-age)}
	}
	oldest, middle, newest := key("b", 2), key("c", 1), key("a", 0)
	for _, key := range []journal.SigningKey{middle, newest, oldest} {
		f.ok(f.j.AddSigningKey(ctx, key))
	}
	if f.j.AddSigningKey(ctx, key("a", time.Hour)) == nil {
		f.Error("a key's id was accepted twice")
	}
	equal(f, "keys", read(f.j.SigningKeys(ctx)).must(f), []journal.SigningKey{newest, middle, oldest})
	for range 2 {
		f.ok(f.j.DeleteSigningKey(ctx, middle.ID))
	}
	equal(f, "after a deletion", read(f.j.SigningKeys(ctx)).must(f), []journal.SigningKey{newest, oldest})
}

func extendToken(f fixture) {
	ctx, project := f.Context(), f.create("acme/app")
	token := journal.Token{Token: gitshelf.Token{ID: "t", Demand: "d", ExpiresAt: noon}, ProjectUID: project.UID, KeyID: "first"}
	store := func(row journal.Token) {
		write := writeTo(project)
		write.Tokens = []journal.Token{row}
		project = f.append(write)
	}
	until := func(expiry time.Time) journal.Token {
		extended := token
		extended.ExpiresAt, extended.KeyID = expiry, "second"
		f.ok(f.j.ExtendToken(ctx, extended))
		return extended
	}
	store(token)
	extended := until(noon.Add(time.Hour))
	until(noon.Add(time.Minute))
	equal(f, "only forward", read(f.j.Tokens(ctx, project.UID, journal.TokenQuery{LiveAt: noon.Add(30 * time.Minute)})).must(f), []journal.Token{extended})
	equal(f, "no event", f.project(project.UID).Seq, project.Seq)

	extended.RevokedAt = noon
	store(extended)
	until(noon.Add(2 * time.Hour))
	equal(f, "stays revoked", read(f.j.Token(ctx, "t")).must(f), extended)
}
