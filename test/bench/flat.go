package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// measureFlat has the shape of a shelf in use: one folder of lessons, and a folder for each demand.
func measureFlat(t testing.TB, s scale) (tables []table) {
	for _, size := range s.flat {
		tables = append(tables, compareFlat(t, s, size))
	}
	return tables
}

func compareFlat(t testing.TB, s scale, size int) table {
	server := testbed.Start(t, unhurried)
	own := gitshelfPeer(server)
	own.authorization = func(client string) string {
		request := gitshelf.TokenRequest{Demand: client, Person: testbed.Person, Paths: []string{"memory/", "demand/"}}
		return "Bearer " + server.Mint(project, request).Token
	}
	heading := []string{fmt.Sprint(size, " lessons and demands")}
	var pushes, pulls []contender
	var reader *testbed.Repo
	for _, p := range []peer{backendPeer(t), own} {
		writer, written := p.clone(t, "writer"), 0
		write := func() []string {
			written++
			paths := []string{fmt.Sprintf("memory/lesson-%x.md", uint32(written)*2654435761), fmt.Sprintf("demand/ticket-%d/plan.md", written)}
			for i, path := range paths {
				writer.Write(path, document(2*written + i)[:1000])
			}
			return paths
		}
		for range size {
			write()
		}
		writer.Commit("Write the documents")
		writer.Git("push", "--quiet", "origin", "HEAD:main")
		writer.Git("pull", "--quiet", "origin", "main")
		writer.Git("config", "gc.auto", "0")
		commit := func(int) {
			writer.Git(append([]string{"update-index", "--add"}, write()...)...)
			writer.Git("update-ref", "HEAD", writer.Git("commit-tree", "-p", "HEAD", "-m", "Leave a lesson", writer.Git("write-tree")))
		}
		push := func(int) { writer.Git("push", "--quiet", "origin", "HEAD:main") }
		puller := p.home(t, "reader")
		puller.Git("clone", "--quiet", "--no-checkout", "--config", "gc.auto=0", p.url, ".")
		heading, reader = append(heading, p.name), puller
		pushes = append(pushes, contender{pid: p.pid, prepare: commit, do: push})
		pulls = append(pulls, contender{pid: p.pid, prepare: func(round int) { commit(round); push(round) }, do: func(int) { puller.Git("fetch", "--quiet") }})
	}
	used := func() int64 {
		usage, err := server.API.Usage(t.Context(), project)
		check(t, err)
		return usage.Repository
	}
	before := used()
	pushed := race(t, s.rounds/2, pushes)
	stored := float64(used()-before) / float64(s.rounds/2+1)
	pulled := race(t, s.rounds/2, pulls)
	return table{
		heading,
		row("Push, wall", pushed, wallOf), row("… server CPU", pushed, cpuIn),
		row("Fetch after each, wall", pulled, wallOf), row("… server CPU", pulled, func(c cost) time.Duration { return c.cpuMeanwhile }),
		{"Stored for a push", "", fmt.Sprintf("%.1f KB", stored/1000)},
		{"Largest manifest", "", fmt.Sprintf("%.1f KB", float64(largestManifest(t, reader))/1000)},
	}
}

func largestManifest(t testing.TB, r *testbed.Repo) (largest int) {
	for line := range strings.Lines(r.Git("ls-tree", "-r", "--format=%(objectsize) %(path)", "origin/main")) {
		var size int
		var path string
		_, err := fmt.Sscan(line, &size, &path)
		if check(t, err); strings.HasSuffix(path, "MANIFEST.md") {
			largest = max(largest, size)
		}
	}
	return largest
}
