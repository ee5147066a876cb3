package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/repo/odb"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// writer is a git client in this process. It never pulls, as an agent need not.
type writer struct {
	t     testing.TB
	token string
	head  plumbing.Hash
	// objects has its trees, and packs them as git would: as deltas against those that the server has.
	objects    *odb.Store
	packs      []*odb.Pack
	connection *http.Client
}

// newWriters gives each a demand, and the commit and trees that a clone has.
func newWriters(t testing.TB, server *testbed.Server, clone *testbed.Repo, count int) []*writer {
	path := filepath.Join(t.TempDir(), "pack")
	checksum := clone.Shell("echo origin/main | git pack-objects --quiet --revs " + path)
	pack, err := odb.OpenPack(filepath.Dir(path), plumbing.NewHash(strings.TrimSpace(checksum)))
	check(t, err)
	t.Cleanup(pack.Release)
	writers := make([]*writer, count)
	for i := range writers {
		writers[i] = &writer{
			t: t, token: mint(server, fmt.Sprint("writer-", i)), head: plumbing.NewHash(clone.Git("rev-parse", "origin/main")),
			objects: odb.NewStore(odb.NewCache(8<<20), odb.NewFacts(), []*odb.Pack{pack}), packs: []*odb.Pack{pack},
			connection: &http.Client{Transport: &http.Transport{}},
		}
	}
	return writers
}

// prepared is a commit with the pack that brings it.
type prepared struct {
	commit plumbing.Hash
	pack   []byte
}

// push makes the two requests that git does, each to the URL that next gives.
func (w *writer) push(p prepared, next func() string) {
	w.request(http.MethodGet, next()+"/info/refs?service=git-receive-pack", nil)
	command := fmt.Sprintf("%s %s refs/heads/main\x00report-status", plumbing.ZeroHash, p.commit)
	report := w.request(http.MethodPost, next()+"/git-receive-pack", append(fmt.Appendf(nil, "%04x%s0000", len(command)+4, command), p.pack...))
	if !strings.Contains(report, "ok refs/heads/main") {
		w.t.Fatalf("a push was refused: %s", report)
	}
}

func (w *writer) request(method, url string, body []byte) string {
	request, err := http.NewRequestWithContext(w.t.Context(), method, url, bytes.NewReader(body))
	check(w.t, err)
	request.Header.Set("Authorization", "Bearer "+w.token)
	request.Header.Set("Content-Type", "application/x-git-receive-pack-request")
	response, err := w.connection.Do(request)
	check(w.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if check(w.t, err); response.StatusCode != http.StatusOK {
		w.t.Fatalf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return string(answer)
}

// commit moves head to one that has these files too, by their paths.
func (w *writer) commit(files map[string]string) prepared {
	var edits []odb.Edit
	for path, content := range files {
		edits = append(edits, odb.Edit{Path: path, Mode: filemode.Regular, ID: w.objects.Put(plumbing.BlobObject, []byte(content))})
	}
	tree, _, err := w.objects.Links(w.head)
	check(w.t, err)
	tree, err = w.objects.EditTree(tree, edits)
	check(w.t, err)
	author := object.Signature{Name: testbed.Person.Name, Email: testbed.Person.Email, When: time.Now()}
	w.head, err = w.objects.PutCommit(&object.Commit{
		Author: author, Committer: author, Message: "Leave a lesson\n", TreeHash: tree, ParentHashes: []plumbing.Hash{w.head},
	})
	check(w.t, err)
	made, err := w.objects.ThinMade(w.t.Context(), 1<<20, w.head)
	check(w.t, err)
	w.packs = append(w.packs, made.Open())
	w.objects.Rebase(w.packs)
	return prepared{w.head, made.Data}
}
