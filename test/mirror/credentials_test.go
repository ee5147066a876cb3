package mirror

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestSetMirror_badRequestStoresNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f, secret := w.newForge(), rand.Text()
	host := f.web.Listener.Addr().String()
	type given = gitshelf.MirrorSecret
	overSSH := "ssh://git@" + host + "/app.git"
	for say, request := range map[string]gitshelf.MirrorRequest{
		"only https and ssh":    {URL: "http://x:" + secret + "@" + host + "/app.git"},
		"only https and ssh U":  {URL: "file://" + f.Dir},
		"helper program":        {URL: "ext::true"},
		"holds a ?":             {URL: f.url + "?token=" + secret},
		"more than one":         {URL: f.url, MirrorSecret: given{Token: secret}, Credential: "shared"},
		"more than one cred":    withToken("https://x:"+secret+"@"+host+"/app.git", secret),
		"not work over ssh":     withToken(overSSH, secret),
		"not work over https":   {URL: f.url, MirrorSecret: given{GenerateKey: true}},
		"not one line":          withToken(f.url, secret+"\n"+secret),
		"no private key":        {URL: overSSH, MirrorSecret: given{SSHKey: secret}},
		"format of known_hosts": {URL: overSSH, KnownHosts: secret},
		"no RSA private key":    {URL: f.url, MirrorSecret: given{GitHubApp: &gitshelf.GitHubApp{AppID: 1, InstallationID: 1, PrivateKey: secret}}},
	} {
		_, err := w.API.SetMirror(t.Context(), app, "backup", request)
		expect.Refused(w.t, err, gitshelf.ErrInvalid, say)
		if strings.Contains(fmt.Sprint(err), secret) {
			t.Errorf("the secret is in: %v", err)
		}
	}
	_, err := w.API.SetMirror(t.Context(), app, "a b", withToken(f.url, f.token))
	expect.Refused(w.t, err, gitshelf.ErrInvalid, "no name for a mirror")

	var visits atomic.Int32
	f.acceptIf(func(string) bool { return visits.Add(1) > 0 })
	w.Flags = []string{"--ca-file", w.caFile}
	w.Restart()
	for _, url := range []string{f.url, strings.Replace(f.url, "127.0.0.1", "localhost", 1), overSSH} {
		_, err := w.API.SetMirror(t.Context(), app, "backup", gitshelf.MirrorRequest{URL: url})
		expect.Refused(w.t, err, gitshelf.ErrRefused, "loopback")
	}
	expect.Equal(w.t, "requests that reached loopback", visits.Load(), 0)
	expect.Equal(w.t, "mirrors", len(expect.Must(w.API.ListMirrors(t.Context(), app))), 0)
}

func TestSetMirror_storedTokenStaysWithItsURL(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f, other := w.newForge(), w.newForge()
	other.acceptIf(func(string) bool {
		t.Error("the other host was asked")
		return false
	})
	request := withToken(f.url, f.token)
	request.Username = "deploy"
	f.fail("", func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		user, _, _ := r.BasicAuth()
		expect.Equal(w.t, "the user name", user, "deploy")
		next.ServeHTTP(rw, r)
	})
	w.put("backup", request)
	_, err := w.API.SetMirror(t.Context(), app, "backup", gitshelf.MirrorRequest{URL: other.url})
	expect.Refused(w.t, err, gitshelf.ErrRefused, "sent nowhere else")
	w.put("backup", gitshelf.MirrorRequest{URL: f.url})
	w.push("more")
	w.recovered()
}

func TestSetMirror_anotherSpellingKeepsTheTokenAndWhatWasPut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
	w.mirrorTo(f)
	f.answer("", http.StatusBadGateway, "")
	w.clone.Git("push", "--quiet", "origin", ":topic")
	for _, url := range []string{strings.Replace(f.url, "://", "://someone@", 1), strings.TrimSuffix(f.url, ".git"), f.url + "/"} {
		expect.Equal(w.t, "the cause for "+url, w.put("backup", gitshelf.MirrorRequest{URL: url}).Cause, "unreachable")
	}
	f.mend()
	w.sync()
	f.matches()
}

