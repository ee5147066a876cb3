package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// yamlFiles are contents by path.
type yamlFiles map[string]string

func (files yamlFiles) write(t testing.TB, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func (files yamlFiles) load(t testing.TB) (Config, error) {
	t.Helper()
	dir := t.TempDir()
	files.write(t, dir)
	return Load(filepath.Join(dir, "gitshelf.yaml"))
}

func (files yamlFiles) mustLoad(t testing.TB) Config {
	t.Helper()
	config, err := files.load(t)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func configOf(t testing.TB, text string) Config {
	t.Helper()
	return yamlFiles{"gitshelf.yaml": text}.mustLoad(t)
}

func everyVariableSet(string) string { return "set" }

func noSecrets(t testing.TB) plan.Secrets {
	return plan.Secrets{Dir: t.TempDir(), Getenv: everyVariableSet}
}

func mustResolve(t testing.TB, config Config, request Request) plan.Plan {
	t.Helper()
	run, err := config.resolve(request, everyVariableSet)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// wantRefusal checks that err has a fix, and says each of the fragments.
func wantRefusal(t testing.TB, err error, fragments ...string) {
	t.Helper()
	if refused, ok := errors.AsType[*gitshelf.Error](err); !ok || refused.Fix == "" {
		t.Fatalf("got %v, want a refusal that says %q", err, fragments)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			t.Errorf("the refusal lacks %q:\n%v", fragment, err)
		}
	}
}

// lineToPaste returns the last line of a refusal's fix.
func lineToPaste(err error) string {
	return strings.TrimSpace(err.Error()[strings.LastIndex(err.Error(), "\n"):])
}
