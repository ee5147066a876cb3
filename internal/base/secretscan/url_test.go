package secretscan

import (
	"net/url"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
)

func TestFind_passwordsInURLs(t *testing.T) {
	generated, chosen := secrettest.Random(1, secrettest.Base62, 20), "Winter"+"2031!"
	for _, c := range []struct{ place, password string }{
		{"postgres://app:#@db.acme.io:5432/app", generated},
		{"DATABASE_URL=mysql://root:#@localhost/app\r\n", generated},
		{"[it](https://bot:#@git.example.com/a.git)", secrettest.Random(1, secrettest.Hex, 40)},
		{"redis://:#@cache", generated},
		{"amqp://a:#@[::1]:5672", generated},
		{`{"url":"https:\/\/bot:#@git.acme.io\/a"}`, generated},
		{"?next=https%3A%2F%2Fbot%3A#%40git.acme.io", generated},
		{"\x1b[4mhttps://bot:\x1b[1m#\x1b[0m@git.acme.io", generated},
		{"mongodb+srv://ann@acme.io:#@c0.acme.io", generated[:9] + "@" + generated[9:]},
		{"https://bot:#@git.acme.io", url.QueryEscape(generated[:9] + "/&" + generated[9:])},
		{"postgres://app:#@db.corp.io/x", generated[:10] + "/" + generated[10:]},
		{"postgres://app:#@db.corp.io/x", generated[:10] + "#" + generated[10:] + "=="},
		{"postgres://app:#@localhost", generated[:10] + "?" + generated[10:]},
		{"postgres://app:#@db.corp.io/x", secrettest.Random(1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ", 16)},
		{"https://bot:#@git.acme.io/" + generated + "@v1", generated},
		{"https://ann:#@10.1.2.3/", chosen},
		{"mysql://ann:#@db.acme-hosting.io", chosen},
		{"ftp://ann:#@files.acme.io", "correct" + "horsestaple"},
		{"https://ann:#@git.acme.io", "Monkey" + "-Barrel7"},
		{"https://ann:#@git.acme.io", "tiger" + "123"},
	} {
		text := "ann@acme.io\n" + strings.Replace(c.place, "#", c.password, 1)
		if found := findAll(text); len(found) != 1 || found[0].Kind != "a password in a URL" || found[0].Line != 2 {
			t.Errorf("%q: found %+v", text, found)
		}
	}
}

func TestFind_tokensInTheUsersPlace(t *testing.T) {
	token := secrettest.Random(1, secrettest.Base62, 40)
	for _, text := range []string{
		"https://" + token + "@git.corp.io/x.git",
		"git+https://" + token + ":@git.corp.io/x",
		"https://" + token + ":x-oauth-basic@git.corp.io/x",
		"git clone https://" + secrettest.Random(1, secrettest.Hex, 40) + "@git.corp.io/acme/x.git",
	} {
		if found := findAll(text); len(found) != 1 || found[0].Kind != "a token in a URL" {
			t.Errorf("%q: found %+v", text, found)
		}
	}
}

func TestFind_passesURLsWithoutARealPassword(t *testing.T) {
	texts := []string{
		"@", "://@", "://:@", "ssh://git@git.acme.io:2222/a", "git@git.acme.io:acme/app.git", "mailto:someone@acme.io",
		"https://acme.io:8443/people/@someone", "https://acme.io:8443?mail=someone@acme.io",
		"jdbc:sqlserver://db.acme.io:1433;login=someone@acme.io",
		"docker://alpine:3.19.1-r0@sha256:" + secrettest.Random(1, secrettest.Hex, 64),
		"postgres://postgres:postgres@db.acme.io", "postgres://app:sesame@localhost:5432", "amqp://app:sesame@rabbit/",
		"https://ann:sesame@example.com.", "https://TOKEN:x-oauth-basic@github.com/acme/app.git",
		"https://acme.io:8443/" + secrettest.Random(1, secrettest.Base62, 20) + "@2x.png",
		"https://acme.io/a:" + secrettest.Random(1, secrettest.Base62, 20) + "@2x.png",
		"https://" + secrettest.Random(1, secrettest.Hex, 32) + "@o1.ingest.sentry.io/42",
		"https://" + secrettest.Random(1, secrettest.Hex, 40) + "@builds.acme.io/app",
		"git+https://git.acme.io/app.git@" + secrettest.Random(1, secrettest.Hex, 40),
	}
	for _, password := range []string{
		"", "pw", "password", "Password123", "P@ssw0rd", "s3cr3t", "mysecretpassword", "YOUR_TOKEN", "DB_PHRASE",
		"${DB_PW2}", "$DB_PW2", "$(cat file)", "$(VALUE)", "${{ secrets.X }}", "{{.Value}}", "{value}", "%DB_PW2%", "%s",
		"%(value)s", "<token>", "&lt;value&gt;", "%3Cvalue%3E", "[value]", "********", "xxxxxxxx", "ghp_a1...",
		"ghp_" + strings.Repeat("x", 36), "REDACTED", "MYAPITOKEN",
		"github_token", "gitlab_token", "your_database_password", "proxy_password", "my-own-value", "deploy-key-here",
	} {
		texts = append(texts, "https://user:"+password+"@git.acme.io/app.git")
	}
	for _, text := range texts {
		if found := findAll(text); found != nil {
			t.Errorf("found %s in %q", found[0].Kind, text)
		}
	}
}
