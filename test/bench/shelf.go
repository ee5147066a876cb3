package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const (
	project       = "acme/app"
	documentBytes = 2500
	perFolder     = 100
)

var vocabulary = strings.Fields(`the a of to and in when after before cache queue token session retry build deploy
	test migration index schema request handler timeout lock branch worker config service client fails passes needs
	reads writes keeps drops returns stale slow empty large nightly because unless every first never always`)

// document is the same for the same seed, and compresses about as prose does. As in prose,
// two in five words are common, and the others are among thousands that few documents share.
func document(seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	var text strings.Builder
	fmt.Fprintf(&text, "# Lesson %d\n\n", seed)
	for words := 1; text.Len() < documentBytes; words++ {
		if random.IntN(5) >= 2 {
			text.WriteString(vocabulary[random.IntN(len(vocabulary))])
		}
		if text.WriteString(vocabulary[random.IntN(len(vocabulary))]); words%40 == 0 {
			fmt.Fprintf(&text, " (%x).\n\n", random.Uint64())
		} else {
			text.WriteByte(' ')
		}
	}
	return text.String() + "\n"
}

// layout spreads a shelf's documents over folders.
type layout struct{ documents, perFolder int }

func (l layout) path(n int) string {
	n %= l.documents
	folders := (l.documents + l.perFolder - 1) / l.perFolder
	return fmt.Sprintf("memory/topic-%d/lesson-%d.md", n%folders, n/folders)
}

func (l layout) String() string {
	return fmt.Sprintf("%d documents in folders of %d", l.documents, l.perFolder)
}

// change rewrites the writer's own document.
func (l layout) change(writer, n int) map[string]string {
	return map[string]string{l.path(writer): document(2e6 + n)}
}

func (l layout) fill(r *testbed.Repo) *testbed.Repo {
	for n := range l.documents {
		r.Write(l.path(n), document(n))
	}
	return pushAll(r)
}

// flat has the shape of a shelf in use: one folder of so many lessons, and a folder for each of as many demands.
type flat int

func (f flat) String() string { return fmt.Sprint(int(f), " lessons and demands") }

// change adds a lesson and a demand.
func (f flat) change(_, n int) map[string]string {
	n += int(f)
	return map[string]string{
		fmt.Sprintf("memory/lesson-%x.md", uint32(n)*2654435761): document(2 * n)[:1000],
		fmt.Sprintf("demand/ticket-%d/plan.md", n):               document(2*n + 1)[:1000],
	}
}

func (f flat) fill(r *testbed.Repo) *testbed.Repo {
	for n := range int(f) {
		for path, content := range f.change(0, n-int(f)) {
			r.Write(path, content)
		}
	}
	return pushAll(r)
}

func pushAll(r *testbed.Repo) *testbed.Repo {
	r.Git("config", "gc.auto", "0")
	r.Commit("Write the documents")
	r.Git("push", "--quiet", "origin", "HEAD:main")
	r.Git("pull", "--quiet", "origin", "main")
	return r
}

// peer is a server with one repository.
type peer struct {
	name, url string
	pid       int
	// authorization returns the header for a client.
	authorization func(client string) string
}

func gitshelfPeer(server *testbed.Server) peer {
	server.Create(project, gitshelf.KindShelf)
	return peer{name: "gitshelf", url: server.CloneURL(project), pid: server.PID(), authorization: func(client string) string {
		return "Bearer " + mint(server, client)
	}}
}

// mint lets one client do the work of many demands.
func mint(server *testbed.Server, demand string) string {
	return server.Mint(project, gitshelf.TokenRequest{Demand: demand, Person: testbed.Person, Paths: []string{"memory/", "demand/"}}).Token
}

// unhurried lifts the limit that one token would meet, doing the work of many.
var unhurried = testbed.Options{Flags: []string{"--token-rate", "100000", "--token-burst", "100000"}}

// home returns an empty folder whose git has a credential. It is sent at once,
// so that no peer pays for a challenge or a helper.
func (p peer) home(t testing.TB, client string) *testbed.Repo {
	r := testbed.NewRepo(t)
	r.Env = append(r.Env, "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: "+p.authorization(client),
		// Go's CGI takes no chunked request.
		"GIT_CONFIG_KEY_1=http.postBuffer", "GIT_CONFIG_VALUE_1=64m")
	return r
}

func (p peer) clone(t testing.TB, client string) *testbed.Repo {
	r := p.home(t, client)
	r.Git("clone", "--quiet", p.url, ".")
	return r
}
