package access

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestPeople_cloneAndPush(t *testing.T) {
	w := newWorld(t)
	personal := w.member("author", app, gitshelf.AccessWrite)
	unverified := user("unverified", "dev")
	unverified.Verified = false
	expect.Must(w.API.SetMember(t.Context(), app, client.Grantee{Group: "dev"}, gitshelf.AccessWrite))
	for name, token := range map[string]string{"personal": personal, "jwt": w.idp.Mint(user("author")), "unverified": w.idp.Mint(unverified)} {
		repo := w.Clone(app, token)
		repo.Save("memory/"+name+".md", "# Note\n")
		repo.Git("push")
		repo.Git("pull")
		pushes, want := w.Events(app, gitshelf.EventPush), w.whoami(token).Actor
		if got := pushes[len(pushes)-1].Actor; got != want || got.Person.ID == "" || got.Token == "" {
			t.Errorf("%s: the push is by %+v, want %+v", name, got, want)
		}
		if author := repo.Git("log", "-1", "--format=%an <%ae>"); !strings.HasPrefix(author, want.Person.Name) || strings.Contains(author, unverified.Email) {
			t.Errorf("%s: the landing is by %s", name, author)
		}
	}
	repo := w.Clone(app, personal)
	repo.Save("memory/late.md", "# Late\n")
	w.grant(app, "author", gitshelf.AccessRead)
	repo.Refused("gitshelf member add acme/app --person author@example.com --access write", "push")
}

// watch returns a function that waits for the refusal which ends a live stream.
func (w world) watch(token string) func() error {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	open, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		defer cancel()
		defer close(open)
		for event, err := range w.Client(token).WatchEvents(ctx, app, 0) {
			if err != nil {
				ended <- err
				return
			}
			if event.Seq == 1 {
				open <- struct{}{}
			}
		}
	}()
	<-open
	return func() error { return <-ended }
}

func TestPeople_removal(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	personal, jwt := w.member("p", app, gitshelf.AccessWrite), w.idp.Mint(user("p"))
	id, other := w.whoami(jwt).Account, w.whoami(w.person("other")).Account
	expect.Must(w.API.AddKey(ctx, id, "", newPublicKey()))
	request := func(id, email string) gitshelf.TokenRequest {
		return gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessRead, Person: gitshelf.Person{ID: id, Name: "P", Email: email}}
	}
	ending := map[string]string{
		"personal":                 personal,
		"by account id":            w.Mint(app, request(id, "x@example.com")).Token,
		"by subject":               w.Mint(app, request("sub-p", "x@example.com")).Token,
		"by email, with a free id": w.Mint(app, request("unknown", "P@example.com")).Token,
	}
	othersToken := w.Mint(app, request(other, "p@example.com")).Token
	stream := w.watch(jwt)

	expect.NoError(w.t, w.API.RemovePerson(ctx, "p@example.com"))
	expect.Refused(w.t, stream(), gitshelf.ErrUnauthenticated, "gitshelf person restore "+id)
	w.expect("a new JWT", w.idp.Mint(user("p")), 401)
	w.expect("another's id wins over the email", othersToken, 200)
	for what, token := range ending {
		w.expect(what, token, 401)
	}
	_, err := w.API.CreateToken(ctx, app, request("", "p@example.com"))
	expect.Refused(w.t, err, gitshelf.ErrForbidden, "was removed")
	_, err = w.API.CreatePersonalToken(ctx, id, client.SecretRequest{})
	expect.Refused(w.t, err, gitshelf.ErrConflict, "was removed")

	expect.Must(w.API.RestorePerson(ctx, id))
	w.expect("back, without memberships", jwt, 403)
	w.expect("a new demand token", w.Mint(app, request(id, "p@example.com")).Token, 200)
	for what, token := range ending {
		w.expect(what+", after the return", token, 401)
	}
	if keys, left := expect.Must(w.API.ListKeys(ctx, id)), w.Events(app, gitshelf.EventMemberRemoved); len(keys) != 0 || len(left) != 1 {
		t.Errorf("keys %v, member.removed events %v", keys, left)
	}
}

