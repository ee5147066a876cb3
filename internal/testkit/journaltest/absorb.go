package journaltest

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func recordAbsorbs(f fixture) {
	ctx, project := f.Context(), f.create("acme/app")
	member := func(scope journal.Scope, account string, access gitshelf.Access) journal.Member {
		return journal.Member{Scope: scope, Principal: journal.Principal{Account: account}, Access: access}
	}
	membersOf := func(scope journal.Scope) []journal.Member {
		return read(f.j.Members(ctx, journal.MemberQuery{Scopes: []journal.Scope{scope}})).must(f)
	}
	raised, kept, app := journal.Scope{Org: "raised"}, journal.Scope{Org: "kept"}, journal.Scope{ProjectUID: project.UID}
	setInApp := func(access gitshelf.Access) {
		write := writeTo(f.project(project.UID))
		write.Members = []journal.Member{member(app, "from", access)}
		f.append(write)
	}
	into := journal.Account{Account: gitshelf.Account{ID: "into"}}
	secret := journal.Secret{Hash: []byte{1}, Secret: gitshelf.Secret{ID: "s", Account: "from"}}
	key := gitshelf.PublicKey{ID: "k", Account: "from", Fingerprint: "f"}
	f.record(journal.Change{
		Accounts: []journal.Account{{Account: gitshelf.Account{ID: "from"}}, into},
		Secrets:  []journal.Secret{secret}, AddedKeys: []gitshelf.PublicKey{key},
		Members: []journal.Member{
			member(raised, "from", gitshelf.AccessWrite), member(raised, "into", gitshelf.AccessRead),
			member(kept, "from", gitshelf.AccessRead), member(kept, "into", gitshelf.AccessWrite),
		},
	})
	setInApp(gitshelf.AccessWrite)
	f.record(journal.Change{Absorbed: journal.Absorption{From: "from", Into: "into"}})

	secret.Account, key.Account = "into", "into"
	equal(f, "by the absorbed id", read(f.j.Account(ctx, "from")).must(f), into)
	equal(f, "found by it", read(f.j.FindAccounts(ctx, "from", "")).must(f), []journal.Account{into})
	equal(f, "accounts", read(f.j.Accounts(ctx, false, "", 0)).must(f), []journal.Account{into})
	equal(f, "tokens", read(f.j.Secrets(ctx, "into", "")).must(f), []journal.Secret{secret})
	equal(f, "keys", read(f.j.PublicKeys(ctx, "into")).must(f), []gitshelf.PublicKey{key})
	for _, scope := range []journal.Scope{raised, kept, app} {
		equal(f, "members", membersOf(scope), []journal.Member{member(scope, "into", gitshelf.AccessWrite)})
	}
	setInApp("")
	equal(f, "members after a removal by the absorbed id", len(membersOf(app)), 0)
}
