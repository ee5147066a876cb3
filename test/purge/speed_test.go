package purge

import (
	"flag"
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var landings = flag.Int("landings", 2000, "the length of BenchmarkPurge's shelf")

// BenchmarkPurge purges a file from the first landing, so that all are rewritten.
func BenchmarkPurge(b *testing.B) {
	server := testbed.Start(b, testbed.Options{Measured: true})
	server.Create(app, gitshelf.KindShelf)
	write := func(path string) {
		expect.Must(server.API.Commit(b.Context(), app, gitshelf.CommitRequest{Message: "Write", Files: []gitshelf.FileEdit{{Path: path, Content: []byte("# " + path)}}}))
	}
	for i := range b.N {
		write(fmt.Sprintf("memory/leak-%d.md", i))
	}
	for i := range *landings {
		write(fmt.Sprintf("memory/%d/%d.md", i/100, i))
	}
	b.ResetTimer()
	for i := range b.N {
		expect.Must(server.API.Purge(b.Context(), app, gitshelf.PurgeRequest{Paths: []string{fmt.Sprintf("memory/leak-%d.md", i)}, Confirm: app}))
	}
	b.ReportMetric(float64(server.PeakMemory()>>20), "peak-MiB")
}