func TestMembers_lossEndsStreams(t *testing.T) {
	w, who := newWorld(t), client.Grantee{Person: "p@example.com"}
	stream := w.watch(w.member("p", "acme", gitshelf.AccessRead))
	expect.Refused(w.t, w.API.RemoveMember(t.Context(), app, who), gitshelf.ErrNotFound, "the organisation")
	expect.NoError(w.t, w.API.RemoveMember(t.Context(), "acme", who))
	expect.Refused(w.t, stream(), gitshelf.ErrForbidden, "no member")
}

func TestProjects_listsOnlyTheCallers(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"acme/b", "acme-two/a", "acme-two/b", "zeta/a"} {
		w.Create(name, gitshelf.KindPlain)
	}
	token := w.member("p", "acme", gitshelf.AccessRead)
	w.grant(app, "p", gitshelf.AccessWrite)
	w.grant("acme-two/b", "p", gitshelf.AccessRead)
	for token, want := range map[string][]string{token: {"acme-two/b", app, "acme/b"}, w.service("acme"): {app, "acme/b"}, w.person("q"): nil} {
		var got []string
		for page := (wire.ProjectList{}); ; {
			answer := w.do(token, "GET", wire.Prefix+"/projects?limit=1&after="+page.Next, "")
			page = decode[wire.ProjectList](w, answer)
			for _, listed := range page.Projects {
				got = append(got, listed.Name)
			}
			if page.Next == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestPersonalTokens(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	me := w.Client(w.member("p", app, gitshelf.AccessRead))
	_, err := me.CreatePersonalToken(ctx, wire.Me, client.SecretRequest{TTL: 91 * 24 * time.Hour})
	expect.Refused(w.t, err, gitshelf.ErrForbidden, "outlives")
	child := expect.Must(me.CreatePersonalToken(ctx, wire.Me, client.SecretRequest{}))
	listed := expect.Must(me.ListPersonalTokens(ctx, wire.Me, client.SecretFilter{}))
	if parent := listed[0]; parent.ExpiresAt.Sub(parent.CreatedAt) != gitshelf.DefaultSecretTTL || !child.ExpiresAt.Equal(parent.ExpiresAt) ||
		parent.LastUsedAt.IsZero() || !listed[1].LastUsedAt.IsZero() {
		t.Errorf("got %+v", listed)
	}
	w.expect("live", child.Token, 200)
	expect.NoError(w.t, me.RevokePersonalToken(ctx, wire.Me, child.ID))
	w.expect("revoked", child.Token, 401)
	expect.Refused(w.t, w.Client(w.person("q")).RevokePersonalToken(ctx, wire.Me, listed[0].ID), gitshelf.ErrNotFound, "no token")

	brief := expect.Must(me.CreatePersonalToken(ctx, wire.Me, client.SecretRequest{TTL: time.Second}))
	time.Sleep(time.Until(brief.ExpiresAt))
	w.expect("expired", brief.Token, 401)
}

func TestPeople_badInput(t *testing.T) {
	w, key := newWorld(t), newPublicKey()
	token := w.member("p", "acme", gitshelf.AccessAdmin)
	w.person("q")
	expect.Must(w.API.AddKey(t.Context(), "q@example.com", "", key))
	for _, test := range []struct{ method, path, body, want string }{
		{"POST", "/people/me/keys", `{"key": "` + key + `"}`, "another person's"},
		{"POST", "/people/me/keys", `{"key": "no-pty ` + key + `"}`, "options"},
		{"POST", "/people/me/keys", `{"key": "` + key + `\n` + key + `"}`, "not one SSH public key"},
		{"POST", "/people/me/keys", `{"key": "-----BEGIN OPENSSH PRIVATE KEY-----"}`, "private key"},
		{"POST", "/people/me/tokens", `{"ttl": "366d"}`, "365d"},
		{"POST", "/people/me/tokens", `{"ttl": "-1h"}`, "cannot last"},
		{"PUT", "/orgs/acme/members", `{"access": "read"}`, "one person or one group"},
		{"PUT", "/orgs/acme/members", `{"group": "g", "access": ""}`, "read, write or admin"},
		{"PUT", "/orgs/acme/members", `{"person": "nobody", "access": "read"}`, "no person has"},
		{"GET", "/orgs/acme%2Fapp/members", "", "no organisation"},
	} {
		if got := w.do(token, test.method, wire.Prefix+test.path, test.body); got.status/100 != 4 || !strings.Contains(got.body, test.want) {
			t.Errorf("%s %s: got %d %s, want %q", test.path, test.body, got.status, got.body, test.want)
		}
	}
}
