package serve

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func init() {
	// A subreaper inherits orphans as PID 1 does, and needs no privilege.
	roles["reaper"] = func() int {
		if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
			return 100
		}
		code, err := reap("/bin/sh", []string{"sh", "-c", os.Args[1]})
		if err != nil {
			return 101
		}
		return code
	}
}

func TestReap_waitsForOrphansAndPassesSignalsOn(t *testing.T) {
	cmd := command(t, os.Args[0], `trap 'exit 7' TERM; (sleep 0.2 & echo $!); for i in $(seq 600); do sleep 0.1; done`)
	cmd.Env = append(cmd.Env, roleVariable+"=reaper")
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var orphan int
	if _, err := fmt.Fscanln(bufio.NewReader(stdout), &orphan); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the orphan is neither running nor a zombie", func() bool {
		_, err := os.Stat(fmt.Sprintf("/proc/%d", orphan))
		return err != nil
	})
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("ended with %v, want the child's code 7", err)
	}
}
