package testbed

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
)

// Storage is what replicas share: a database, a place in a bucket and a master key.
type Storage struct {
	Postgres *pgtest.Server
	S3       *s3test.Server
	// Database, Blobs and MasterKey are as gitserver.Config takes them.
	Database, Blobs, MasterKey string
}

// StartStorage runs PostgreSQL and an S3 server until the test ends.
func StartStorage(t testing.TB) Storage {
	t.Helper()
	return Storage{Postgres: pgtest.Start(t), S3: s3test.Start(t)}.Fresh(t)
}

// Fresh returns empty storage on the same two servers.
func (s Storage) Fresh(t testing.TB) Storage {
	t.Helper()
	s.Database, s.MasterKey = s.Postgres.NewDatabase(t), seal.NewKeyText()
	name, _, _ := strings.Cut(s.Database[strings.LastIndex(s.Database, "/"):], "?")
	s.Blobs = "s3://" + s3test.Bucket + name
	return s
}

// Env points a server at the storage.
func (s Storage) Env() []string {
	return append(s.S3.Env(), "GITSHELF_DATABASE="+s.Database, "GITSHELF_BLOBS="+s.Blobs, "GITSHELF_MASTER_KEY="+s.MasterKey)
}

// Fleet is replicas behind a balancer that gives each request to the next one.
type Fleet struct {
	// Server is the balancer. It has no process, folder or log.
	*Server
	Replicas []*Server

	next  atomic.Uint64
	mutex sync.Mutex
	hosts []string
}

// StartReplicas runs count servers on the storage. Their public URL is the balancer's.
func (s Storage) StartReplicas(t testing.TB, count int, options Options) *Fleet {
	t.Helper()
	fleet := &Fleet{}
	proxy := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "replica" },
		Transport:     &http.Transport{DialContext: fleet.dial, DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A replica may begin its answer before it has read the whole request.
		_ = http.NewResponseController(w).EnableFullDuplex()
		defer func() { _ = r.Body.Close() }() // Or the proxy could read on after this returns.
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(balancer.Close)
	fleet.Server = Elsewhere(t, balancer.URL)
	options.Env = slices.Concat(s.Env(), []string{"GITSHELF_PUBLIC_URL=" + balancer.URL}, options.Env)
	for range count {
		fleet.add(Start(t, options))
	}
	return fleet
}

func (f *Fleet) add(replica *Server) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.Replicas = append(f.Replicas, replica)
	f.hosts = append(f.hosts, strings.TrimPrefix(replica.URL, "http://"))
}

// dial passes over replicas that take no connection. A request is never sent twice.
func (f *Fleet) dial(ctx context.Context, network, _ string) (conn net.Conn, err error) {
	f.mutex.Lock()
	hosts := f.hosts
	f.mutex.Unlock()
	err = net.ErrClosed
	for i, next := 0, int(f.next.Add(1)); i < len(hosts) && err != nil; i++ {
		conn, err = new(net.Dialer).DialContext(ctx, network, hosts[(next+i)%len(hosts)])
	}
	return conn, err
}

// LoseDisk kills the server and deletes its data folder.
func (s *Server) LoseDisk() {
	s.t.Helper()
	s.Kill()
	// A git process that it started may still be writing there.
	Eventually(s.t, "the data folder is gone", func() bool { return os.RemoveAll(s.DataDir) == nil })
}
