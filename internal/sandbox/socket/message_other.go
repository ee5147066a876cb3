//go:build !linux

package socket

// Only Linux has the flag, and only there does a sandbox receive files.
const receiveCloseOnExec = 0
