package access

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/oidctest"
)

func demandFor(name string) gitshelf.TokenRequest {
	return gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessRead, Person: gitshelf.Person{Name: name, Email: name + "@example.com"}}
}

func TestPeople_removalAfterTheAddressChanged(t *testing.T) {
	w := newWorld(t)
	for name, later := range map[string]oidctest.Claims{
		"moved": {"email": "new@example.com"}, "denied": {"email_verified": false}, "silent": {"email_verified": nil},
	} {
		id, token := w.whoami(w.idp.Mint(user(name))).Account, w.Mint(app, demandFor(name)).Token
		email := w.whoami(w.idp.MintWith(user(name), later)).Actor.Person.Email
		if kept := email == user(name).Email; kept != (name == "silent") {
			t.Errorf("%s: the verified address is %q", name, email)
		}
		w.expect(name, token, 200)
		w.ok(w.API.RemovePerson(t.Context(), id))
		w.expect(name+", removed", token, 401)
	}
	_, err := w.API.CreateToken(t.Context(), app, demandFor("silent"))
	w.refused(err, gitshelf.ErrForbidden, "was removed")
}
