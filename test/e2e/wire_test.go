package e2e

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func packet(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

func command(old, new, ref string) string {
	return packet(old+" "+new+" "+ref+"\x00report-status") + "0000"
}

// post sends what no stock client would.
func (p project) post(service, body string) (int, string) {
	p.t.Helper()
	request := must(http.NewRequest(http.MethodPost, p.CloneURL(p.name)+"/"+service, strings.NewReader(body)))(p.t)
	request.Header.Set("Content-Type", "application/x-"+service+"-request")
	request.SetBasicAuth("any", testbed.AdminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(p.t))
}

func packOf(t *testing.T, r *testbed.Repo, ids ...string) string {
	t.Helper()
	pack := r.Command("git", "pack-objects", "--stdout", "-q")
	pack.Stdin = strings.NewReader(strings.Join(ids, "\n") + "\n")
	return string(must(pack.Output())(t))
}

func TestWire_oddAndBrokenPushes(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.admin()
	tip, tree := a.Git("rev-parse", "HEAD"), a.Git("rev-parse", "HEAD^{tree}")
	empty := a.Commit("Empty")
	incomplete := a.Save("memory/a.md", "a")
	a.Write("big.txt", strings.Repeat("x", 6<<20))
	big := a.Git("hash-object", "-w", "big.txt")
	a.Write("bad", "tree "+tree+"\nauthor nobody\ncommitter nobody\n\nBad\n")
	bad := a.Git("hash-object", "-w", "-t", "commit", "--literally", "bad")
	good := packOf(t, a, empty)

	for name, c := range map[string]struct {
		body   string
		status int
		says   string
	}{
		"a probe":                   {"0000", 200, ""},
		"no body":                   {"", 200, ""},
		"no protocol":               {"hello", 400, "does not follow"},
		"half a command":            {packet("abc def refs/heads/x") + "0000", 400, "does not follow"},
		"a missing commit":          {command(zeros, empty, "refs/heads/x"), 200, "ng refs/heads/x"},
		"a tree as a branch":        {command(zeros, tree, "refs/heads/x"), 200, "must point at a commit"},
		"a commit without its tree": {command(zeros, incomplete, "refs/heads/x") + packOf(t, a, empty, incomplete), 200, "does not bring"},
		"a malformed commit":        {command(zeros, bad, "refs/heads/x") + packOf(t, a, bad), 200, "bad object"},
		"a pack cut short":          {command(zeros, empty, "refs/heads/x") + good[:len(good)-25], 200, "cut short"},
		"a wrong checksum":          {command(zeros, empty, "refs/heads/x") + good[:len(good)-20] + strings.Repeat("x", 20), 200, "bad object"},
		"an unreferenced big blob":  {command(zeros, empty, "refs/heads/x") + packOf(t, a, empty, big), 200, "at most: blob " + big},
		"a name that climbs":        {command(zeros, tip, "refs/heads/../../config"), 200, "not a valid ref name"},
		"a name outside refs":       {command(zeros, tip, "HEAD"), 200, "not a valid ref name"},
		"a stale old value":         {command(tree, tip, "refs/heads/x"), 200, "moved while"},
		"deleting main":             {command(tip, zeros, "refs/heads/main"), 200, "cannot be deleted"},
		"one ref twice":             {packet(zeros+" "+tip+" refs/heads/x\x00report-status") + packet(zeros+" "+tip+" refs/heads/x") + "0000", 200, "twice"},
	} {
		status, answer := p.post("git-receive-pack", c.body)
		if status != c.status || !strings.Contains(answer, c.says) || strings.Contains(answer, "ok refs/") {
			t.Errorf("%s: got %d %q, want %d with %q", name, status, answer, c.status, c.says)
		}
	}
	equal(t, "the number of pushes", len(p.pushes()), 0)
	nothingIsLeft(p)

	_, answer := p.post("git-receive-pack", command(zeros, tip, "refs/heads/no-pack"))
	contains(t, answer, "ok refs/heads/no-pack")
	status, _ := p.post("git-upload-pack", "0000")
	equal(t, "the status of a fetch's probe", status, 200)
	status, _ = p.post("git-upload-pack", "garbage")
	equal(t, "the status of a malformed fetch", status, 400)
	wants := func(count int) string {
		return strings.Repeat(packet("want "+tip+"\n"), count) + "0000" + packet("done\n")
	}
	_, answer = p.post("git-upload-pack", wants(2000))
	contains(t, answer, "PACK")
	lacks(t, p.Log(), "level=ERROR")
}

// git takes a delta against an empty base, though it never makes one.
func TestWire_aDeltaOfNothingCanBeRead(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.admin()
	const document = "# Made from nothing\n"
	a.Write("memory/empty.md", "")
	commit := a.Save("memory/delta.md", document)
	others := strings.Fields(a.Git("rev-parse", "HEAD", "HEAD:", "HEAD:memory", "HEAD:memory/empty.md"))
	whole := packOf(t, a, others...)

	pack := bytes.NewBufferString(whole[:len(whole)-sha1.Size])
	pack.Bytes()[11]++ // the number of objects
	delta := append([]byte{0, byte(len(document)), byte(len(document))}, document...)
	pack.Write([]byte{0x80 | byte(plumbing.REFDeltaObject)<<4 | byte(len(delta)&15), byte(len(delta) >> 4)})
	pack.Write(must(hex.DecodeString(others[3]))(t))
	deflater := zlib.NewWriter(pack)
	must(deflater.Write(delta))(t)
	must(0, deflater.Close())(t)
	checksum := sha1.Sum(pack.Bytes())

	_, answer := p.post("git-receive-pack", command(zeros, commit, "refs/heads/main")+pack.String()+string(checksum[:]))
	contains(t, answer, "ok refs/heads/main")
	contains(t, p.admin().Read("MANIFEST.md"), "Made from nothing")
}

func children(t *testing.T, pid int) string {
	t.Helper()
	lists := must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)))(t)
	if len(lists) == 0 {
		testbed.Skip(t, "child processes are read from Linux's /proc")
	}
	var all []byte
	for _, list := range lists {
		ids, _ := os.ReadFile(list) // a thread may have ended
		all = append(all, ids...)
	}
	return string(bytes.TrimSpace(all))
}

