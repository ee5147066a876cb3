package git

import (
	"strings"
	"syscall"
)

// Is finds a full disk in git's words, as its exit status does not tell.
func (e *ExitError) Is(target error) bool {
	if target != syscall.ENOSPC {
		return false
	}
	for line := range strings.Lines(e.Stderr) {
		for _, phrase := range []string{"No space left on device", "quota exceeded", "Out of diskspace"} {
			if strings.HasSuffix(strings.TrimSpace(line), phrase) && !strings.HasPrefix(line, "remote:") {
				return true
			}
		}
	}
	return false
}
