package reserve

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// allocate takes room without writing to the disk, where the file system can.
func allocate(file *os.File, offset, length int64) error {
	err := unix.Fallocate(int(file.Fd()), 0, offset, length)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINTR) {
		return writeNoise(file, offset, length)
	}
	return err
}
