package pgtest

import "syscall"

// endWithParent covers a test that times out, and so runs no cleanup.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGQUIT }

// disguiseRoot runs a program with root's files, under another user's number.
func disguiseRoot(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags = syscall.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: 65534, HostID: 0, Size: 1}}
	attributes.GidMappings = attributes.UidMappings
}
