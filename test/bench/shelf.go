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

// document is the same for the same seed, and compresses about as prose does.
func document(seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	var text strings.Builder
	fmt.Fprintf(&text, "# Lesson %d\n\n", seed)
	for words := 1; text.Len() < documentBytes; words++ {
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

// fill pushes the documents, and returns the clone that did.
func (l layout) fill(r *testbed.Repo) *testbed.Repo {
	for n := range l.documents {
		r.Write(l.path(n), document(n))
	}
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

func mint(server *testbed.Server, demand string) string {
	return server.Mint(project, gitshelf.TokenRequest{Demand: demand, Person: testbed.Person}).Token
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
