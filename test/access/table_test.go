package access

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

type caller struct {
	kind        callers
	name, token string
}

func (w world) everyCaller() []caller {
	ctx := w.t.Context()
	w.Create("acme/other", gitshelf.KindShelf)
	demand := func(project string, access gitshelf.Access) string {
		return w.Mint(project, gitshelf.TokenRequest{Demand: "work", Access: access}).Token
	}
	impostor := user("org-admin")
	impostor.Subject, impostor.Verified = "impostor", false
	all := []caller{
		{nobody, "nobody", ""},
		{wrongToken, "a wrong token", gitshelf.PersonalTokenPrefix + "wrong"},
		{removedPerson, "a removed person", w.member("gone", "acme", gitshelf.AccessAdmin)},
		{demandReader, "a demand that reads", demand(app, gitshelf.AccessRead)},
		{demandWriter, "a demand that writes", demand(app, gitshelf.AccessWrite)},
		{demandElsewhere, "another project's demand", demand("acme/other", gitshelf.AccessWrite)},
		{stranger, "a stranger", w.idp.Mint(user("stranger", "others"))},
		{unverifiedEmail, "an admin's email, unverified", w.idp.Mint(impostor)},
		{projectReader, "a reader", w.member("reader", app, gitshelf.AccessRead)},
		{projectWriter, "a writer", w.member("writer", app, gitshelf.AccessWrite)},
		{projectAdmin, "the project's admin", w.member("admin", app, gitshelf.AccessAdmin)},
		{orgReader, "the organisation's reader", w.member("org-reader", "acme", gitshelf.AccessRead)},
		{groupWriter, "a writer by group", w.idp.Mint(user("developer", "developers"))},
		{orgAdmin, "the organisation's admin", w.member("org-admin", "acme", gitshelf.AccessAdmin)},
		{adminElsewhere, "another organisation's admin", w.member("elsewhere", "acme-two", gitshelf.AccessAdmin)},
		{service, "a service", w.service("acme")},
		{serviceElsewhere, "another organisation's service", w.service("acme-two")},
		{owner, "the person named", w.person("owner")},
		{adminPerson, "an admin", w.person("operator")},
		{adminByGroup, "an admin by group", w.idp.Mint(user("on-call", "operators"))},
		{adminToken, "the admin token", testbed.AdminToken},
	}
	expect.NoError(w.t, w.API.RemovePerson(ctx, "gone@example.com"))
	expect.Must(w.API.SetAdmin(ctx, "operator@example.com", true))
	expect.Must(w.API.SetMember(ctx, "acme", client.Grantee{Group: "developers"}, gitshelf.AccessWrite))
	// The highest wins, from whichever scope it comes.
	w.grant(app, "developer", gitshelf.AccessRead)
	w.grant(app, "org-admin", gitshelf.AccessRead)
	return all
}

