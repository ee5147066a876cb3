package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/testkit/blobtest"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
)

// smallestPart is the least that S3 takes.
const smallestPart = 5 << 20

func start(t *testing.T) *s3test.Server {
	server := s3test.Start(t)
	server.Setenv(t)
	return server
}

// open returns an empty store that must have nothing spooled when the test ends.
// config.URL is only the query.
func open(t *testing.T, config Config) *Store {
	t.Helper()
	config.URL, config.SpoolDir = "s3://"+s3test.Bucket+"/tests/"+rand.Text()+"/"+config.URL, t.TempDir()
	store, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	store.partBytes = smallestPart
	t.Cleanup(func() {
		if left, err := os.ReadDir(config.SpoolDir); errors.Join(err, store.Close()) != nil || len(left) > 0 {
			t.Errorf("the spool holds %v (%v)", left, err)
		}
	})
	return store
}

func put(t *testing.T, store *Store, content string) {
	t.Helper()
	if err := store.Put(t.Context(), "key", strings.NewReader(content), int64(len(content))); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, store *Store, want string) {
	t.Helper()
	content, err := store.Open(t.Context(), "key")
	if err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(content)
	if err := errors.Join(err, content.Close()); err != nil || string(got) != want {
		t.Errorf("read %d bytes (%v) that are not the %d written", len(got), err, len(want))
	}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

// proxyTo returns a handler that passes requests on with their signatures intact.
func proxyTo(server *s3test.Server) *httputil.ReverseProxy {
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
}

func useEndpoint(t *testing.T, front *httptest.Server) {
	t.Cleanup(front.Close)
	t.Setenv("AWS_ENDPOINT_URL_S3", front.URL)
}

func TestStore_contract(t *testing.T) {
	server := start(t)
	t.Run("path", func(t *testing.T) {
		blobtest.Run(t, func(t *testing.T) blob.Store { return open(t, Config{}) })
	})
	t.Run("virtual-host", func(t *testing.T) {
		_, port, _ := net.SplitHostPort(server.Address)
		t.Setenv("AWS_ENDPOINT_URL", "http://"+s3test.Domain+":"+port)
		t.Setenv("NO_PROXY", "*")
		dial := func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != s3test.Bucket+"."+s3test.Domain+":"+port {
				return nil, errors.New("dialled " + address)
			}
			return new(net.Dialer).DialContext(ctx, network, server.Address)
		}
		blobtest.Run(t, func(t *testing.T) blob.Store { return open(t, Config{URL: "?style=virtual-host", dial: dial}) })
	})
}

type cancelling struct{ cancel func() }

func (c cancelling) Read([]byte) (int, error) { c.cancel(); return 1, nil }

func TestStore_Put_inParts(t *testing.T) {
	server := start(t)
	store := open(t, Config{})
	content := noise(2*smallestPart + 1)
	for _, size := range []int{smallestPart, 2 * smallestPart, len(content)} {
		put(t, store, content[:size])
		expect(t, store, content[:size])
	}

	errBroken, other := errors.New("a bad hash"), noise(2*smallestPart)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	begun := 0
	for _, test := range []struct {
		rest  io.Reader
		extra int
		cause error
	}{
		{iotest.ErrReader(errBroken), 0, errBroken},
		{strings.NewReader(""), 1, io.ErrUnexpectedEOF},
		{cancelling{func() { begun = server.Unfinished(t, store.prefix+"key"); cancel() }}, 100, context.Canceled},
	} {
		err := store.Put(ctx, "key", io.MultiReader(strings.NewReader(other), test.rest), int64(len(other)+test.extra))
		if left := server.Unfinished(t, store.prefix+"key"); !errors.Is(err, test.cause) || left != 0 {
			t.Errorf("got %v and %d unfinished uploads, want %v and none", err, left, test.cause)
		}
		expect(t, store, content)
	}
	if keys := server.Keys(t, ""); begun != 1 || len(keys) != 1 || keys[0] != store.prefix+"key" {
		t.Errorf("%d uploads showed while one ran, and the bucket holds %q", begun, keys)
	}
}

// cutting drops the connection after a megabyte.
type cutting struct {
	http.ResponseWriter
	sent int
}

func (c *cutting) Write(p []byte) (int, error) {
	if c.sent += len(p); c.sent > 1<<20 {
		panic(http.ErrAbortHandler)
	}
	return c.ResponseWriter.Write(p)
}

func TestStore_ridesOutAFlakyStore(t *testing.T) {
	proxy := proxyTo(start(t))
	var refusedPart atomic.Bool
	var ranges atomic.Int32
	useEndpoint(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("partNumber") == "2" && !refusedPart.Swap(true) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if r.Header.Get("Range") != "" {
			ranges.Add(1)
		}
		proxy.ServeHTTP(&cutting{ResponseWriter: w}, r)
	})))
	store, content := open(t, Config{}), noise(smallestPart+1<<20)
	put(t, store, content)
	expect(t, store, content)
	if !refusedPart.Load() || ranges.Load() == 0 {
		t.Error("the store was not flaky")
	}
}

func TestStore_Open_neverJoinsTwoVersions(t *testing.T) {
	start(t)
	store := open(t, Config{})
	put(t, store, "the first")
	content, err := store.Open(t.Context(), "key")
	if err != nil {
		t.Fatal(err)
	}
	put(t, store, "the other")
	_, seekErr := content.Seek(4, io.SeekStart)
	if got, err := io.ReadAll(content); err == nil || errors.Join(seekErr, content.Close()) != nil {
		t.Errorf("read %q from a blob that was replaced", got)
	}
}

func TestStore_Presign(t *testing.T) {
	server := start(t)
	store := open(t, Config{})
	put(t, store, "signed")
	href, err := store.Presign(t.Context(), "key", time.Minute)
	if err != nil || strings.Contains(href, server.SecretKey) {
		t.Fatalf("got %s, %v", href, err)
	}
	unsigned, _, _ := strings.Cut(href, "?")
	for target, served := range map[string]bool{href: true, unsigned: false} {
		answer, err := http.Get(target)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(answer.Body)
		if errors.Join(err, answer.Body.Close()) != nil || (string(body) == "signed") != served {
			t.Errorf("%s gave %q (%v)", target, body, err)
		}
	}
}
