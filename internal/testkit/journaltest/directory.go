package journaltest

import (
	"cmp"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// next makes the change the one that follows the latest.
func (f fixture) next(change journal.Change) journal.Change {
	change.ID = rand.Text()
	change.Event = gitshelf.AuditEvent{Seq: read(f.j.DirectorySeq(f.Context())).must(f) + 1, Type: gitshelf.EventPersonUpdated, Time: noon}
	return change
}

func (f fixture) record(change journal.Change) {
	f.Helper()
	f.ok(f.j.Record(f.Context(), f.next(change)))
}

func recordOrder(f fixture) {
	ctx := f.Context()
	one := f.next(journal.Change{Fingerprint: "request"})
	loser := f.next(journal.Change{Accounts: []journal.Account{{Account: gitshelf.Account{ID: "lost"}}}})
	f.ok(f.j.Record(ctx, one))
	f.fails("a repeat", f.j.Record(ctx, one), journal.ErrDuplicateWrite)
	f.fails("a loser", f.j.Record(ctx, loser), journal.ErrMoved)
	f.fails("the loser's id", read(f.j.Recorded(ctx, loser.ID)).err, journal.ErrNotFound)
	gap, broken := loser, f.next(loser)
	gap.Event.Seq = 3
	broken.Members = []journal.Member{{Scope: journal.Scope{ProjectUID: "uid"}}}
	if f.j.Record(ctx, gap) == nil || f.j.Record(ctx, broken) == nil {
		f.Error("a gap, or a project's member, was stored")
	}
	f.fails("the loser's row", read(f.j.Account(ctx, "lost")).err, journal.ErrNotFound)
	equal(f, "recorded", read(f.j.Recorded(ctx, one.ID)).must(f), journal.Recorded{Fingerprint: "request", Event: one.Event})

	var racers sync.WaitGroup
	var winners atomic.Int32
	two := f.next(journal.Change{})
	for range 8 {
		racers.Go(func() {
			if f.j.Record(ctx, journal.Change{ID: rand.Text(), Event: two.Event}) == nil {
				winners.Add(1)
			}
		})
	}
	racers.Wait()
	equal(f, "winners", winners.Load(), 1)
	equal(f, "first page", read(f.j.Audit(ctx, 0, 1)).must(f), []gitshelf.AuditEvent{one.Event})
	equal(f, "the rest", read(f.j.Audit(ctx, 1, 0)).must(f), []gitshelf.AuditEvent{two.Event})
}

func accounts(f fixture) {
	ctx := f.Context()
	a := journal.Account{ClaimsAt: noon, LastRemovedAt: noon, Invited: true, Account: gitshelf.Account{
		ID: "a", Email: "K@example.com", EmailVerified: true, Issuer: "i", Subject: "s", Groups: []string{"g"}, Admin: true, CreatedAt: noon,
	}}
	b := journal.Account{Account: gitshelf.Account{ID: "b", Email: "k@example.com"}}
	c := journal.Account{Account: gitshelf.Account{ID: "c", Email: "k@example.com", EmailVerified: true}}
	f.record(journal.Change{Accounts: []journal.Account{c, b, a}})
	c.RemovedAt = noon
	f.ok(f.j.MarkClaimsSeen(ctx, "a", noon.Add(time.Hour)))
	f.ok(f.j.MarkClaimsSeen(ctx, "a", noon))
	f.record(journal.Change{Accounts: []journal.Account{a, c}})
	a.ClaimsAt = noon.Add(time.Hour)

	equal(f, "row", read(f.j.Account(ctx, "a")).must(f), a)
	equal(f, "first page", read(f.j.Accounts(ctx, false, "", 1)).must(f), []journal.Account{a})
	equal(f, "the rest", read(f.j.Accounts(ctx, false, "a", 0)).must(f), []journal.Account{b})
	equal(f, "removed", read(f.j.Accounts(ctx, true, "", 0)).must(f), []journal.Account{c})
	for query, want := range map[[2]string][]journal.Account{
		{"s", ""}: {a}, {"b", "k@EXAMPLE.com"}: {a, b, c}, {"", "k@example.com"}: {a, c}, {"", "\u212a@example.com"}: nil, {"", ""}: nil,
	} {
		equal(f, query[0]+" or "+query[1], read(f.j.FindAccounts(ctx, query[0], query[1])).must(f), want)
	}
}

func secrets(f fixture) {
	ctx := f.Context()
	personal := journal.Secret{Hash: []byte{0, 1}, Secret: gitshelf.Secret{ID: "p", Account: "x", ExpiresAt: noon}}
	service := journal.Secret{Hash: []byte{0, 2}, Secret: gitshelf.Secret{ID: "s", Org: "x"}}
	f.record(journal.Change{Secrets: []journal.Secret{personal, service}})
	f.ok(f.j.MarkSecretUsed(ctx, "p", noon))
	f.ok(f.j.MarkSecretUsed(ctx, "p", noon.Add(-time.Hour)))
	personal.RevokedAt = noon
	f.record(journal.Change{Secrets: []journal.Secret{personal}})
	personal.LastUsedAt = noon

	equal(f, "by id", read(f.j.Secret(ctx, "p")).must(f), personal)
	equal(f, "by hash", read(f.j.SecretByHash(ctx, service.Hash)).must(f), service)
	equal(f, "personal", read(f.j.Secrets(ctx, "x", "")).must(f), []journal.Secret{personal})
	equal(f, "service", read(f.j.Secrets(ctx, "", "x")).must(f), []journal.Secret{service})
	f.fails("another hash", read(f.j.SecretByHash(ctx, []byte{0})).err, journal.ErrNotFound)
}

func publicKeys(f fixture) {
	ctx := f.Context()
	one, two := gitshelf.PublicKey{ID: "1", Fingerprint: "f1", Account: "a"}, gitshelf.PublicKey{ID: "2", Fingerprint: "f2", Account: "b"}
	f.record(journal.Change{AddedKeys: []gitshelf.PublicKey{one, two}})
	f.ok(f.j.MarkPublicKeyUsed(ctx, "1", noon))
	one.LastUsedAt = noon
	equal(f, "by id", read(f.j.PublicKey(ctx, "1")).must(f), one)
	equal(f, "by fingerprint", read(f.j.PublicKeyByFingerprint(ctx, "f2")).must(f), two)
	equal(f, "by account", read(f.j.PublicKeys(ctx, "a")).must(f), []gitshelf.PublicKey{one})
	f.record(journal.Change{RemovedKeys: []string{"1"}})
	f.fails("removed", read(f.j.PublicKeyByFingerprint(ctx, "f1")).err, journal.ErrNotFound)
}

func members(f fixture) {
	write := writeTo(newProject("acme/app"))
	org, project := journal.Scope{Org: write.Project.UID}, journal.Scope{ProjectUID: write.Project.UID}
	person, group := journal.Principal{Account: "x"}, journal.Principal{Group: "x"}
	admin := journal.Member{Scope: org, Principal: person, Access: gitshelf.AccessAdmin}
	reader := journal.Member{Scope: project, Principal: person, Access: gitshelf.AccessRead}
	writer := journal.Member{Scope: project, Principal: group, Access: gitshelf.AccessWrite}
	f.record(journal.Change{Members: []journal.Member{{Scope: org, Principal: person, Access: gitshelf.AccessRead}}})
	f.record(journal.Change{Members: []journal.Member{admin}})
	write.Members = []journal.Member{reader, writer}
	created := f.append(write)

	expect := func(scopes []journal.Scope, principals []journal.Principal, want ...journal.Member) {
		f.Helper()
		got := read(f.j.Members(f.Context(), journal.MemberQuery{Scopes: scopes, Principals: principals})).must(f)
		slices.SortFunc(got, func(a, b journal.Member) int { return cmp.Compare(a.Access, b.Access) })
		equal(f, "members", got, want)
	}
	expect(nil, nil)
	expect([]journal.Scope{project}, nil, reader, writer)
	expect(nil, []journal.Principal{person}, admin, reader)
	expect([]journal.Scope{org, project}, []journal.Principal{group}, writer)
	write = writeTo(created)
	write.Members = []journal.Member{{Scope: project, Principal: person}}
	f.append(write)
	expect(nil, []journal.Principal{person, group}, admin, writer)
}

func projectsOfOrg(f fixture) {
	for _, name := range []string{"acme-two/a", "acme/a", "acme/b", "acme0/a"} {
		f.append(writeTo(newProject(name)))
		gone := newProject(name + "-gone")
		gone.DeletedAt = noon
		f.append(writeTo(gone))
	}
	for query, want := range map[journal.ProjectQuery][]string{
		{Org: "acme"}: {"acme/a", "acme/b"},
		{Org: "acme", AfterName: "acme/a", AfterUID: "~"}: {"acme/b"},
		{Org: "acme", DeletedSince: noon}:                 {"acme/a-gone", "acme/b-gone"},
	} {
		equal(f, "names", pluck(read(f.j.Projects(f.Context(), query)).must(f), func(p journal.Project) string { return p.Name }), want)
	}
}

func serverSecrets(f fixture) {
	for _, step := range [][3]string{{"a", "first", "first"}, {"a", "second", "first"}, {"b", "third", "third"}} {
		equal(f, step[0], string(read(f.j.ServerSecret(f.Context(), step[0], []byte(step[1]))).must(f)), step[2])
	}
}
