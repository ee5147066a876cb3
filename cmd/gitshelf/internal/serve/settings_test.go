package serve

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/gitserver"
)

func parse(args ...string) (*settings, error) {
	s := defaultSettings()
	flags := s.flags()
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return s, s.complete(flags)
}

func TestSettings_limits(t *testing.T) {
	s, err := parse(strings.Fields(`--data /data --max-push-size 1GiB --max-inflated-size 2GB --max-blob-size 1.5MiB --max-commit-body 4096 --max-lfs-size 3GiB
		--max-objects 1 --max-tree-depth 2 --max-tree-entries 3 --max-refs-per-push 4 --token-rate 5 --token-burst 6
		--max-git-processes 7 --git-queue 8 --stall-timeout 9s`)...)
	want := gitserver.Limits{
		PushBytes: 1 << 30, InflatedBytes: 2e9, ShelfBlobBytes: 3 << 19, CommitBodyBytes: 4096, LFSObjectBytes: 3 << 30,
		Objects: 1, TreeDepth: 2, TreeEntries: 3, RefsPerPush: 4, RequestsPerSecond: 5, RequestBurst: 6,
		GitProcesses: 7, GitQueue: 8, Stall: 9 * time.Second,
	}
	if err != nil || s.server.Limits != want {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestSettings_variablesYieldToFlags(t *testing.T) {
	for name, value := range map[string]string{
		"DATA": "/data", "LISTEN": ":1", "PROJECT": "acme/app,acme/web", "BEHIND_PROXY": "true", "MAX_BLOB_SIZE": "7MiB",
		"LOG_LEVEL": "debug", "ADMIN_TOKEN": "token", "MASTER_KEY": "key",
	} {
		t.Setenv("GITSHELF_"+name, value)
	}
	s, err := parse("--listen", ":2")
	if err != nil {
		t.Fatal(err)
	}
	if s.listen != ":2" || s.server.DataDir != "/data" || !slices.Equal(s.projects, []string{"acme/app", "acme/web"}) || !s.behindProxy ||
		s.server.Limits.ShelfBlobBytes != 7<<20 || s.logLevel != slog.LevelDebug || s.server.AdminToken != "token" || s.server.MasterKey != "key" {
		t.Errorf("got %+v", s)
	}

	t.Setenv("GITSHELF_DRAIN_TIMEOUT", "soon")
	if _, err := parse(); err == nil || !strings.Contains(err.Error(), "GITSHELF_DRAIN_TIMEOUT") {
		t.Errorf("got %v", err)
	}
}
