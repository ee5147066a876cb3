package socket

import "golang.org/x/sys/unix"

const receiveCloseOnExec = unix.MSG_CMSG_CLOEXEC
