package lfs_test

import (
	"encoding/pem"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestS3_presignedDownloads(t *testing.T) {
	s := onS3(t, testbed.Options{})
	p, content := s.project("acme/app", gitshelf.KindPlain), noise(1<<20)
	download := func() batchObject { return p.batch(t, batchJSON("download", objectJSON(content)))[0] }
	p.publish(t, "a.dat", content)
	if got := download(); got.Authenticated || got.Actions["download"].Href != p.href(content) {
		t.Errorf("without being asked to, the server gave %+v", got)
	}

	s.Flags = append(s.Flags, "--presign-downloads")
	s.Restart()
	got, before := download(), len(s.Log())
	if action := got.Actions["download"]; !got.Authenticated || len(action.Header) > 0 || !strings.HasPrefix(action.Href, "http://"+s.s3.Address+"/") {
		t.Errorf("the server gave %+v", got)
	}
	expectFile(t, p.clone(t, p.reader), "a.dat", content)
	if log := s.Log(); strings.Contains(log[before:], oidOf(content)) || strings.Contains(log, "X-Amz") || strings.Contains(log, s.s3.SecretKey) {
		t.Errorf("the server served the object itself, or logged a secret:\n%s", log)
	}
	s.project("acme/other", gitshelf.KindPlain).expectAbsent(t, content)
}

func TestS3_largePacksOutliveTheCopies(t *testing.T) {
	s := onS3(t, testbed.Options{})
	p, content := s.project("acme/app", gitshelf.KindPlain), noise(17<<20)
	author := s.Init(p.Name, p.writer)
	author.Save("raw", content)
	author.Git("push", "origin", "main")
	if keys := s.stored(t, p); !slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(key, "/packs/") }) {
		t.Errorf("the bucket holds no pack: %q", keys)
	}
	s.Kill()
	for _, name := range []string{"repos", "blobs"} {
		if err := os.RemoveAll(filepath.Join(s.DataDir, name)); err != nil {
			t.Fatal(err)
		}
	}
	s.Restart()
	expectFile(t, s.Clone(p.Name, p.reader), "raw", content)
}

// refusedStart runs the stopped server with other flags, which it must refuse.
func (s site) refusedStart(t *testing.T, want string, flags ...string) {
	t.Helper()
	serve := testbed.NewRepo(t).Command("gitshelf", append([]string{"serve", "--data", s.DataDir, "--listen", "127.0.0.1:0"}, flags...)...)
	serve.Env = append(serve.Env, s.s3.Env()...)
	var output strings.Builder
	serve.Stderr = &output
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = serve.Process.Kill() })
	ended := make(chan error, 1)
	go func() { ended <- serve.Wait() }()
	testbed.Eventually(t, "the server refuses to start", func() bool { return len(ended) > 0 })
	if <-ended == nil || !strings.Contains(output.String(), want) {
		t.Errorf("want a failure with %q, got:\n%s", want, &output)
	}
}

func TestS3_movingFromTheFolder(t *testing.T) {
	s := onFolder(t, testbed.Options{})
	s.s3 = s3test.Start(t)
	p := s.project("acme/app", gitshelf.KindPlain)
	p.publish(t, "a.dat", "moved")
	s.Stop()
	s.refusedStart(t, "aws s3 mb s3://absent", "--blobs", "s3://absent")
	s.refusedStart(t, "need an S3 blob store", "--presign-downloads")
	s.refusedStart(t, "copy everything", "--blobs", blobsURL)

	dir := filepath.Join(s.DataDir, "blobs")
	err := fs.WalkDir(os.DirFS(dir), ".", func(key string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			_, err = s.s3.Client.FPutObject(t.Context(), s3test.Bucket, prefix+"/"+key, filepath.Join(dir, key), minio.PutObjectOptions{})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Flags, s.Env = []string{"--blobs", blobsURL}, s.s3.Env()
	s.Restart()
	expectFile(t, p.clone(t, p.reader), "a.dat", "moved")
	s.Stop()
	s.refusedStart(t, "blobs are in "+blobsURL)
}

func TestS3_privateAuthority(t *testing.T) {
	store := s3test.Start(t)
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: store.Address}))
	t.Cleanup(secure.Close)
	files := testbed.NewRepo(t)
	files.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	files.Write("empty.pem", "")
	s := site{s3: store, Server: testbed.Start(t, testbed.Options{
		Flags: []string{"--blobs", blobsURL},
		Env:   append(store.Env(), "AWS_ENDPOINT_URL_S3="+secure.URL, "GITSHELF_CA_FILE="+filepath.Join(files.Dir, "ca.pem")),
	})}
	p := s.project("acme/app", gitshelf.KindPlain)
	p.upload(t, "over TLS")
	p.send(t, p.reader, http.MethodGet, p.href("over TLS"), "").expect(t, http.StatusOK, "over TLS")
	s.Stop()
	s.refusedStart(t, "holds no certificate", "--ca-file", filepath.Join(files.Dir, "empty.pem"))
}
