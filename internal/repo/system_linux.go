package repo

import (
	"os"

	"golang.org/x/sys/unix"
)

// bootID is empty when the system does not tell, and then no copy is trusted
// after a crash.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

func syncFileSystem(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	return unix.Syncfs(int(folder.Fd()))
}

func exchange(one, other string) error {
	return unix.Renameat2(unix.AT_FDCWD, one, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
}
