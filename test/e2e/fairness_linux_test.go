package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf"
)

func TestFairness_keptAnswersFollowTheLimitOnOpenFiles(t *testing.T) {
	p := start(t, gitshelf.KindPlain)
	must(0, unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 256, Max: 256}, nil))(t)
	reader, tip := p.behind()
	for n := range 40 {
		_, answer := p.post("git-upload-pack", numberedFetch(tip, n))
		contains(t, answer, "PACK")
	}
	reader.Git("pull")
	kept := 0
	for _, descriptor := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID())))(t) {
		if name, _ := os.Readlink(descriptor); strings.HasPrefix(filepath.Base(name), "answer-") {
			kept++
		}
	}
	if kept == 0 || kept > 16 {
		t.Errorf("%d answers are kept", kept)
	}
}
