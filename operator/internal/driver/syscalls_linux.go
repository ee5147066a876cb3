package driver

import "golang.org/x/sys/unix"

func bind(from, to string) error { return unix.Mount(from, to, "", unix.MS_BIND, "") }

func mountMemory(target, options string) error {
	return unix.Mount("tmpfs", target, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, options)
}

// detach does not wait for open files, such as a keeper's socket.
func detach(target string) error { return unix.Unmount(target, unix.MNT_DETACH) }
