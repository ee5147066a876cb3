package outage_test

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/faultproxy"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// use is one thing that a user does, which an outage of some kinds stops.
type use struct {
	name    string
	stopped []outage.Kind
	do      func() error
}

// uses gives each write a project of its own, so that none waits for another's turn.
func (s site) uses() (all []use, written []project) {
	web, ssh, api := s.project("web"), s.project("ssh"), s.project("api")
	web.commit()
	ssh.commit()
	stored, fresh := large(), large()
	expect.NoError(s.t, s.send(http.MethodPut, api.lfsPath(stored), api.token, string(stored)))
	body := fmt.Sprintf(`{"message": "Add a file", "files": [{"path": "large", "contentBase64": %q}]}`, base64.StdEncoding.EncodeToString(large()))
	every, database := []outage.Kind{outage.Database, outage.Store, outage.Disk}, []outage.Kind{outage.Database}
	return []use{
		{"a push over HTTP", every, func() error { return web.git("push", s.CloneURL(web.name), "HEAD:refs/heads/main") }},
		{"a push over SSH", every, func() error { return ssh.git("push", s.sshURL+"/"+ssh.name, "HEAD:refs/heads/main") }},
		{"a commit", every, func() error { return s.send(http.MethodPost, "/api/v1/projects/acme/api/commits", api.token, body) }},
		{"an LFS upload", every, func() error { return s.send(http.MethodPut, api.lfsPath(fresh), api.token, string(fresh)) }},
		{"an LFS download", every[:2], func() error { return s.send(http.MethodGet, api.lfsPath(stored), api.token, "") }},
		{"refs over HTTP", database, func() error {
			return s.send(http.MethodGet, "/acme/web.git/info/refs?service=git-upload-pack", web.token, "")
		}},
		{"refs over SSH", database, func() error { return ssh.git("ls-remote", s.sshURL+"/"+ssh.name) }},
		{"the events", database, func() error { return s.send(http.MethodGet, "/api/v1/projects/acme/api/events", api.token, "") }},
	}, []project{web, ssh, api}
}

func (s site) expectOutage(what string, err error, kind outage.Kind) {
	s.t.Helper()
	got, overHTTP := errors.AsType[answer](err)
	if err == nil || !strings.Contains(err.Error(), string(kind)) || !strings.Contains(err.Error(), kind.Fix()) ||
		overHTTP && (got.status != http.StatusServiceUnavailable || got.retryAfter == "") {
		s.t.Errorf("%s gave %v\nwant a refusal to retry that says %q", what, err, kind)
	}
}

// rideOut checks what users see between begin and end, and that all works afterwards.
func (s site) rideOut(kind outage.Kind, begin, end func()) {
	uses, written := s.uses()
	s.awaitReady()
	begin()
	var using sync.WaitGroup
	for _, use := range uses {
		if slices.Contains(use.stopped, kind) {
			using.Go(func() { s.expectOutage(use.name, use.do(), kind) })
		}
	}
	using.Wait()
	testbed.Eventually(s.t, "/readyz of a replica names the outage alone", func() bool {
		if !s.isReplica {
			return s.ready() == nil
		}
		got, _ := errors.AsType[answer](s.ready())
		return got.status == http.StatusServiceUnavailable && got.body == string(kind)+"\nthe log has the cause\n"
	})
	expect.NoError(s.t, s.send(http.MethodGet, "/healthz", "", ""))

	end()
	s.awaitReady()
	s.expectPushes(written, 0)
	for _, use := range uses {
		if err := use.do(); err != nil {
			s.t.Errorf("afterwards, %s gave %v", use.name, err)
		}
	}
	s.expectPushes(written, 1)
}

func (s site) expectPushes(projects []project, want int) {
	s.t.Helper()
	for _, p := range projects {
		if got := len(s.Events(p.name, gitshelf.EventPush)); got != want {
			s.t.Errorf("%s has %d pushes, want %d", p.name, got, want)
		}
	}
}

// replica is a server that reaches fresh storage through two proxies.
type replica struct {
	site
	database, store *faultproxy.Proxy
	config          gitserver.Config
}

func serveReplica(t *testing.T, storage testbed.Storage, dataDir string) replica {
	storage = storage.Fresh(t)
	r := replica{database: faultproxy.To(t, storage.Postgres.Address), store: faultproxy.To(t, storage.S3.Address)}
	storage.S3.Setenv(t)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+r.store.Address)
	r.config = gitserver.Config{
		DataDir: dataDir, Blobs: storage.Blobs, MasterKey: storage.MasterKey,
		Database: strings.Replace(storage.Database, storage.Postgres.Address, r.database.Address, 1),
	}
	r.site = serve(t, r.config)
	t.Cleanup(func() {
		if log := r.log(); strings.Contains(log, storage.Postgres.Password) || strings.Contains(log, storage.S3.SecretKey) {
			t.Error("the log holds a password")
		}
	})
	return r
}

