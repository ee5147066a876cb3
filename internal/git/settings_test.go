package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFormatEnvironment_outranksTheUsersDefaults(t *testing.T) {
	users := append(ConfigEnvironment([]Setting{
		{"init.defaultObjectFormat", "sha256"},
		{"init.defaultRefFormat", "reftable"},
	}), "GIT_DEFAULT_HASH=sha256", "GIT_DEFAULT_REF_FORMAT=reftable")

	configOfNew := func(env []string) string {
		dir := t.TempDir()
		command := exec.CommandContext(t.Context(), "git", "init", "--bare", dir)
		command.Env = env
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("git init: %v\n%s", err, output)
		}
		config, err := os.ReadFile(filepath.Join(dir, "config"))
		if err != nil {
			t.Fatal(err)
		}
		return string(config)
	}
	if config := configOfNew(users); !strings.Contains(config, "sha256") {
		t.Fatalf("the user's defaults had no effect, so this test proves nothing:\n%s", config)
	}
	config := configOfNew(slices.Concat(users, formatEnvironment))
	if strings.Contains(config, "sha256") || strings.Contains(config, "reftable") {
		t.Errorf("the repository has the user's formats:\n%s", config)
	}
}
