// Package socketpath gets round the limit of about 100 bytes on a Unix socket's path.
package socketpath

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// longest is that of macOS. Linux allows 107.
const longest = 103

// Shorten calls use with a path to the socket that fits in its address, and that
// is good only until use returns.
func Shorten(socket string, use func(short string) error) error {
	switch {
	case len(socket) <= longest:
		return use(socket)
	case runtime.GOOS == "linux":
		return byDescriptor(socket, use)
	}
	return byLink(socket, use)
}

// byDescriptor writes nothing, so it works in a read-only container.
func byDescriptor(socket string, use func(string) error) error {
	folder, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(socket)))
}

func byLink(socket string, use func(string) error) error {
	dir, err := os.MkdirTemp("/tmp", "gitshelf") // TMPDIR itself is long on macOS
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	link := filepath.Join(dir, "d")
	if err := os.Symlink(filepath.Dir(socket), link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(socket)))
}
