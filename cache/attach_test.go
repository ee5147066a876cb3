package cache_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestKey(t *testing.T) {
	key := func(namespace, url string) string {
		key, err := cache.Key(namespace, url)
		must(t, err)
		return key
	}
	one := key("", "https://GitHub.com/acme/app/")
	if other := key("", "git@github.com:acme/app.git"); one != other || !strings.HasPrefix(one, "app-") {
		t.Errorf("two spellings gave %q and %q", one, other)
	}
	if one == key("tenant", "https://github.com/acme/app") || one == key("", "https://github.com/other/app") {
		t.Error("two repositories share a key")
	}
}

func TestOpen_refusesAnotherFormat(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "format"), []byte("2\n"), 0o600))
	_, err := cache.Open(dir, cache.Options{})
	wantError(t, err, `has format "2"`, "delete the folder")
	must(t, os.RemoveAll(dir))
	_, err = cache.Open(dir, cache.Options{})
	must(t, err)
}

func TestProbe_reportsWithoutCloning(t *testing.T) {
	n := newNode(t)
	var changes atomic.Int32
	watched, err := cache.Open(n.dir, cache.Options{CAFile: n.forge.CAFile, Changed: func(string) { changes.Add(1) }})
	must(t, err)
	wrong := n.repo
	wrong.Credential = token("wrong")
	wantError(t, watched.Probe(t.Context(), wrong), n.repo.URL, "Authentication failed")
	if status := n.status(); !strings.Contains(status.ProbeError, "Authentication failed") {
		t.Errorf("after a bad probe: %+v", status)
	}
	must(t, watched.Probe(t.Context(), n.repo))
	must(t, watched.Refresh(t.Context(), n.repo))
	if s := n.status(); s.ProbeError != "" || s.ProbedAt.IsZero() || s.Present || !s.AttachedAt.IsZero() || s.Identity != n.forge.Host+"/acme/app" || changes.Load() != 2 {
		t.Errorf("after a good probe and %d changes: %+v", changes.Load(), s)
	}
}

func TestAttach_followsUpstream(t *testing.T) {
	n := newNode(t)
	up := n.upstream
	up.Git("update-ref", "refs/pull/1/head", "main")
	up.Git("tag", "v1")
	up.Commit("topic", forgetest.Files{"a": ""})
	var progress bytes.Buffer
	_, err := n.Attach(t.Context(), n.repo, cache.Use{User: "box", Progress: &progress})
	must(t, err)
	if said := progress.String(); !strings.Contains(said, "Receiving objects") || strings.Contains(said, n.dir) {
		t.Errorf("the clone's progress was %q", said)
	}
	n.wantRefsOfUpstream()
	if n.git("config", "gc.auto") != "0" {
		t.Error("gc is not pinned off")
	}
	for _, change := range []func(){
		func() { up.ForcePush("topic", forgetest.Files{"b": ""}); up.Git("tag", "--force", "v1", "topic") },
		func() { up.Git("branch", "--move", "topic", "topic/part"); up.Git("branch", "--move", "main", "trunk") },
		func() { up.Git("branch", "--move", "topic/part", "topic"); up.Git("tag", "--delete", "v1") },
		func() { up.Git("branch", "twin"); up.Git("symbolic-ref", "HEAD", "refs/heads/twin") },
	} {
		change()
		n.attach(n.repo)
		n.wantRefsOfUpstream()
	}
}

func TestAttach_emptyUpstream(t *testing.T) {
	n := newNode(t)
	n.upstream = n.forge.EmptyRepo("acme/new")
	n.repo = n.repoOf(n.upstream)
	must(t, n.Probe(t.Context(), n.repo))
	n.attach(n.repo)
	n.attach(n.repo)
	n.upstream.Commit("trunk", forgetest.Files{"a": ""})
	n.upstream.Git("symbolic-ref", "HEAD", "refs/heads/trunk")
	n.attach(n.repo)
	n.wantRefsOfUpstream()
}

