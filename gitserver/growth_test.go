package gitserver_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
)

// BenchmarkGrowth reports what one small write costs on a shelf with ten times
// the documents, and on one with a long history, as ratios to a young shelf.
// The three take turns, so that they meet the same noise.
func BenchmarkGrowth(b *testing.B) {
	const perFolder, landings = 100, 2000
	server, err := gitserver.Open(b.Context(), gitserver.Config{DataDir: b.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	check(err)
	defer func() { check(server.Close()) }()
	var version int
	write := func(project string, folder, count int) {
		request := gitshelf.CommitRequest{Message: "Write"}
		for n := range count {
			version++
			request.Files = append(request.Files, gitshelf.FileEdit{
				Path:    fmt.Sprintf("memory/%d/%d.md", folder, n),
				Content: fmt.Appendf(nil, "# Version %d\n\nA lesson of about the usual length, in one line.\n", version),
			})
		}
		_, err := server.Commit(b.Context(), project, request)
		check(err)
	}
	shelves := []string{"shelf/young", "shelf/large", "shelf/old"}
	for i, folders := range []int{20, 200, 20} {
		_, err := server.CreateProject(b.Context(), gitshelf.ProjectRequest{Name: shelves[i]})
		check(err)
		for folder := range folders {
			write(shelves[i], folder, perFolder)
		}
	}
	for range landings {
		write("shelf/old", 0, 1)
	}

	var spent [3]time.Duration
	for b.Loop() {
		for i, shelf := range shelves {
			start := time.Now()
			write(shelf, 0, 1)
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "large/young")
	b.ReportMetric(float64(spent[2])/float64(spent[0]), "old/young")
}
