package journaltest

import (
	"errors"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func vault(f fixture) {
	ctx := f.Context()
	f.fails("before Put", read(f.j.VaultItem(ctx, "a")).err, journal.ErrNotFound)
	f.ok(f.j.PutVaultItem(ctx, "a", []byte("\x00one\xff")))
	f.ok(f.j.PutVaultItem(ctx, "b", []byte("two")))
	equal(f, "a", string(read(f.j.VaultItem(ctx, "a")).must(f)), "\x00one\xff")
	for range 2 {
		f.ok(f.j.DeleteVaultItem(ctx, "a"))
	}
	f.fails("after Delete", read(f.j.VaultItem(ctx, "a")).err, journal.ErrNotFound)
	equal(f, "b", string(read(f.j.VaultItem(ctx, "b")).must(f)), "two")
}

func reseal(f fixture) {
	ctx, old := f.Context(), []byte("old")
	f.ok(f.j.PutVaultItem(ctx, "a", old))
	f.ok(f.j.PutVaultItem(ctx, "b", []byte("current")))
	f.ok(f.j.AddSigningKey(ctx, journal.SigningKey{ID: "k", Sealed: old, CreatedAt: noon}))
	read(f.j.ServerSecret(ctx, "s", old)).must(f)
	stored := func() []string {
		return []string{
			string(read(f.j.VaultItem(ctx, "a")).must(f)), string(read(f.j.VaultItem(ctx, "b")).must(f)),
			string(read(f.j.SigningKeys(ctx)).must(f)[0].Sealed), string(read(f.j.ServerSecret(ctx, "s", old)).must(f)),
		}
	}

	unreadable, seen := errors.New("unreadable"), 0
	_, err := f.j.Reseal(ctx, func(string, []byte) ([]byte, error) {
		if seen++; seen == 4 {
			return nil, unreadable
		}
		return []byte("half done"), nil
	})
	f.fails("Reseal", err, unreadable)
	equal(f, "after a failure", stored(), []string{"old", "current", "old", "old"})

	replaced := read(f.j.Reseal(ctx, func(purpose string, sealed []byte) ([]byte, error) {
		if string(sealed) == "current" {
			return nil, nil
		}
		return []byte(purpose), nil
	})).must(f)
	equal(f, "replaced", replaced, 3)
	equal(f, "values", stored(), []string{journal.VaultPurpose("a"), "current", journal.SigningKeyPurpose("k"), journal.ServerSecretPurpose("s")})
}
