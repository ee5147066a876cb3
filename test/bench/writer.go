package main

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// writer is a git client in this process. It rewrites one document over and over,
// and never pulls, as an agent need not.
type writer struct {
	t          testing.TB
	token      string
	file       string
	head       plumbing.Hash
	trees      map[string]*object.Tree
	deflater   *zlib.Writer
	connection *http.Client
}

func newWriter(t testing.TB, server *testbed.Server, demand, file string) *writer {
	w := &writer{
		t: t, token: mint(server, demand), file: file, trees: map[string]*object.Tree{},
		deflater: zlib.NewWriter(nil), connection: &http.Client{Transport: &http.Transport{}},
	}
	for folder := file; folder != "."; {
		folder = path.Dir(folder)
		listed, err := server.API.ListFiles(t.Context(), project, "", strings.TrimPrefix(folder, "."))
		check(t, err)
		w.head, w.trees[folder] = plumbing.NewHash(listed.Commit), &object.Tree{}
		for _, entry := range listed.Entries {
			mode := filemode.Regular
			if entry.Type == gitshelf.EntryFolder {
				mode = filemode.Dir
			}
			w.trees[folder].Entries = append(w.trees[folder].Entries, object.TreeEntry{Name: entry.Name, Mode: mode, Hash: plumbing.NewHash(entry.ID)})
		}
	}
	return w
}

// push makes the two requests that git does, each to the URL that next gives.
func (w *writer) push(content string, next func() string) {
	w.request(http.MethodGet, next()+"/info/refs?service=git-receive-pack", nil)
	pack := w.commit(content)
	command := fmt.Sprintf("%s %s refs/heads/main\x00report-status", plumbing.ZeroHash, w.head)
	report := w.request(http.MethodPost, next()+"/git-receive-pack", append(fmt.Appendf(nil, "%04x%s0000", len(command)+4, command), pack...))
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

// commit moves head, and returns the pack of what is new.
func (w *writer) commit(content string) []byte {
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(w.trees)+2)))
	id := w.add(pack, plumbing.BlobObject, []byte(content))
	for name := w.file; name != "."; name = path.Dir(name) {
		tree := w.trees[path.Dir(name)]
		tree.Entries[slices.IndexFunc(tree.Entries, func(e object.TreeEntry) bool { return e.Name == path.Base(name) })].Hash = id
		id = w.addObject(pack, tree)
	}
	author := object.Signature{Name: testbed.Person.Name, Email: testbed.Person.Email, When: time.Now()}
	w.head = w.addObject(pack, &object.Commit{
		Author: author, Committer: author, Message: "Rewrite a lesson\n", TreeHash: id, ParentHashes: []plumbing.Hash{w.head},
	})
	checksum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), checksum[:]...)
}

func (w *writer) addObject(pack *bytes.Buffer, o object.Object) plumbing.Hash {
	var encoded plumbing.MemoryObject
	check(w.t, o.Encode(&encoded))
	reader, _ := encoded.Reader() // memory does not fail
	data, _ := io.ReadAll(reader)
	return w.add(pack, o.Type(), data)
}

// add takes an object of 16 bytes or more.
func (w *writer) add(pack *bytes.Buffer, kind plumbing.ObjectType, data []byte) plumbing.Hash {
	pack.Write(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(len(data)&15)}, uint64(len(data)>>4)))
	w.deflater.Reset(pack)
	_, _ = w.deflater.Write(data) // a buffer does not fail
	_ = w.deflater.Close()
	return plumbing.ComputeHash(kind, data)
}
