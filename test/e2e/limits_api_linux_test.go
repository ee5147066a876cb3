package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
)

// padded makes JSON that long.
func padded(json string, size int) string { return json + strings.Repeat(" ", size-len(json)) }

func (c capped) mint(request gitshelf.TokenRequest) error {
	if request.Access = gitshelf.AccessWrite; request.Demand == "" {
		request.Demand = "a"
	}
	return failed(c.API.CreateToken(c.t.Context(), c.name, request))
}

func (c capped) org() string { return strings.TrimSuffix(c.name, "/app") }

func (c capped) newPerson() string {
	return must(c.API.AddPerson(c.t.Context(), gitshelf.AccountRequest{Name: "Test", Email: c.org() + "@example.com"}))(c.t).ID
}

// receiver takes webhooks. To a mirror it is a remote that is down.
func (c capped) receiver() string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	c.t.Cleanup(func() {
		_ = failed(send(c.request(http.MethodDelete, c.api(""), ""))) // which ends its retries
		server.Close()
	})
	return server.URL + "/"
}

func (c capped) addWebhook(request gitshelf.WebhookRequest) error {
	if request.Name = "hook"; request.URL == "" {
		request.URL = c.receiver()
	}
	return failed(c.API.AddWebhook(c.t.Context(), c.name, request))
}

func (c capped) addMirror(request gitshelf.MirrorRequest) error {
	if request.URL == "" {
		request.URL = strings.Replace(c.receiver(), "http:", "https:", 1) + "acme/app"
	}
	return failed(c.API.SetMirror(c.t.Context(), c.name, "copy", request))
}

var apiLimits = []limit{
	{name: "a JSON body", most: 1 << 20, says: "over 1.0 MiB", try: func(c capped, size int) error {
		return c.submit(c.api("/tokens"), padded(`{"demand": "a", "access": "read"}`, size))
	}},
	{name: "JSON tokens", most: 10_000, says: "10000 JSON tokens", try: func(c capped, count int) error {
		body := `{"disallowSecrets": [` + strings.Repeat(`"a",`, count-6) + `"a"]}`
		return failed(send(c.request(http.MethodPatch, c.api(""), body)))
	}},
	{name: "a commit's body", most: commitBody, says: "--max-commit-body", try: func(c capped, size int) error {
		return c.submit(c.api("/commits"), padded(`{"message": "Try", "files": [{"path": "memory/a", "content": ""}]}`, size))
	}},
	{name: "a commit's segments", kind: plain, most: 200_000, says: "200000 segments", try: func(c capped, count int) error {
		request := gitshelf.CommitRequest{Message: "Try"}
		for ; count > 0; count -= 100 {
			request.Files = append(request.Files, gitshelf.FileEdit{Path: strings.Repeat("d/", min(count, 100)-1) + fmt.Sprint(count), Content: []byte("a")})
		}
		return failed(c.API.Commit(c.t.Context(), c.name, request))
	}},
	{name: "a project's name", most: 100, says: "64 and 100", try: func(c capped, size int) error {
		return failed(c.API.CreateProject(c.t.Context(), gitshelf.ProjectRequest{Name: "acme/" + xs(size), Kind: plain}))
	}},
	{name: "an organisation's name", most: 64, says: "64 and 100", try: func(c capped, size int) error {
		return failed(c.API.CreateProject(c.t.Context(), gitshelf.ProjectRequest{Name: xs(size) + "/app", Kind: plain}))
	}},
	{name: "a demand's id", most: 100, says: "up to 100", try: func(c capped, size int) error { return c.mint(gitshelf.TokenRequest{Demand: xs(size)}) }},
	{name: "an agent's name", most: 200, says: "200 characters", try: func(c capped, size int) error { return c.mint(gitshelf.TokenRequest{Agent: xs(size)}) }},
	{name: "a token's lifetime", most: 24 * 3600, says: "24h", try: func(c capped, seconds int) error {
		return c.mint(gitshelf.TokenRequest{TTL: time.Duration(seconds) * time.Second})
	}},
	{name: "a token's paths", most: 32, says: "32 paths", try: func(c capped, count int) error {
		return c.mint(gitshelf.TokenRequest{Paths: numbered("memory/", count)})
	}},
	{name: "bytes of a token's paths", most: 2048, says: "2048 bytes", try: func(c capped, size int) error {
		return c.mint(gitshelf.TokenRequest{Paths: []string{pathOf(size)}})
	}},
	{name: "a service token's lifetime", most: 365 * 24, says: "365d", try: func(c capped, hours int) error {
		return failed(c.API.CreateServiceToken(c.t.Context(), c.org(), client.SecretRequest{TTL: time.Duration(hours) * time.Hour}))
	}},
	{name: "a group's name", most: 1024, says: "1024 bytes", try: func(c capped, size int) error {
		return failed(c.API.SetMember(c.t.Context(), c.name, client.Grantee{Group: xs(size)}, gitshelf.AccessRead))
	}},
	{name: "paths that may hold credentials", most: 8192, says: "8192 bytes", try: func(c capped, size int) error {
		return failed(c.API.UpdateProject(c.t.Context(), c.name, gitshelf.ProjectSettings{AllowSecrets: []string{xs(4096), xs(size - 4097 - 2), "a"}}))
	}},
	{name: "a note", most: 4096, says: "4096 bytes", try: func(c capped, size int) error {
		return failed(c.API.RaiseAttention(c.t.Context(), c.name, xs(size)))
	}},
	{name: "a query", most: 4096, says: "limit of 4096", try: func(c capped, size int) error {
		return failed(c.get(c.api("/search?query=" + xs(size))))
	}},
	{name: "a brief's budget", most: 4 << 20, says: "to 4194304", try: func(c capped, size int) error {
		return failed(c.get(c.api(fmt.Sprint("/demands/a/brief?budget=", size))))
	}},
	{name: "a purge's paths", most: 100, says: "1 to 100", overOnly: true, try: func(c capped, count int) error {
		return failed(c.API.Purge(c.t.Context(), c.name, gitshelf.PurgeRequest{Paths: numbered("memory/", count), DryRun: true}))
	}},
	{name: "a webhook's paths", most: 32, says: "32 paths", try: func(c capped, count int) error {
		return c.addWebhook(gitshelf.WebhookRequest{Paths: numbered("memory/", count)})
	}},
	{name: "bytes of a webhook's path", most: 1024, says: "1024 bytes", try: func(c capped, size int) error {
		return c.addWebhook(gitshelf.WebhookRequest{Paths: []string{pathOf(size)}})
	}},
	{name: "a webhook's types", most: 32, says: "32 types", try: func(c capped, count int) error {
		return c.addWebhook(gitshelf.WebhookRequest{Types: slices.Repeat([]string{"push"}, count)})
	}},
	{name: "a mirror's token", kind: plain, most: 16 << 10, says: "16 KiB", try: func(c capped, size int) error {
		return c.addMirror(gitshelf.MirrorRequest{MirrorSecret: gitshelf.MirrorSecret{Token: xs(size)}})
	}},
	{name: "a mirror's known hosts", kind: plain, most: 64 << 10, says: "64 KiB", overOnly: true, try: func(c capped, size int) error {
		line := c.sshAddress + " " + string(ssh.MarshalAuthorizedKey(c.key.PublicKey()))
		return c.addMirror(gitshelf.MirrorRequest{URL: "ssh://git@" + c.sshAddress + "/acme/app", KnownHosts: line + strings.Repeat("\n", size-len(line))})
	}},
	{name: "a webhook's URL", most: 4096, says: "4096 bytes", try: func(c capped, size int) error {
		url := c.receiver()
		return c.addWebhook(gitshelf.WebhookRequest{URL: url + xs(size-len(url))})
	}},
	{name: "a webhook's secret", most: 64, says: "64", try: func(c capped, size int) error {
		return c.addWebhook(gitshelf.WebhookRequest{Secret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(noise(0, size)))})
	}},
}

