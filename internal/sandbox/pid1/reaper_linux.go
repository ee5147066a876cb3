package pid1

import "golang.org/x/sys/unix"

// becomeSubreaper makes orphans this process's children, also when it is not PID 1.
func becomeSubreaper() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // where it is refused, they go to init
}