func TestCredential_isSharedAndRotatedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain, "--retry-delay", "1h")
	ctx, f, elsewhere := t.Context(), w.newForge(), w.newForge()
	match := f.web.Listener.Addr().String() + "/acme/"
	for _, unbound := range []string{"", "*"} {
		_, err := w.API.SetCredential(ctx, "acme", "shared", gitshelf.CredentialRequest{Match: unbound, MirrorSecret: gitshelf.MirrorSecret{Token: f.token}})
		expect.Refused(w.t, err, gitshelf.ErrInvalid, "bound to one host")
	}
	_, _, err := w.cli(f.token+"\n", "mirror", "credential", "set", "acme", "shared", "--match", match, "--remote-token-file", "-")
	expect.NoError(w.t, err)
	w.Create("other/app", gitshelf.KindShelf)
	for _, test := range []struct{ project, url, say string }{
		{app, elsewhere.url, "serves only"}, {app, f.web.URL + "/acme-two/app.git", "serves only"}, {"other/app", f.url, "no credential named"},
	} {
		_, err := w.API.SetMirror(ctx, test.project, "backup", gitshelf.MirrorRequest{URL: test.url, Credential: "shared"})
		expect.Refused(w.t, err, gitshelf.ErrRefused, test.say)
	}
	w.clone.Shell("gitshelf mirror add " + app + " backup " + f.url + " --credential shared")
	w.synced()

	renewed := rand.Text()
	f.accept(renewed)
	w.push("after")
	w.failing("credential")
	w.follow(w.item(gitshelf.AttentionMirrorFailed).Fix, 0, renewed)
	w.recovered()
	expect.Contains(w.t, w.clone.Shell("gitshelf mirror credential list acme"), "shared", "token", strings.TrimSuffix(match, "/"))

	expect.Must(w.API.SetCredential(ctx, "acme", "shared", gitshelf.CredentialRequest{Match: match + "other", MirrorSecret: gitshelf.MirrorSecret{Token: renewed}}))
	expect.Equal(w.t, "cause once it is narrowed", w.sync().Cause, "shared-credential")

	err = w.API.RemoveCredential(ctx, "acme", "shared")
	expect.Refused(w.t, err, gitshelf.ErrConflict, "in use")
	w.follow(err.Error(), 0, "")
	w.clone.Shell("gitshelf mirror credential remove acme shared")
	var audited []string
	for _, event := range expect.Must(w.API.ListAuditEvents(ctx, 0)) {
		audited = append(audited, string(event.Type))
	}
	expect.Equal(w.t, "the audit log", strings.Join(audited, " "), "credential.set credential.set credential.set credential.removed")
}

func TestCLI_addListSyncRemove(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindShelf)
	f := w.newForge()
	_, stderr, err := w.cli("wrong", "mirror", "add", app, "backup", f.url, "--remote-token-file", "-")
	expect.Equal(w.t, "add with a wrong token fails", err != nil, true)
	expect.Contains(w.t, stderr, "Stored the mirror", "refused the credential", "fix:")
	expect.Contains(w.t, w.clone.Shell("gitshelf mirror list "+app), "failing", "HTTP 401")
	_, _, err = w.cli("", "mirror", "sync", app)
	expect.Equal(w.t, "sync with a wrong token fails", err != nil, true)

	w.follow(stderr, 0, "\uFEFF"+f.token+"\r")
	expect.Contains(w.t, w.clone.Shell("gitshelf mirror sync "+app), "backup is up to date")
	expect.Contains(w.t, w.clone.Shell("gitshelf mirror list "+app), "synced", w.ref(main)[:12], "0s")
	expect.Contains(w.t, w.get("/api/v1/projects/"+app+"/mirrors/backup"), `"state":"synced"`, `"lastError":""`)
	expect.Contains(w.t, w.clone.Shell("gitshelf mirror remove "+app+" backup", "gitshelf mirror list "+app), "No mirrors")
	for kind, count := range map[gitshelf.EventType]int{
		gitshelf.EventMirrorAdded: 1, gitshelf.EventMirrorUpdated: 1, gitshelf.EventMirrorSyncRequested: 2, gitshelf.EventMirrorRemoved: 1,
	} {
		expect.Equal(w.t, string(kind), len(w.Events(app, kind)), count)
	}
}

func TestSetMirror_limit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain, "--retry-delay", "1h")
	f := w.newForge()
	for i := range 20 {
		w.put(fmt.Sprint(i), gitshelf.MirrorRequest{URL: f.url})
	}
	_, err := w.API.SetMirror(t.Context(), app, "backup", gitshelf.MirrorRequest{URL: f.url})
	expect.Refused(w.t, err, gitshelf.ErrRefused, "20 mirrors")
	expect.Contains(w.t, w.put("0", gitshelf.MirrorRequest{URL: f.url}).LastError, "the mirror has none")
}
