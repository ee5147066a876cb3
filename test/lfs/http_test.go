package lfs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

type answer struct {
	status int
	header http.Header
	body   string
}

func (p project) endpoint() string { return p.site.CloneURL(p.Name) + "/info/lfs" }

func (p project) href(content string) string {
	return fmt.Sprintf("%s/objects/%s/%d", p.endpoint(), oidOf(content), len(content))
}

// send takes headers as names and values in turn.
func (p project) send(t *testing.T, token, method, url, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.SetBasicAuth("x", token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func (a answer) expect(t *testing.T, status int, want string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, want) {
		t.Errorf("got %d %.300q, want %d with %q", a.status, a.body, status, want)
	}
	if status >= http.StatusBadRequest && (a.header.Get("Content-Type") != "application/vnd.git-lfs+json" || !strings.Contains(a.body, `\nfix: `)) {
		t.Errorf("the refusal is not LFS's JSON with a fix: %q", a.body)
	}
}

type batchObject struct {
	Authenticated bool
	Actions       map[string]struct {
		Href   string
		Header map[string]string
	}
	Error struct{ Code int }
}

func objectJSON(content string) string {
	return fmt.Sprintf(`{"oid": %q, "size": %d}`, oidOf(content), len(content))
}

func batchJSON(operation string, objects ...string) string {
	return fmt.Sprintf(`{"operation": %q, "objects": [%s]}`, operation, strings.Join(objects, ","))
}

func (p project) batch(t *testing.T, body string) []batchObject {
	t.Helper()
	got := p.send(t, p.writer, http.MethodPost, p.endpoint()+"/objects/batch", body)
	var decoded struct{ Objects []batchObject }
	if err := json.Unmarshal([]byte(got.body), &decoded); err != nil || got.status != http.StatusOK || strings.Contains(got.body, p.writer) {
		t.Fatalf("the batch failed, or holds the token: %d %s", got.status, got.body)
	}
	return decoded.Objects
}

func (p project) upload(t *testing.T, content string) {
	t.Helper()
	p.send(t, p.writer, http.MethodPut, p.href(content), content).expect(t, http.StatusOK, "")
}

func (p project) expectAbsent(t *testing.T, content string) {
	t.Helper()
	p.send(t, p.writer, http.MethodGet, p.href(content), "").expect(t, http.StatusNotFound, "has no LFS object")
	p.send(t, p.writer, http.MethodPost, p.endpoint()+"/objects/verify", objectJSON(content)).expect(t, http.StatusNotFound, "has no LFS object")
	down, up := p.batch(t, batchJSON("download", objectJSON(content)))[0], p.batch(t, batchJSON("upload", objectJSON(content)))[0]
	if down.Error.Code != http.StatusNotFound || up.Actions["upload"].Href != p.href(content) {
		t.Errorf("the batches count the object as present: %+v, %+v", down, up)
	}
}

func TestHTTP(t *testing.T) {
	onBothStores(t, testbed.Options{Flags: []string{"--max-lfs-size", "40MiB"}}, func(t *testing.T, s site) {
		for name, test := range map[string]func(*testing.T, project){
			"ranges": ranges, "wrong-content": wrongContent, "cut-off": cutOff, "apart": projectsStayApart,
			"access": access, "bad-batches": badBatches, "per-object": perObjectErrors,
		} {
			t.Run(name, func(t *testing.T) { test(t, s.in(t).project("acme/"+name, gitshelf.KindPlain)) })
		}
		if log := s.Log(); strings.Contains(log, "level=ERROR") {
			t.Errorf("a client's fault was logged as the server's:\n%s", log)
		}
	})
}

func ranges(t *testing.T, p project) {
	const content = "<html>0123456789"
	p.upload(t, content)
	for span, want := range map[string]string{"bytes=6-8": "012", "bytes=14-": "89", "bytes=-1": "9", "bytes=0-0,2-2": content, "": content} {
		got := p.send(t, p.reader, http.MethodGet, p.href(content), "", "Range", span)
		if got.body != want || (got.status == http.StatusPartialContent) != (want != content) {
			t.Errorf("%q gave %d %q", span, got.status, got.body)
		}
		if got.header.Get("Content-Type") != "application/octet-stream" || got.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("a browser could render this: %v", got.header)
		}
	}
	if got := p.send(t, p.reader, http.MethodGet, p.href(content), "", "Range", "bytes=16-"); got.status != http.StatusRequestedRangeNotSatisfiable {
		t.Errorf("a range past the end gave %d", got.status)
	}
}

func wrongContent(t *testing.T, p project) {
	for _, content := range []string{"small", strings.Repeat("x", 16<<20+1)} {
		for sent, want := range map[string]string{"!" + content[1:]: "has the SHA-256", content[1:]: "of its", content + "!": "is longer"} {
			p.send(t, p.writer, http.MethodPut, p.href(content), sent).expect(t, http.StatusBadRequest, want)
		}
		p.expectAbsent(t, content)
		p.expectNoRemains(t, content)
	}
	p.upload(t, "kept")
	p.send(t, p.writer, http.MethodPut, p.href("kept"), "lost").expect(t, http.StatusBadRequest, "has the SHA-256")
	p.send(t, p.reader, http.MethodGet, p.href("kept"), "").expect(t, http.StatusOK, "kept")
}

