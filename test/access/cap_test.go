package access

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestCredentials_areCappedPerHolder(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	const person = "p@example.com"
	expect.Must(w.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "p", Email: person}))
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
			last = expect.Must(kind.add())
		}
		_, err := kind.add()
		expect.Refused(w.t, err, gitshelf.ErrConflict, fix)
		expect.NoError(w.t, kind.end(last))
		expect.Must(kind.add())
	}
	w.expect("another organisation's token", w.service("other"), 403)
	w.expect("another person's token", w.person("q"), 403)
}
