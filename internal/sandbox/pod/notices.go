package pod

import (
	"regexp"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf/internal/base/clip"
)

const maxNoticeBytes = 8 << 10

// routine matches git's progress, and ours.
var routine = regexp.MustCompile(`^(remote: |Receiving objects|Resolving deltas|Unpacking objects|From |Attaching |Checking out the submodule| \* \[new |\s*$)`)

// notices keeps what an attach says that is still worth reading afterwards.
type notices struct {
	mu   sync.Mutex
	said strings.Builder
}

func (n *notices) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.said.Write(p)
}

func (n *notices) String() string {
	var kept strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(n.said.String(), "\r", "\n")) {
		if !routine.MatchString(line) {
			kept.WriteString(line)
		}
	}
	return clip.Bytes(kept.String(), maxNoticeBytes)
}
