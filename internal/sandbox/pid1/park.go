package pid1

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// endOthers ends every other process of the container. Only its PID 1 may, as
// anywhere else that would be all of the user's processes.
func endOthers() {
	if os.Getpid() != 1 {
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		// The call fails once no process is left.
		err := syscall.Kill(-1, signal)
		for began := time.Now(); err == nil && time.Since(began) < grace; err = syscall.Kill(-1, 0) {
			time.Sleep(pollInterval)
		}
	}
}

// parkPatience fits into what a pod's grace leaves.
const parkPatience = 40 * time.Second

// serverAway matches what git says when it cannot reach a server, or a proxy cannot.
var serverAway = regexp.MustCompile(`(?i)(failed to|couldn't|could not) (connect|resolve)|connection (refused|reset|timed out)|empty reply|too slow|hung up|error: 50[234]`)

// parkPatiently sits out a restart of the server, which a drain may evict too.
func parkPatiently(spec sandbox.Spec, children *reaper) error {
	for began := time.Now(); ; time.Sleep(time.Second) {
		if err := park(spec, children); err == nil || !serverAway.MatchString(err.Error()) || time.Since(began) > parkPatience {
			return err
		}
	}
}

// park runs the helper again, since this process takes every child's status from os/exec.
func park(spec sandbox.Spec, children *reaper) error {
	answer, answering, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = answer.Close() }()
	_, _, err = children.start([]string{spec.Helper, sandbox.ParkHastilyCommand}, &os.ProcAttr{Files: []*os.File{os.Stdin, answering, os.Stderr}})
	if err := errors.Join(err, answering.Close()); err != nil {
		return err
	}
	var reply sandbox.Reply[string]
	if err := json.NewDecoder(answer).Decode(&reply); err != nil {
		return fmt.Errorf("park the shelf's work: %w", err)
	}
	return reply.Err()
}
