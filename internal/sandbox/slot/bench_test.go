package slot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/forgetest"
)

// BenchmarkWarmAttach times all of an attach, its fetch over HTTPS included,
// against the two git commands at its heart.
func BenchmarkWarmAttach(b *testing.B) {
	box := newBox(b)
	for folder := range 40 {
		files := forgetest.Files{}
		for file := range 500 {
			files[fmt.Sprintf("pkg%d/file%d.go", folder, file)] = strings.Repeat(fmt.Sprintf("line of %d/%d\n", folder, file), 40)
		}
		box.upstream.Commit("main", files)
	}
	box.fill()
	timed := func(work func()) time.Duration {
		start := time.Now()
		work()
		took := time.Since(start)
		must(b, os.RemoveAll(box.spec.Work))
		return took
	}
	var ours, bare time.Duration
	outside := box.at(b.TempDir())
	for b.Loop() {
		ours += timed(func() { box.attach() })
		bare += timed(func() {
			clone := filepath.Join(box.spec.Work, "default")
			outside.git("clone", "--quiet", "--shared", box.mount().Path(), clone)
			outside.git("-C", clone, "worktree", "add", "--quiet", "-b", "fix", "../fix")
		})
	}
	b.ReportMetric(float64(ours)/float64(bare), "attach/git")
	b.ReportMetric(bare.Seconds()/float64(b.N), "git-s/op")
	b.ReportMetric(0, "ns/op")
}
