package pid1

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
)

// A confined local sandbox has no engine to start processes in it. So its first
// process inherits a listening socket, whose path only the host can reach, and
// starts them itself. The agent can tamper with that process, so the host takes
// nothing from it that the agent could not have given.

// ConfinedCommand is the helper's command that runs [RunConfined].
const ConfinedCommand = "run-confined"

// entryDescriptor is the socket that RunConfined inherits.
const entryDescriptor = 3

// Entry is the path of that socket, on the host.
type Entry string

type verb string

const (
	ping         verb = "ping"
	openTerminal verb = "terminal"
	startProcess verb = "start"
)

// entryRequest holds bytes, since JSON would alter a string that is not UTF-8.
type entryRequest struct {
	Verb verb
	Args [][]byte
	Env  [][]byte
}

type entryReply struct{ Failure string }

// RunConfined is [Run] for the first process under bubblewrap.
func RunConfined(ctx context.Context, spec sandbox.Spec) error {
	syscall.CloseOnExec(entryDescriptor)
	if err := closeInherited(); err != nil {
		return err
	}
	listener, err := socket.Adopt(entryDescriptor)
	if err != nil {
		return fmt.Errorf("take the sandbox's entry: %w", err)
	}
	children := adoptOrphans()
	go func() {
		for {
			if conn, err := socket.Accept(listener); err == nil {
				go answer(conn, spec, children)
			} else {
				time.Sleep(pollInterval) // out of descriptors
			}
		}
	}()
	// When this process ends, the kernel kills the others with no time to clean up.
	defer endOthers()
	return run(ctx, spec, children)
}

// closeInherited closes what the program that made the sandbox had itself been given.
// An open folder of the host would lead out of the sandbox.
func closeInherited() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		// This process opens all of its own with the flag.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > entryDescriptor && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
	return err
}

func answer(conn *os.File, spec sandbox.Spec, children *reaper) {
	defer func() { _ = conn.Close() }()
	request, given, err := socket.Receive[entryRequest](conn)
	var returned []*os.File
	switch {
	case err != nil:
	case request.Verb == openTerminal:
		var master, slave *os.File
		if master, slave, err = pty.Open(); err == nil {
			returned = []*os.File{master, slave}
		}
	case request.Verb == startProcess:
		err = startFor(request, given, spec, children)
	}
	closeAll(given)
	defer closeAll(returned)
	var reply entryReply
	if err != nil {
		reply.Failure = err.Error()
	}
	_ = socket.Send(conn, reply, returned...) // The host may have given up.
}

// startFor returns once the host can read the process's variables, by which it finds it.
func startFor(request entryRequest, files []*os.File, spec sandbox.Spec, children *reaper) error {
	pid, ended, err := children.start(convert[string](request.Args), &os.ProcAttr{
		Dir: spec.Work, Env: convert[string](request.Env), Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	for err == nil && len(ended) == 0 {
		if variables, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); len(variables) > 0 {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return err
}

// Ping returns once the first process runs.
func (e Entry) Ping(ctx context.Context) error {
	_, err := e.ask(ctx, entryRequest{Verb: ping}, 0)
	return err
}

// OpenTerminal makes one in the sandbox's own /dev, where its programs can find it by name.
func (e Entry) OpenTerminal(ctx context.Context) (master, slave *os.File, err error) {
	files, err := e.ask(ctx, entryRequest{Verb: openTerminal}, 2)
	if err != nil {
		return nil, nil, err
	}
	return files[0], files[1], nil
}

// Start runs a program in the work folder, with just these variables. The files
// become its descriptors, from 0.
func (e Entry) Start(ctx context.Context, args, env []string, files ...*os.File) error {
	_, err := e.ask(ctx, entryRequest{Verb: startProcess, Args: convert[[]byte](args), Env: convert[[]byte](env)}, 0, files...)
	return err
}

func (e Entry) ask(ctx context.Context, request entryRequest, wantFiles int, given ...*os.File) ([]*os.File, error) {
	conn, err := socket.DialUnix(string(e))
	if err != nil {
		return nil, fmt.Errorf("reach the sandbox's first process: %w", err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var reply entryReply
	var files []*os.File
	if err = socket.Send(conn, request, given...); err == nil {
		reply, files, err = socket.Receive[entryReply](conn)
	}
	switch {
	case err != nil:
	case reply.Failure != "":
		err = fmt.Errorf("it answered %.200q", reply.Failure)
	case len(files) != wantFiles:
		err = errors.New("it answered with the wrong number of files")
	default:
		return files, nil
	}
	closeAll(files)
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("ask the sandbox's first process: %w", err))
}

func convert[To, From string | []byte](all []From) []To {
	converted := make([]To, len(all))
	for i, text := range all {
		converted[i] = To(text)
	}
	return converted
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