// beginFetch sends a request, and reads nothing.
func (p project) beginFetch(token, body string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(p.URL, "http://")))(p.t)
	p.t.Cleanup(func() { _ = conn.Close() })
	must(fmt.Fprintf(conn, "POST /%s.git/git-upload-pack HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: application/x-git-upload-pack-request\r\nContent-Length: %d\r\n\r\n%s", p.name, token, len(body), body))(p.t)
	return conn
}

// uncachedFetch is too long for the pack cache.
func uncachedFetch(tip string) string {
	return strings.Repeat(packet("want "+tip+"\n"), 1000) + "0000" + packet("done\n")
}

func TestLimits_gitProcessesAndTheirQueue(t *testing.T) {
	p, gate := startGated(t, "--max-git-processes", "2", "--git-queue", "1")
	a := p.admin()
	tip := a.Save("noise.dat", noise(1, 1<<10))
	a.Git("push")
	gate.shut()
	greedy := p.readToken("greedy")
	slow := []net.Conn{p.beginFetch(greedy, uncachedFetch(tip)), p.beginFetch(greedy, uncachedFetch(tip))}
	p.awaitProcesses(1, 1)

	p.Repo(greedy).Refused("the server is busy", "clone", p.CloneURL(p.name), ".")
	a.Save("small", "a push does not wait for slow clones")
	a.Git("push")
	for _, conn := range slow {
		_ = conn.Close()
	}
	testbed.Eventually(t, "the fetches end", func() bool { return children(t, p.PID()) == "" })
	gate.open()
	p.admin()
}
