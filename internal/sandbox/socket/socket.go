// Package socket opens stream sockets by system call. Importing package net would
// make the sandbox's helper a dynamic program.
package socket

import (
	"cmp"
	"errors"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/base/socketpath"
)

// open makes a stream socket and sets it up while it still blocks.
func open(family int, setUp func(fd int) error) (*os.File, error) {
	// The lock keeps a child that starts now from inheriting it.
	syscall.ForkLock.RLock()
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	if err := setUp(fd); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return Adopt(fd)
}

// Adopt hands a descriptor to the runtime's poller, so that Close ends a wait on it.
func Adopt(fd int) (*os.File, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	// Only TCP has the option. Without it, git's small exchanges would each be delayed.
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	return os.NewFile(uintptr(fd), "socket"), nil
}

// Control calls use with the descriptor, which stays open meanwhile.
func Control(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return cmp.Or(err, useErr)
}

// Accept waits for a connection, or until the listener is closed.
func Accept(listener *os.File) (*os.File, error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	var conn int
	var acceptErr error
	err = raw.Read(func(fd uintptr) bool {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		if conn, _, acceptErr = unix.Accept(int(fd)); acceptErr == nil {
			unix.CloseOnExec(conn)
		}
		return !errors.Is(acceptErr, unix.EAGAIN)
	})
	if err := cmp.Or(err, acceptErr); err != nil {
		return nil, err
	}
	return Adopt(conn)
}

func connect(fd int, to unix.Sockaddr) error {
	for {
		// A signal interrupts the wait, but the attempt goes on.
		switch err := unix.Connect(fd, to); {
		case errors.Is(err, unix.EISCONN):
			return nil
		case !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EALREADY):
			return err
		}
	}
}

func listen(fd int, at unix.Sockaddr) error {
	if err := unix.Bind(fd, at); err != nil {
		return err
	}
	return unix.Listen(fd, unix.SOMAXCONN)
}

func inet(address netip.AddrPort) (family int, _ unix.Sockaddr) {
	if addr := address.Addr().Unmap(); addr.Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: addr.As4(), Port: int(address.Port())}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

// ListenTCP listens on one address.
func ListenTCP(address netip.AddrPort) (*os.File, error) {
	family, at := inet(address)
	return open(family, func(fd int) error { return listen(fd, at) })
}

// DialTCP connects to one address.
func DialTCP(address netip.AddrPort) (*os.File, error) {
	family, to := inet(address)
	return open(family, func(fd int) error { return connect(fd, to) })
}

// ListenUnix replaces the socket at a path of any length.
func ListenUnix(path string) (*os.File, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return open(unix.AF_UNIX, func(fd int) error {
		if err := socketpath.Shorten(path, func(short string) error { return listen(fd, &unix.SockaddrUnix{Name: short}) }); err != nil {
			return err
		}
		// The sandbox may run as anyone. The folders above keep others out.
		return os.Chmod(path, 0o666)
	})
}

// DialUnix connects to a path of any length.
func DialUnix(path string) (*os.File, error) {
	return open(unix.AF_UNIX, func(fd int) error {
		return socketpath.Shorten(path, func(short string) error { return connect(fd, &unix.SockaddrUnix{Name: short}) })
	})
}
