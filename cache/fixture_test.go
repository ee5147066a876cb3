package cache_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// job is what the test binary does when it plays another process of the node.
type job struct {
	Keep                    bool
	Dir, CAFile, URL, Token string
}

const jobVariable = "CACHE_TEST_JOB"

func TestMain(m *testing.M) {
	var j job
	if json.Unmarshal([]byte(os.Getenv(jobVariable)), &j) != nil {
		os.Exit(m.Run())
	}
	c, err := cache.Open(j.Dir, cache.Options{CAFile: j.CAFile})
	repo := cache.Repo{URL: j.URL, Entry: "*", Credential: token(j.Token)}
	if err == nil && j.Keep {
		err = c.Keep(context.Background(), repo)
	} else if err == nil {
		_, err = c.Attach(context.Background(), repo, cache.Use{User: fmt.Sprint(os.Getpid())})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func token(secret string) func(context.Context) (cache.Credential, error) {
	return func(context.Context) (cache.Credential, error) { return cache.Credential{Password: secret}, nil }
}

// node is a cache, and a forge with one repository.
type node struct {
	*cache.Cache
	t        *testing.T
	dir      string
	forge    *forgetest.Forge
	upstream *forgetest.Repo
	repo     cache.Repo
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newNode's folder is too deep for a socket's address.
func newNode(t *testing.T) *node {
	t.Parallel()
	n := &node{t: t, dir: filepath.Join(t.TempDir(), strings.Repeat("deep", 30)), forge: forgetest.Start(t)}
	n.upstream = n.forge.Repo("acme/app")
	n.repo = n.repoOf(n.upstream)
	var err error
	n.Cache, err = cache.Open(n.dir, cache.Options{CAFile: n.forge.CAFile})
	must(t, err)
	return n
}

func (n *node) repoOf(upstream *forgetest.Repo) cache.Repo {
	return cache.Repo{URL: upstream.URL, Entry: "*", Credential: token(n.forge.ReadToken)}
}

func (n *node) try(repo cache.Repo) (cache.Mount, error) {
	return n.Attach(n.t.Context(), repo, cache.Use{User: "box"})
}

// attach wants a fresh mount.
func (n *node) attach(repo cache.Repo) cache.Mount {
	n.t.Helper()
	mount, err := n.try(repo)
	if err != nil || mount.Stale != "" {
		n.t.Fatalf("attach gave %+v, %v", mount, err)
	}
	return mount
}

func (n *node) key() string {
	key, err := cache.Key("", n.repo.URL)
	must(n.t, err)
	return key
}

func (n *node) mount() mount.Mount { return mount.Mount(cache.Dir(n.dir, n.key())) }

func (n *node) status() cache.Status {
	n.t.Helper()
	status, err := n.Status(n.key())
	must(n.t, err)
	return status
}

func (n *node) git(args ...string) string {
	n.t.Helper()
	output, err := git.Command{GitDir: n.mount().Path(), Args: args}.Text(n.t.Context())
	must(n.t, err)
	return output
}

func (n *node) wantRefsOfUpstream() {
	n.t.Helper()
	if got, want := n.git("for-each-ref"), n.upstream.Git("for-each-ref", "refs/heads", "refs/tags"); got != want {
		n.t.Errorf("the cache has\n%s\nand the upstream\n%s", got, want)
	}
	if got, want := n.git("symbolic-ref", "HEAD"), n.upstream.Git("symbolic-ref", "HEAD"); got != want {
		n.t.Errorf("HEAD is %s, want %s", got, want)
	}
}

func (n *node) refresh() error {
	return n.mount().Ask(n.t.Context(), mount.Request{Verb: mount.Refresh})
}

// listening calls start, and waits for the socket that it adds.
func (n *node) listening(start func()) {
	newest := func() string { return append(n.mount().Sockets(), "")[0] }
	before := newest()
	start()
	testbed.Eventually(n.t, "a keeper listens", func() bool { return newest() > before })
}

func (n *node) keep(repo cache.Repo) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	stop = sync.OnceFunc(func() { cancel(); must(n.t, <-done) })
	n.t.Cleanup(stop)
	n.listening(func() { go func() { done <- n.Keep(ctx, repo) }() })
	return stop
}

func (n *node) spawn(j job) *exec.Cmd {
	j.Dir, j.CAFile, j.URL = n.dir, n.forge.CAFile, n.repo.URL
	text, err := json.Marshal(j)
	must(n.t, err)
	program, err := os.Executable()
	must(n.t, err)
	command := exec.Command(program)
	command.Env, command.Stderr = append(os.Environ(), jobVariable+"="+string(text)), os.Stderr
	must(n.t, command.Start())
	n.t.Cleanup(func() { kill(command) })
	return command
}

func kill(command *exec.Cmd) {
	_ = command.Process.Kill()
	_ = command.Wait()
}

func (n *node) waitUntilHeld(upstream *forgetest.Repo) {
	testbed.Eventually(n.t, "a request is held", func() bool { return upstream.Waiting() > 0 })
}

// lockWaiter is a context that tells when its call has found a lock taken. A wait
// for a file lock polls, and asks the context for its Done channel before each pause.
type lockWaiter struct {
	context.Context
	// function is the one that takes the lock, as a stack trace names it.
	function string
	waits    atomic.Bool
}

func (w *lockWaiter) Done() <-chan struct{} {
	if stack := string(debug.Stack()); strings.Contains(stack, "filelock.Take(") && strings.Contains(stack, w.function) {
		w.waits.Store(true)
	}
	return w.Context.Done()
}

// attachBehindLock starts an attach, and returns once that waits for the function's lock.
func (n *node) attachBehindLock(function string) <-chan error {
	waiter, attached := &lockWaiter{Context: n.t.Context(), function: function}, make(chan error, 1)
	go func() {
		_, err := n.Attach(waiter, n.repo, cache.Use{User: "box"})
		attached <- err
	}()
	testbed.Eventually(n.t, "an attach waits in "+function, func() bool { return waiter.waits.Load() || len(attached) > 0 })
	if !waiter.waits.Load() {
		n.t.Fatalf("an attach did not wait in %s: %v", function, <-attached)
	}
	return attached
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
