package web_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
	"github.com/gitshelf/gitshelf/web/frame"
)

func TestForm_sentManyTimesAtOnce(t *testing.T) {
	dir := t.TempDir()
	s := webtest.Start(t, gitserver.Config{DataDir: dir})
	token, link := s.Person("Ada", "acme", gitshelf.AccessAdmin), s.URL.Account("tokens")
	ada := s.SignIn(token)
	page := ada.Get(link)
	wantEqual(t, "the forms without the field", page.Find("form[method=post]:not(:has([name=submission]))").Length(), 0)
	fields := []string{"name", "ci", "ttl", "0s", frame.SubmissionField, page.Find("#add [name=submission]").AttrOr("value", "")}

	secrets := make([]string, 6)
	var all sync.WaitGroup
	for i := range secrets {
		all.Go(func() { secrets[i] = ada.Post(link, fields...).Text("#shown code") })
	}
	all.Wait()
	wantEqual(t, "the secrets that were shown", len(slices.Compact(slices.Clone(secrets))), 1)
	wantEqual(t, "her tokens", ada.Get(link).Find(".list > li").Length(), 2)

	for what, other := range map[string]*webtest.Page{
		"another session": s.SignIn(token).Post(link, fields...),
		"another value":   ada.Post(link, append(fields, "name", "other")...),
		"another page":    ada.Post(link, append(fields, frame.SubmissionField, rand.Text())...),
	} {
		if shown := other.Want(http.StatusOK).Text("#shown code"); shown == "" || shown == secrets[0] {
			t.Errorf("%s got no token of its own", what)
		}
	}

	files := must(filepath.Glob(filepath.Join(dir, "*.db*")))(t)
	wantEqual(t, "the journal is found", len(files) > 0, true)
	for _, file := range files {
		// A row's bytes are in base64, where a text has one of three spellings.
		for shift := range 3 {
			stored, part := must(os.ReadFile(file))(t), []byte(secrets[0][len(secrets[0])-20+shift:][:18])
			if bytes.Contains(stored, part) || bytes.Contains(stored, base64.StdEncoding.AppendEncode(nil, part)) {
				t.Errorf("%s holds the secret", file)
			}
		}
	}
}

func TestForm_thatLocksItsSenderOutIsStillRepeated(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	bo := s.SignIn(s.Person("Bo", webtest.Project, gitshelf.AccessAdmin))
	same := []string{frame.SubmissionField, rand.Text()}
	members := bo.Get(s.URL.Settings(webtest.Project, "members"))
	first, second := members.Submit(".remove", same...), members.Submit(".remove", same...)
	wantEqual(t, "where the repeat of leaving leads", second.Want(http.StatusOK).Link, first.Link)

	tokens := bo.Get(s.URL.Account("tokens"))
	minted := tokens.Submit("#add", same...).Text("#shown code")
	// A browser drops the first answer of a double click, and so keeps its cookie.
	home := bo.Request(http.MethodGet, s.URL.Projects()).URL
	cookies := bo.Client.Jar.Cookies(home)
	for _, cookie := range cookies {
		cookie.Path = home.Path
	}
	for range 2 {
		tokens.Submit(".list form", same...).Want(http.StatusOK).WantText("Sign in")
		bo.Client.Jar.SetCookies(home, cookies)
	}
	if again := tokens.Submit("#add", same...).Want(http.StatusUnauthorized); minted == "" || strings.Contains(again.Body, minted) {
		t.Error("no secret was shown, or an ended session got it again")
	}
}

func TestForm_aPreviewIsNotKept(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	s.Write("index/a.md", "a\n")
	editor := s.SignIn(webtest.Admin).Get(s.URL.Project(webtest.Project) + "/edit/index/a.md")
	fields := []string{"do", "preview", frame.SubmissionField, rand.Text()}
	// A page that is made again has new random fields.
	first, second := editor.Submit("#editor", fields...).Want(http.StatusOK), editor.Submit("#editor", fields...).Want(http.StatusOK)
	wantEqual(t, "the repeat got a stored page", second.Body == first.Body, false)
}