func TestReplica(t *testing.T) {
	storage := testbed.StartStorage(t)
	for name, test := range map[string]func(replica){
		"the database is down":   func(r replica) { r.rideOut(outage.Database, storage.Postgres.Kill, storage.Postgres.Restart) },
		"the database hangs":     func(r replica) { r.rideOut(outage.Database, r.database.Hang, r.database.Mend) },
		"the store is down":      func(r replica) { r.rideOut(outage.Store, storage.S3.Kill, storage.S3.Restart) },
		"the store hangs":        func(r replica) { r.rideOut(outage.Store, r.store.Hang, r.store.Mend) },
		"an outcome is unknown":  unknownOutcome,
		"a copy cannot be built": coldCopy,
	} {
		t.Run(name, func(t *testing.T) { test(serveReplica(t, storage, t.TempDir())) })
	}
	t.Run("the disk is full", func(t *testing.T) {
		d := mountDisk(t)
		serveReplica(t, storage, d.dataDir()).rideOut(outage.Disk, d.fill, d.free)
	})
}

// coldCopy clones from a second replica, which must first get the project's pack.
func coldCopy(r replica) {
	p, d := r.project("app"), mountDisk(r.t)
	p.commit()
	expect.NoError(r.t, p.git("push", r.CloneURL(p.name), "HEAD:refs/heads/main"))
	r.config.DataDir = d.dataDir()
	url := serve(r.t, r.config).CloneURL(p.name)
	clone := func() error {
		return p.git("-c", "http.extraHeader=Authorization: Bearer "+p.token, "clone", url, "clone")
	}

	r.store.Cut()
	r.expectOutage("a clone", clone(), outage.Store)
	r.store.Mend()
	d.fill()
	expect.NoError(r.t, clone()) // The copy is built on the reserve.

	// One that outgrows its half of the reserve needs room.
	huge := make([]byte, 4<<20)
	rand.Read(huge)
	expect.NoError(r.t, os.WriteFile(filepath.Join(p.dir, "large"), huge, 0o600))
	expect.NoError(r.t, p.git("commit", "--message", "Grow", "large"))
	expect.NoError(r.t, p.git("push", r.CloneURL(p.name), "HEAD:refs/heads/main"))
	expect.NoError(r.t, os.RemoveAll(filepath.Join(p.dir, "clone")))
	r.expectOutage("a clone", clone(), outage.Disk)
	d.free()
	expect.NoError(r.t, clone())
}

func unknownOutcome(r replica) {
	p := r.project("app")
	commit := func() error {
		return r.send(http.MethodPost, "/api/v1/projects/acme/app/commits", p.token,
			`{"message": "The fateful one", "files": [{"path": "a", "content": "a"}]}`, "Idempotency-Key", "once")
	}
	r.database.CutAfter("The fateful one", "commit\x00")
	r.expectOutage("the commit", commit(), outage.UnknownOutcome)
	r.database.Mend()
	r.awaitReady()
	r.expectPushes([]project{p}, 1)
	expect.NoError(r.t, commit())
	r.expectPushes([]project{p}, 1)
}

func TestEmbedded_theDiskIsFull(t *testing.T) {
	d := mountDisk(t)
	s := serve(t, gitserver.Config{DataDir: d.dataDir()})
	s.rideOut(outage.Disk, d.fill, d.free)
}

// disk is a small file system.
type disk struct {
	t   *testing.T
	dir string
}

func mountDisk(t *testing.T) disk { return mountDiskOf(t, "24m") }

func mountDiskOf(t *testing.T, size string) disk {
	d := disk{t: t, dir: t.TempDir()}
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", d.dir).CombinedOutput(); err != nil {
		testbed.Skip(t, "a small disk needs Linux and root: "+string(output))
	}
	t.Cleanup(func() { expect.NoError(t, exec.Command("umount", "--lazy", d.dir).Run()) })
	return d
}

func (d disk) dataDir() string { return filepath.Join(d.dir, "data") }

func (d disk) fill() {
	if err := os.WriteFile(filepath.Join(d.dir, "ballast"), make([]byte, 24<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("the disk did not fill: %v", err)
	}
}

func (d disk) free() { expect.NoError(d.t, os.Remove(filepath.Join(d.dir, "ballast"))) }
