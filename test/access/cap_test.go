package access

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
)

func TestCredentials_areCappedPerHolder(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	const person = "p@example.com"
	must(w.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "p", Email: person}))
	for fix, kind := range map[string]struct {
		add func() (id string, _ error)
		end func(id string) error
	}{
		"gitshelf person token list": {
			add: func() (string, error) {
				token, err := w.API.CreatePersonalToken(ctx, person, client.SecretRequest{})
				return token.ID, err
			},
			end: func(id string) error { return w.API.RevokePersonalToken(ctx, person, id) },
		},
		"gitshelf service-token list acme": {
			add: func() (string, error) {
				token, err := w.API.CreateServiceToken(ctx, "acme", client.SecretRequest{})
				return token.ID, err
			},
			end: func(id string) error { return w.API.RevokeServiceToken(ctx, "acme", id) },
		},
		"gitshelf key list": {
			add: func() (string, error) {
				key, err := w.API.AddKey(ctx, person, "", newPublicKey())
				return key.ID, err
			},
			end: func(id string) error { return w.API.RemoveKey(ctx, person, id) },
		},
	} {
		var last string
		for range 100 {
			last = must(kind.add())
		}
		_, err := kind.add()
		w.refused(err, gitshelf.ErrConflict, fix)
		w.ok(kind.end(last))
		must(kind.add())
	}
	w.expect("another organisation's token", w.service("other"), 403)
	w.expect("another person's token", w.person("q"), 403)
}
