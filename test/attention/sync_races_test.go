package attention

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestSync_threadsTakeTurns(t *testing.T) {
	s := start(t)
	a, want := s.agent("a"), files{}
	var threads sync.WaitGroup
	for n := range 6 {
		path := fmt.Sprint("memory/thread-", n, ".md")
		want[path] = path
		a.Write(path, path)
		threads.Go(func() {
			if output, err := a.try(helper, "sync", "-m", "Mine", path); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	threads.Wait()
	a.inSync()
	s.mainHas(want)
	expect.Equal(t, "the number of pushes", len(s.pushes()), len(want))
}

// script writes a program into .git, and returns its path.
func (u terminal) script(name, body string) string {
	path := filepath.Join(u.Dir, ".git", name)
	if err := durable.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		u.t.Fatal(err)
	}
	return path
}

func TestSync_takesInACommitThatIsMadeMeanwhile(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	a.script("hooks/pre-push", `rm "$0"; echo late >`+y+`; git add `+y+`; git commit -qm Late`)
	a.Save(x, "x\n")
	a.sync()
	a.inSync()
	s.mainHas(files{x: "x\n", y: "late\n"})
}

func TestSync_killedHalfwayThroughTheFilesBlocksNothing(t *testing.T) {
	s := start(t)
	s.land(files{z: "old\n"})
	a := s.agent("a")
	s.land(files{x: "1\n", z: "z\n"})
	a.Save(x, "2\n")
	// git writes x, removes z, and then stops with the index locked.
	a.Write(".git/info/attributes", z+" filter=stall\n")
	a.Git("config", "filter.stall.smudge", a.script("stall", "touch .git/stalled; exec sleep 600"))
	doomed := a.Command(helper, "sync")
	doomed.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := doomed.Start(); err != nil {
		t.Fatal(err)
	}
	kill := sync.OnceFunc(func() { _, _ = syscall.Kill(-doomed.Process.Pid, syscall.SIGKILL), doomed.Wait() })
	defer kill()
	testbed.Eventually(t, "the sync stalls", func() bool { _, err := os.Stat(filepath.Join(a.Dir, ".git/stalled")); return err == nil })
	kill()
	a.Git("config", "--unset", "filter.stall.smudge")
	a.Refused("index.lock", "add", "--all")

	a.Write(other, "other\n")
	if output := a.sync("-m", "Carry on"); strings.Contains(output, "attention item") {
		t.Errorf("the conflict was set aside again:\n%s", output)
	}
	a.inSync()
	expect.Equal(t, "the kept side", *s.show(s.onlyItem().ID).Conflicts[0].Kept.Text, "2\n")
	s.mainHas(files{x: "1\n", z: "z\n", other: "other\n"})
}

func TestSync_aPullThatFailsHalfwayLeavesNothingToCommit(t *testing.T) {
	s := start(t)
	s.land(files{"memory/a": "a file\n", z: "old\n"})
	a := s.agent("a")
	s.land(files{"memory/a": absent, "memory/a/in.md": "in\n", x: "1\n", y: "y\n", z: "unavailable\n"})
	a.Save(x, "2\n")
	a.Write(other, "other\n")
	a.Write(".git/info/attributes", z+" filter=remote\n")
	a.Shell("git config filter.remote.smudge 'grep -v unavailable'", "git config filter.remote.clean cat", "git config filter.remote.required true")
	a.fails("could not be updated", helper, "sync")
	expect.Equal(t, "the checkout's changes", a.status(), "?? "+other)

	a.Git("config", "filter.remote.smudge", "cat")
	a.sync("-m", "Carry on")
	a.inSync()
	expect.Equal(t, "the kept side", *s.show(s.onlyItem().ID).Conflicts[0].Kept.Text, "2\n")
}

func TestSync_leavesABranchThatAThreadStartsMeanwhile(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	s.land(files{y: "y\n"})
	a.script("hooks/pre-push", "git switch -qc topic")
	a.Save(x, "x\n")
	a.fails("sync again", helper, "sync")
	expect.Equal(t, "the branch's changes", a.status(), "")
}
