package sandboxtest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func TestDelete_byForceOnAFullDisk(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "mount")
	disk := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk).CombinedOutput(); err != nil {
		testbed.Skip(t, "a small disk cannot be mounted: "+string(output))
	}
	t.Cleanup(func() { _ = exec.Command("umount", "--lazy", disk).Run() })
	w := newWorld(t, local, startServer(t))
	w.reconfigure(func() { w.options.StateDir = disk })
	force := workspace.StopOptions{Force: true}

	// The agent filled it, so there is room to park its notes once its slot has gone.
	w.create("fix", "greedy")
	token := w.token("greedy")
	w.sh("greedy", inApp+commit("a.txt")+inShelf+"echo note >memory/a.md")
	w.try("greedy", `cat /dev/zero >"$HOME/all"`)
	left := w.ok(w.Delete(t.Context(), "greedy", force))
	w.contains(left.Parked, "refs/parked/greedy/")
	w.contains(strings.Join(left.Warnings, "\n"), "dropped by force", "1 unpublished commit")
	equal(w, "its token works", w.accepts(token), false)

	// Something else filled it, and the sandbox has stopped with no room to record that.
	w.create("shelf", "bystander")
	w.sh("bystander", inShelf+"echo note >memory/b.md")
	if err := os.WriteFile(filepath.Join(disk, "all"), make([]byte, 96<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	w.Vanish(t, w.options, "bystander")
	left = w.ok(w.Delete(t.Context(), "bystander", force))
	w.contains(strings.Join(left.Warnings, "\n"), "dropped by force")
	w.refused(second(w.Get(t.Context(), "bystander")), gitshelf.ErrNotFound)
	equal(w, "live tokens", len(w.liveTokens()), 0)
}
