package pgtest

import "syscall"

// endWithParent covers a test that times out, and so runs no cleanup.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGQUIT }
