package dockertest

import (
	"strings"
	"testing"
)

func TestImage_runsGitAndLFS(t *testing.T) {
	said := Start(t).Docker(t, "run", "--rm", "--user", "dev", Image, "sh", "-c", "git init -q -b main /tmp/a && git lfs version")
	if !strings.HasPrefix(said, "git-lfs/") {
		t.Errorf("got %q", said)
	}
}