func TestAttach_failsColdAndGoesStaleWarm(t *testing.T) {
	n := newNode(t)
	must(t, os.Mkdir(n.mount().Path(), 0o700)) // as a kubelet does
	mounted, err := os.Stat(n.mount().Path())
	must(t, err)

	wrong := n.repo
	wrong.Credential = token("wrong")
	_, err = n.try(wrong)
	wantError(t, err, "cannot clone "+n.repo.URL, "Authentication failed", "\nfix: ")
	if s := n.status(); !errors.Is(err, gitshelf.ErrUnavailable) || s.Present || s.FetchError == "" || len(s.Users) > 0 {
		t.Errorf("after a failed clone: %+v", s)
	}
	fresh := n.attach(n.repo)
	if filled, err := os.Stat(fresh.Dir); err != nil || !os.SameFile(mounted, filled) {
		t.Error("the mounted folder was replaced")
	}

	n.upstream.SetDown(true)
	stale, err := n.try(n.repo)
	if err != nil || !strings.Contains(stale.Stale, "503") || !stale.FetchedAt.Equal(fresh.FetchedAt) || n.status().FetchError != stale.Stale {
		t.Errorf("with the remote down: %+v, %v", stale, err)
	}
	wantError(t, n.Refresh(t.Context(), n.repo), "503")
	attachedAt := n.status().AttachedAt
	n.upstream.SetDown(false)
	must(t, n.Refresh(t.Context(), n.repo))
	if s := n.status(); s.FetchError != "" || s.Generation != 2 || !s.AttachedAt.Equal(attachedAt) || !slices.Equal(s.Users, []string{"box"}) {
		t.Errorf("after a good fetch: %+v", s)
	}
}

func TestAttach_anotherEntryMustFetchForItself(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	anonymous := cache.Repo{URL: n.repo.URL}
	must(t, n.Register(t.Context(), anonymous))
	_, err := n.Attach(t.Context(), anonymous, cache.Use{User: "stranger"})
	wantError(t, err, "cannot fetch", "credential entry")
	if s := n.status(); s.Entry != "*" || s.FetchError != "" || len(s.Users) != 1 {
		t.Errorf("a stranger changed the status: %+v", s)
	}
	narrowed := n.repo
	narrowed.Entry = "acme/"
	n.attach(narrowed)
	if entry := n.status().Entry; entry != "acme/" {
		t.Errorf("the entry is %q", entry)
	}
}

func TestAttach_mountIsReadableAndHoldsNoSecret(t *testing.T) {
	testbed.Need(t, "git-lfs")
	n := newNode(t)
	n.upstream.CommitLFS("main", "a.bin", "bytes")
	n.attach(n.repo)
	n.upstream.CommitLFS("deep/topic", "b.bin", "other")
	n.attach(n.repo)
	must(t, filepath.Walk(n.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if strings.HasPrefix(path, n.mount().Path()) && info.Mode()&0o026 != 0o004 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(n.forge.ReadToken)) {
			t.Errorf("%s holds the token", path)
		}
		return nil
	}))
}

func TestAttach_largeFiles(t *testing.T) {
	testbed.Need(t, "git-lfs")
	n := newNode(t)
	n.upstream.CommitLFS("main", "a.bin", "bytes")
	n.upstream.Commit("broken", forgetest.Files{"lost.bin": forgetest.Pointer("never uploaded")})
	n.attach(n.repo)
	n.wantObject("bytes")
	_, err := n.Attach(t.Context(), n.repo, cache.Use{User: "box", Ref: "broken"})
	wantError(t, err, "cannot download the LFS objects of "+n.repo.URL, objectOf("never uploaded").OID)

	n.upstream.SetDown(true)
	if mount, err := n.try(n.repo); err != nil || mount.Stale == "" {
		t.Errorf("with the remote down: %+v, %v", mount, err)
	}
}

func TestAttach_localRepositoryWithLargeFiles(t *testing.T) {
	testbed.Need(t, "git-lfs")
	n := newNode(t)
	n.upstream.CommitLFS("main", "a.bin", "bytes")
	oid := objectOf("bytes").OID
	source := filepath.Join(n.upstream.Dir, "lfs", "objects", oid[:2], oid[2:4], oid)
	must(t, os.MkdirAll(filepath.Dir(source), 0o700))
	must(t, os.WriteFile(source, []byte("bytes"), 0o600))
	n.repo = cache.Repo{URL: n.upstream.Dir}
	n.attach(n.repo)
	must(t, os.WriteFile(source, []byte("later"), 0o600))
	n.wantObject("bytes")
}

func objectOf(content string) lfspointer.Pointer {
	return lfspointer.Pointer{OID: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}
}

func (n *node) wantObject(content string) {
	n.t.Helper()
	if got, err := os.ReadFile(n.mount().ObjectPath(objectOf(content))); string(got) != content {
		n.t.Errorf("the LFS object holds %q (%v), want %q", got, err, content)
	}
}
