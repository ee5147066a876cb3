package slot_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/slot"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// TestMain lets the test binary stand in for the sandbox's helper.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == slot.Verb:
		err = slot.Serve(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	case len(os.Args) > 2 && os.Args[1] == "attach":
		var spec sandbox.Spec
		if err = json.Unmarshal([]byte(os.Args[2]), &spec); err == nil {
			_, err = slot.Attach(context.Background(), spec, os.Stderr)
		}
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// box is a sandbox of one slot, with the cache and the forge behind it.
type box struct {
	t        testing.TB
	forge    *forgetest.Forge
	upstream *forgetest.Repo
	cache    *cache.Cache
	spec     sandbox.Spec
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBox(t testing.TB) *box { return newBoxIn(t, filepath.Join(t.TempDir(), "it's a box")) }

func newBoxIn(t testing.TB, dir string) *box {
	b := &box{t: t, forge: forgetest.Start(t)}
	b.upstream = b.forge.Repo("acme/app")
	helper, err := os.Executable()
	must(t, err)
	b.cache, err = cache.Open(filepath.Join(dir, "cache"), cache.Options{CAFile: b.forge.CAFile})
	must(t, err)
	b.spec = sandbox.Spec{
		Name: "fix-1", Helper: helper, Scratch: filepath.Join(dir, "scratch"), Work: filepath.Join(dir, "work"),
		Person: gitshelf.Person{Name: `Test "Q" Person`, Email: "person@example.com"},
		Branch: "agent/fix", Slots: []sandbox.Slot{{Name: "app", URL: b.upstream.URL}},
	}
	return b
}

func (b *box) repo(url string) cache.Repo {
	return cache.Repo{URL: url, Entry: "*", Credential: func(context.Context) (cache.Credential, error) {
		return cache.Credential{Password: b.forge.ReadToken, Identity: b.forge.ReadKey.Private, KnownHosts: b.forge.KnownHosts}, nil
	}}
}

// fill does the executor's part of an attach.
func (b *box) fill() {
	b.t.Helper()
	for i, s := range b.spec.Slots {
		mount, err := b.cache.Attach(b.t.Context(), b.repo(s.URL), cache.Use{User: b.spec.Name, Ref: s.Ref, Branch: b.spec.Branch, Review: b.spec.ReviewSHA})
		must(b.t, err)
		b.spec.Slots[i].Cache = mount.Dir
	}
}

func (b *box) try() ([]slot.Attached, error) {
	b.t.Helper()
	b.fill()
	return slot.Attach(b.t.Context(), b.spec, nil)
}

func (b *box) attach() []slot.Attached {
	b.t.Helper()
	attached, err := b.try()
	must(b.t, err)
	return attached
}

func (b *box) attachCommand() *exec.Cmd {
	spec, err := json.Marshal(b.spec)
	must(b.t, err)
	return exec.Command(b.spec.Helper, "attach", string(spec))
}

func (b *box) mount() mount.Mount { return mount.Mount(b.spec.Slots[0].Cache) }

// keep runs a keeper until stop, or the test's end.
func (b *box) keep() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- b.cache.Keep(ctx, b.repo(b.spec.Slots[0].URL)) }()
	stop = sync.OnceFunc(func() { cancel(); must(b.t, <-done) })
	b.t.Cleanup(stop)
	testbed.Eventually(b.t, "the keeper listens", func() bool { return len(b.mount().Sockets()) > 0 })
	return stop
}

// checkout is a folder where an agent runs git.
type checkout struct {
	t   testing.TB
	dir string
	env []string
}

func (b *box) at(dir string) checkout {
	return checkout{b.t, dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C"}}
}

func (b *box) branch() checkout { return b.at(b.spec.BranchDir(b.spec.Slots[0])) }
func (b *box) clone() checkout  { return b.at(b.spec.CloneDir(b.spec.Slots[0])) }

func (c checkout) with(env ...string) checkout {
	c.env = slices.Concat(c.env, env)
	return c
}

func (c checkout) try(args ...string) (string, error) {
	command := exec.Command("git", args...)
	command.Dir, command.Env = c.dir, c.env
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (c checkout) git(args ...string) string {
	c.t.Helper()
	output, err := c.try(args...)
	if err != nil {
		c.t.Fatalf("git %q: %v\n%s", args, err, output)
	}
	return output
}

func (c checkout) want(want string, args ...string) {
	c.t.Helper()
	if got := c.git(args...); got != want {
		c.t.Errorf("git %q printed %q, want %q", args, got, want)
	}
}

func (c checkout) write(name, content string) {
	c.t.Helper()
	must(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o644))
}

func (c checkout) wantFile(name, want string) {
	c.t.Helper()
	if got, err := os.ReadFile(filepath.Join(c.dir, name)); string(got) != want {
		c.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (c checkout) commit(name, content string) string {
	c.t.Helper()
	c.write(name, content)
	c.git("add", name)
	c.git("commit", "--quiet", "--message", "Write "+name)
	return c.git("rev-parse", "HEAD")
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}
