package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMasterKey_rotates(t *testing.T) {
	s := testbed.Start(t, testbed.Options{})
	s.Create("acme/app", gitshelf.KindShelf)
	sandbox := s.Client(s.Mint("acme/app", gitshelf.TokenRequest{Demand: "a"}).Token)
	keyFile := filepath.Join(s.DataDir, "master.key")
	current := func() string { return string(must(os.ReadFile(keyFile))(t)) }
	open := func(key string) (hostKey string, err error) {
		s.Stop()
		server, err := gitserver.Open(t.Context(), gitserver.Config{DataDir: s.DataDir, MasterKey: key})
		if err != nil {
			return "", err
		}
		defer func() { _ = server.Close() }()
		return server.SSHHostKey(t.Context())
	}
	hostKey := must(open(""))(t)
	rotations := 0
	rotated := func(how, from string, to func() string) {
		t.Helper()
		s.Restart()
		must(sandbox.Project(t.Context(), "acme/app"))(t)
		rotations++
		equal(t, how+": audit events", len(must(s.API.ListAuditEvents(t.Context(), 0))(t)), rotations)
		if _, err := open(from); err == nil {
			t.Errorf("%s: the old key still opens the data", how)
		}
		equal(t, how+": the host key", must(open(to()))(t), hostKey)
		if _, err := os.Stat(keyFile + ".old"); err == nil {
			t.Errorf("%s: the old key is still there", how)
		}
		s.Flags, s.Env = nil, nil
	}

	s.Flags = []string{"--rotate-master-key"}
	rotated("by the flag", current(), current)

	old := current()
	if err := os.Rename(keyFile, keyFile+".old"); err != nil {
		t.Fatal(err)
	}
	rotated("after a crash in mid-rotation", old, current)

	given := seal.NewKeyText()
	s.Env = []string{"GITSHELF_MASTER_KEY=" + given, "GITSHELF_OLD_MASTER_KEY=" + current()}
	rotated("by variables", current(), func() string { return given })

	_, err := gitserver.Open(t.Context(), gitserver.Config{DataDir: s.DataDir, MasterKey: seal.NewKeyText(), OldMasterKey: seal.NewKeyText()})
	if err == nil {
		t.Fatal("two wrong keys opened the data")
	}
	equal(t, "after two wrong keys", must(open(given))(t), hostKey)
}
