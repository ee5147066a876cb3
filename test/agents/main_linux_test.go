// Package agents checks what coding agents get from a shelf: the helper's commands, and
// the real agents from npm against a stand-in for the model. An agent is started only
// in a network namespace that has just loopback, so it can reach nothing else.
package agents

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

const insideVariable = "GITSHELF_TEST_IN_NAMESPACE"

// modules is where test/install puts the npm packages.
var modules = expect.Must(filepath.Abs("../../.tools/agents/node_modules"))

func installed() bool {
	_, err := os.Stat(filepath.Join(modules, ".bin", "claude"))
	return err == nil
}

// TestMain runs the tests again in a new namespace, if it may make one.
func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) != "" {
		if err := raiseLoopback(); err != nil {
			fmt.Fprintln(os.Stderr, "bring up loopback:", err)
			os.Exit(1)
		}
	} else if installed() {
		// The programs are built inside, where no module can be downloaded. A failure shows there.
		_ = exec.Command("go", "list", "-deps", "../../cmd/gitshelf", "../../cmd/gitshelf-sandbox").Run()
		inner := exec.Command(expect.Must(os.Executable()), os.Args[1:]...)
		inner.Env, inner.Stdout, inner.Stderr = append(os.Environ(), insideVariable+"=1"), os.Stdout, os.Stderr
		inner.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		if inner.Start() == nil {
			_ = inner.Wait() // its status is passed on
			os.Exit(inner.ProcessState.ExitCode())
		}
	}
	testbed.Main(m)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request := expect.Must(unix.NewIfreq("lo"))
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}

// needPackages skips a test that runs code from npm, unless that is installed and has no way out.
func needPackages(t *testing.T) {
	t.Helper()
	testbed.Need(t, "node")
	testrun.Need(t, "the npm package of each agent", installed())
	if os.Getenv(insideVariable) == "" {
		testrun.Skip(t, "it needs root, for a network namespace")
	}
	for _, device := range expect.Value(net.Interfaces())(t) {
		if device.Flags&net.FlagUp != 0 && device.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the namespace has the device %s", device.Name)
		}
	}
}
