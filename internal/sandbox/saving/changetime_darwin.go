package saving

import (
	"io/fs"
	"syscall"
)

// changeTime moves also when a program puts a file's other times back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
