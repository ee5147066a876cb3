package repo

import (
	"os"

	"golang.org/x/sys/unix"
)

// bootID is empty when the system does not tell, and then no copy is trusted
// after a crash.
func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func syncFileSystem(dir string) error {
	if _, err := os.Stat(dir); err != nil {
		return err
	}
	return unix.Sync()
}

func exchange(one, other string) error { return unix.RenamexNp(one, other, unix.RENAME_SWAP) }