// adds tries that many of what prepare's function adds one of.
func adds(prepare func(c capped) (add func(name string) error)) func(capped, int) error {
	return func(c capped, count int) error {
		add := prepare(c)
		for _, name := range numbered("number-", count-1) {
			must(0, add(name))(c.t)
		}
		return add("last")
	}
}

// These reach the limit on their way over it.
var countLimits = []limit{
	{name: "open notes", most: 20, says: "20 of your notes", overOnly: true, try: adds(func(c capped) func(string) error {
		agent := c.Client(c.token("a"))
		return func(name string) error { return failed(agent.RaiseAttention(c.t.Context(), c.name, name)) }
	})},
	{name: "webhooks", most: 20, says: "20 webhooks", overOnly: true, try: adds(func(c capped) func(string) error {
		url := c.receiver()
		return func(name string) error {
			return failed(c.API.AddWebhook(c.t.Context(), c.name, gitshelf.WebhookRequest{Name: name, URL: url, Types: []string{"push"}}))
		}
	})},
	{name: "mirrors", kind: plain, most: 20, says: "20 mirrors", overOnly: true, try: adds(func(c capped) func(string) error {
		url := strings.Replace(c.receiver(), "http:", "https:", 1) + "acme/"
		return func(name string) error {
			return failed(c.API.SetMirror(c.t.Context(), c.name, name, gitshelf.MirrorRequest{URL: url + name, MirrorSecret: gitshelf.MirrorSecret{Token: "unused"}}))
		}
	})},
	{name: "service tokens", most: 100, says: "100 live service tokens", overOnly: true, try: adds(func(c capped) func(string) error {
		return func(name string) error {
			return failed(c.API.CreateServiceToken(c.t.Context(), c.org(), client.SecretRequest{Name: name}))
		}
	})},
	{name: "personal tokens", most: 100, says: "100 live tokens", overOnly: true, try: adds(func(c capped) func(string) error {
		person := c.newPerson()
		return func(name string) error {
			return failed(c.API.CreatePersonalToken(c.t.Context(), person, client.SecretRequest{Name: name}))
		}
	})},
	{name: "keys", most: 100, says: "100 keys", overOnly: true, try: adds(func(c capped) func(string) error {
		person := c.newPerson()
		return func(string) error { return c.addKey(person, newKey(c.t)) }
	})},
	{name: "SSH sessions", most: 16, says: "16 sessions", overOnly: true, try: adds(func(c capped) func(string) error {
		connection := c.dial()
		return func(string) error { return failed(connection.NewSession()) }
	})},
	{name: "a token's rate", most: burst, says: "--token-rate", overOnly: true, try: adds(func(c capped) func(string) error {
		token := c.token("a")
		return func(name string) error {
			request := c.request(http.MethodGet, c.api(""), "")
			request.Header.Set("Authorization", "Bearer "+token)
			err := failed(send(request))
			// Each second that has passed allows one more.
			for extra := 0; name == "last" && err == nil && extra < burst; extra++ {
				err = failed(send(request))
			}
			return err
		}
	})},
}
