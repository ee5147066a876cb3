package e2e

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestOpenFiles_manyProjectsFitALowLimit(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	const projects, commits = 150, 4
	server := testbed.Start(t, testbed.Options{})
	must(0, unix.Prlimit(server.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 256, Max: 256}, nil))(t)
	name := func(i int) string { return fmt.Sprint("acme/app", i) }
	for i := range projects {
		server.Create(name(i), gitshelf.KindShelf)
		for n := range commits {
			file := gitshelf.FileEdit{Path: fmt.Sprintf("index/%d.md", n), Content: []byte(name(i))}
			must(server.API.Commit(t.Context(), name(i), gitshelf.CommitRequest{Message: "Write", Files: []gitshelf.FileEdit{file}}))(t)
		}
	}
	// Each was closed meanwhile. The clones also fill the pack cache.
	for i := range projects {
		equal(t, "the last file", server.Clone(name(i), testbed.AdminToken).Read(fmt.Sprintf("index/%d.md", commits-1)), name(i))
	}
}
