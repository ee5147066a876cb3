package publish_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/testkit/exporttest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const branch = exporttest.Branch

var bot = gitshelf.Person{Name: "Test Bot", Email: "bot@example.com"}

func TestMain(m *testing.M) {
	if job := os.Getenv(childVariable); job != "" {
		runChild(job)
	}
	exporttest.Main(m)
}

type mode string

const (
	plain    mode = "plain"
	signed   mode = "signed"
	squashed mode = "squashed"
)

// world is a forge, a slot attached to its repository, and the slot's job.
type world struct {
	*exporttest.Slot
	t       *testing.T
	forge   *forgetest.Forge
	repo    *forgetest.Repo
	job     publish.Job
	signKey forgetest.Key
}

func newWorld(t *testing.T, m mode) *world {
	t.Parallel()
	w := &world{t: t, forge: forgetest.Start(t), signKey: forgetest.NewKey(t)}
	w.job = publish.Job{
		Workspace: "fix", Sandbox: "box", Slot: "app", Branch: branch, Dir: filepath.Join(t.TempDir(), "publisher"),
		Credential: forge.Credential{Password: w.forge.WriteToken}, CAFile: w.forge.CAFile,
		Committer: bot, Squash: m == squashed,
	}
	if m == signed {
		w.job.SSHSigningKey = w.signKey.Private
	}
	w.attach(w.forge.Repo("acme/app"))
	return w
}

func (w *world) attach(repo *forgetest.Repo) {
	w.repo, w.Slot = repo, exporttest.Attach(w.t, repo.Dir)
	w.job.URL, w.job.Cache = repo.URL, w.Cache
}

// inEachMode runs a test in every mode. All but the usual ones count as slow.
func inEachMode(t *testing.T, usual []mode, test func(w *world)) {
	t.Parallel()
	for _, m := range []mode{plain, signed, squashed} {
		t.Run(string(m), func(t *testing.T) {
			if !slices.Contains(usual, m) {
				testbed.Slow(t)
			}
			test(newWorld(t, m))
		})
	}
}

// push publishes, which must succeed and leave upstream at what it reports.
func (w *world) push() publish.Result {
	w.t.Helper()
	old := w.repo.Ref(branch)
	result, err := publish.Publish(w.t.Context(), w.job, w.Slot)
	if err != nil {
		w.t.Fatal(err)
	}
	if now := w.repo.Ref(branch); result.Old != old || result.New != now {
		w.t.Fatalf("upstream went from %q to %q, and the result is %+v", old, now, result)
	}
	return result
}

// advances pushes, which must fast-forward upstream to the sandbox's files.
func (w *world) advances() publish.Result {
	w.t.Helper()
	result := w.push()
	if result.Forced || result.New == result.Old || result.Old != "" && !w.kept(result.Old) {
		w.t.Fatalf("no fast-forward: %+v", result)
	}
	w.sameFiles()
	return result
}

func (w *world) replaces() {
	w.t.Helper()
	if result := w.push(); !result.Forced || w.kept(result.Old) || !strings.Contains(result.String(), "replaces") {
		w.t.Fatalf("nothing was replaced: %+v", result)
	}
	w.sameFiles()
}

func (w *world) nothingNew() publish.Result {
	w.t.Helper()
	result := w.push()
	if result.New != result.Old || result.Commits != 0 || !strings.HasPrefix(result.String(), "nothing new") {
		w.t.Fatalf("something was new: %+v", result)
	}
	return result
}

func (w *world) sameFiles() {
	w.t.Helper()
	if w.repo.Git("rev-parse", branch+"^{tree}") != w.Run(`git rev-parse $BRANCH^{tree}`) {
		w.t.Fatal("upstream's files are not the sandbox's")
	}
}

func (w *world) kept(commit string) bool {
	return w.repo.Git("rev-list", "--count", branch+".."+commit) == "0"
}

// log lists the commits that upstream's branch adds to main, oldest first.
func (w *world) log(format string) string {
	return w.repo.Git("log", "--reverse", "--topo-order", "--format="+format, "main.."+branch)
}

func (w *world) fetch() {
	w.Refresh()
	w.Run(`git fetch -q`)
}

// refused pushes what from sends. That must fail with want, and change no ref upstream.
func (w *world) refused(from publish.Sandbox, code gitshelf.Code, want string) (fix string) {
	w.t.Helper()
	before := w.repo.Git("for-each-ref")
	result, err := publish.Publish(w.t.Context(), w.job, from)
	refusal, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || refusal.Code != code || refusal.Fix == "" || !strings.Contains(refusal.Error(), want) {
		w.t.Fatalf("want %v with %q, got %+v and: %v (%#v)", code, want, result, err, err)
	}
	if secret := w.job.Credential.Password; secret != "" && strings.Contains(err.Error(), secret) {
		w.t.Errorf("the secret is in: %v", err)
	}
	if after := w.repo.Git("for-each-ref"); after != before {
		w.t.Fatalf("refs went from\n%s\nto\n%s", before, after)
	}
	return refusal.Fix
}

// mend runs a fix's commands. The last must be the push, which must fast-forward.
func (w *world) mend(fix string) {
	w.t.Helper()
	commands := strings.Split(fix, "\n  ")[1:]
	w.Refresh()
	for _, command := range commands[:len(commands)-1] {
		w.In(w.Spec.Work, strings.TrimPrefix(command, "gitshelf workspace exec box -- "))
	}
	if last := commands[len(commands)-1]; last != "gitshelf workspace push box --slot app" {
		w.t.Fatalf("the fix ends with %q", last)
	}
	w.advances()
}

func (w *world) expect(what, got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

func (w *world) file(name string, content []byte) string {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), name)
	if err := durable.WriteFile(path, content, 0o700); err != nil {
		w.t.Fatal(err)
	}
	return path
}