// fill makes what a route destroys, and returns the values for its blanks.
func (w world) fill(route string) *strings.Replacer {
	ctx, unique := w.t.Context(), strings.ToLower(rand.Text())
	name, who, id := "app", "owner@example.com", "work"
	switch route {
	case "DELETE" + person:
		who = expect.Must(w.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Spare", Email: unique + "@example.com"})).ID
	case "DELETE" + person + "/tokens/{id}":
		id = expect.Must(w.API.CreatePersonalToken(ctx, who, client.SecretRequest{})).ID
	case "DELETE" + person + "/keys/{id}":
		id = expect.Must(w.API.AddKey(ctx, who, "", newPublicKey())).ID
	case "DELETE" + org + "/tokens/{id}":
		id = expect.Must(w.API.CreateServiceToken(ctx, "acme", client.SecretRequest{})).ID
	case "DELETE" + org + "/members?group=spare":
		expect.Must(w.API.SetMember(ctx, "acme", client.Grantee{Group: "spare"}, gitshelf.AccessRead))
	case "DELETE" + project + "/members?group=spare":
		expect.Must(w.API.SetMember(ctx, app, client.Grantee{Group: "spare"}, gitshelf.AccessRead))
	case "DELETE" + project + "/tokens/{id}", "PATCH" + project + "/tokens/{id}":
		id = w.Mint(app, gitshelf.TokenRequest{Demand: "spare"}).ID
	case "POST" + project + "/demands/{id}/close":
		id = unique
		w.Mint(app, gitshelf.TokenRequest{Demand: id})
	case "POST" + project + "/undelete":
		name = unique
		w.Create("acme/"+name, gitshelf.KindPlain)
		expect.NoError(w.t, w.API.DeleteProject(ctx, "acme/"+name))
	}
	w.fillOrgShelf(route)
	// Of two values for a blank, the first counts.
	return strings.NewReplacer(slices.Concat(w.fillAttention(route), w.fillMirror(route), w.fillWebhook(route), w.fillSave(route), w.fillNamespace(route), []string{
		"{sandbox}", "box", "{org}", "acme", "{name}", name, "{person}", who, "{id}", id, "{path}", "MANIFEST.md",
		"{oid}", oid, "{size}", strconv.Itoa(len(largeFile)), "UNIQUE", unique, "PUBLIC-KEY", newPublicKey(),
	})...)
}

func TestAccess_everyRouteAndCaller(t *testing.T) {
	w := newWorld(t, append(cluster{oidctest.Start(t)}.flags(), "--oidc-admin", "group:operators", "--token-rate", "10000", "--allow-egress", "127.0.0.1/32")...)
	all, checkDocumented := w.everyCaller(), w.documentChecker()
	outsiders := demandElsewhere | stranger | unverifiedEmail | adminElsewhere | serviceElsewhere
	absent := strings.NewReplacer(app, "acme/absent", "owner@", "absent@")
	for _, row := range routes {
		for _, c := range all {
			want := http.StatusForbidden
			if row.allowed&c.kind != 0 {
				want = row.status
			} else if c.kind&unknown != 0 {
				want = http.StatusUnauthorized
			}
			blanks := w.fill(row.route)
			method, path, _ := strings.Cut(blanks.Replace(row.route), " ")
			got := w.do(c.token, method, path, blanks.Replace(row.body))
			checkDocumented(row.route, got)
			if got.status != want {
				t.Errorf("%s as %s: got %d %.200s, want %d", row.route, c.name, got.status, got.body, want)
			}
			if want == http.StatusUnauthorized && got.header.Get("WWW-Authenticate")+got.header.Get("LFS-Authenticate") == "" {
				t.Errorf("%s as %s: no challenge", row.route, c.name)
			}
			if want == http.StatusForbidden && c.kind&outsiders != 0 {
				if other := w.do(c.token, method, absent.Replace(path), blanks.Replace(row.body)); other.status != got.status || other.body != got.body {
					t.Errorf("%s as %s tells what exists:\n%s%s", row.route, c.name, got.body, other.body)
				}
			}
			if row.route == "DELETE"+project && got.status == row.status {
				w.do(testbed.AdminToken, "POST", path+"/undelete", "")
			}
		}
	}
}

func TestAccess_tableIsComplete(t *testing.T) {
	listed := map[string]bool{}
	for _, row := range routes {
		route, _, _ := strings.Cut(row.route, "?")
		listed[route] = true
	}
	tick := func(route string) {
		if !listed[route] {
			t.Errorf("%s is missing from the access table", route)
		}
		delete(listed, route)
	}
	w := newWorld(t)
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	expect.NoError(w.t, json.Unmarshal([]byte(w.do("", "GET", wire.Prefix+"/openapi.json", "").body), &document))
	for path, operations := range document.Paths {
		for method := range operations {
			tick(strings.ToUpper(method) + api + path)
		}
	}
	// These packages cannot be imported from here, so their routes are read as text.
	for _, match := range findInSource("lfshttp/handler.go", `http\.Method(\w+), patternPrefix \+ "(.+?)"`) {
		tick(strings.ToUpper(match[1]) + lfs + match[2])
	}
	for _, match := range findInSource("smarthttp/handler.go", `\(info/refs\|(.+?)\)`) {
		tick("GET" + git + "info/refs")
		for name := range strings.SplitSeq(match[1], "|") {
			tick("POST" + git + name)
		}
	}
	for route := range listed {
		t.Errorf("%s is in the table, but was not found among the server's routes", route)
	}
}

func findInSource(file, pattern string) [][]string {
	return regexp.MustCompile(pattern).FindAllStringSubmatch(string(expect.Must(os.ReadFile("../../gitserver/internal/"+file))), -1)
}