func (p project) expectNoRemains(t *testing.T, content string) {
	t.Helper()
	testbed.Eventually(t, "the failed upload is cleared away", func() bool {
		s3 := p.site.s3
		return len(p.site.stored(t, p)) == 0 && (s3 == nil || s3.Unfinished(t, prefix+"/projects/"+p.UID+"/lfs/"+oidOf(content)) == 0)
	})
}

type hangUp struct{ cancel context.CancelFunc }

func (h hangUp) Read([]byte) (int, error) { h.cancel(); return 0, context.Canceled }

func cutOff(t *testing.T, p project) {
	content := strings.Repeat("x", 33<<20)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, p.href(content), io.MultiReader(strings.NewReader(content[1:]), hangUp{cancel}))
	if err != nil {
		t.Fatal(err)
	}
	request.ContentLength = int64(len(content))
	request.SetBasicAuth("x", p.writer)
	if response, err := http.DefaultClient.Do(request); err == nil {
		t.Fatal("the upload was answered", response.Status, response.Body.Close())
	}
	testbed.Eventually(t, "the server gives up", func() bool { return strings.Contains(p.site.Log(), oidOf(content)) })
	p.expectNoRemains(t, content)
	p.expectAbsent(t, content)
	p.upload(t, content)
}

func projectsStayApart(t *testing.T, p project) {
	p.upload(t, "private")
	other := p.site.project("acme/other", gitshelf.KindPlain)
	other.expectAbsent(t, "private")
	p.send(t, other.writer, http.MethodGet, p.href("private"), "").expect(t, http.StatusForbidden, "opens only")

	if err := p.site.API.DeleteProject(t.Context(), p.Name); err != nil {
		t.Fatal(err)
	}
	p.site.project(p.Name, gitshelf.KindPlain).expectAbsent(t, "private")
	restored, err := p.site.API.UndeleteProject(t.Context(), p.Name, "acme/restored")
	if err != nil {
		t.Fatal(err)
	}
	p.Project = restored
	p.send(t, testbed.AdminToken, http.MethodGet, p.href("private"), "").expect(t, http.StatusOK, "private")
}

func access(t *testing.T, p project) {
	anonymous := p.send(t, "", http.MethodGet, p.href("content"), "")
	anonymous.expect(t, http.StatusUnauthorized, "")
	for _, name := range []string{"LFS-Authenticate", "WWW-Authenticate"} {
		if !strings.HasPrefix(anonymous.header.Get(name), "Basic ") {
			t.Errorf("%s is %q", name, anonymous.header.Get(name))
		}
	}
	p.send(t, p.reader, http.MethodPut, p.href("content"), "content").expect(t, http.StatusForbidden, "may only read")
	p.expectAbsent(t, "content")
}

func badBatches(t *testing.T, p project) {
	for body, status := range map[string]int{
		"not JSON":                                            http.StatusBadRequest,
		batchJSON("delete"):                                   http.StatusBadRequest,
		batchJSON("upload", `{"size": "5"}`):                  http.StatusBadRequest,
		`{"operation": "upload", "transfers": ["tus"]}`:       http.StatusUnprocessableEntity,
		batchJSON("upload", strings.Repeat("{},", 1000)+"{}"): http.StatusRequestEntityTooLarge,
		batchJSON("upload") + strings.Repeat(" ", 1<<20):      http.StatusRequestEntityTooLarge,
	} {
		p.send(t, p.writer, http.MethodPost, p.endpoint()+"/objects/batch", body).expect(t, status, "")
	}
	object := p.endpoint() + "/objects/" + oidOf("x")
	p.send(t, p.writer, http.MethodPut, object+"/one", "x").expect(t, http.StatusBadRequest, "names no LFS object")
	p.send(t, p.writer, http.MethodPut, object+"/99999999", "x").expect(t, http.StatusRequestEntityTooLarge, "--max-lfs-size")
	p.send(t, p.writer, http.MethodDelete, object+"/1", "").expect(t, http.StatusNotFound, "nothing at this URL")
}

func perObjectErrors(t *testing.T, p project) {
	p.upload(t, "present")
	sized := func(size int) string { return fmt.Sprintf(`{"oid": %q, "size": %d}`, oidOf("present"), size) }
	objects := []string{objectJSON("present"), objectJSON("absent"), `{"oid": "../x", "size": 1}`, sized(-1), sized(41 << 20)}
	for body, want := range map[string]string{
		batchJSON("download", objects...): "0:1 404:0 422:0 422:0 404:0 ",
		batchJSON("upload", objects...):   "0:0 0:2 422:0 422:0 413:0 ",
		`{"operation": "download", "hash_algo": "sha512", "objects": [` + objects[0] + "]}": "409:0 ",
	} {
		got := ""
		for _, object := range p.batch(t, body) {
			got += fmt.Sprintf("%d:%d ", object.Error.Code, len(object.Actions))
		}
		if got != want {
			t.Errorf("%.40s gave the codes and action counts %q, want %q", body, got, want)
		}
	}
}
