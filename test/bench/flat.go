package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func measureFlat(t testing.TB, s scale) (tables []table) {
	for _, size := range s.flat {
		tables = append(tables, compareFlat(t, s, flat(size)))
	}
	return tables
}

func compareFlat(t testing.TB, s scale, shelf flat) table {
	server := testbed.Start(t, unhurried)
	heading := []string{shelf.String()}
	var pushes, pulls, clones []contender
	var reader *testbed.Repo
	for _, p := range []peer{backendPeer(t), gitshelfPeer(server)} {
		writer, written := shelf.fill(p.clone(t, "writer")), 0
		commit := func(int) {
			for path, content := range shelf.change(0, written) {
				writer.Write(path, content)
				writer.Git("update-index", "--add", path)
			}
			written++
			writer.Git("update-ref", "HEAD", writer.Git("commit-tree", "-p", "HEAD", "-m", "Leave a lesson", writer.Git("write-tree")))
		}
		push := func(int) { writer.Git("push", "--quiet", "origin", "HEAD:main") }
		land := func(round int) { commit(round); push(round) }
		// The first repack takes in the whole seed, which is no push's cost.
		for round := range s.rounds * 3 / 10 {
			land(round)
		}
		puller := p.home(t, "reader")
		puller.Git("clone", "--quiet", "--no-checkout", "--config", "gc.auto=0", p.url, ".")
		awaitIdle(t, p.pid)
		heading, reader = append(heading, p.name), puller
		pushes = append(pushes, contender{pid: p.pid, prepare: commit, do: push})
		pulls = append(pulls, contender{pid: p.pid, prepare: land, do: func(int) { puller.Git("fetch", "--quiet") }})
		cloner := cloning(t, p)
		clones = append(clones, contender{pid: p.pid, prepare: func(round int) { cloner.prepare(round); land(round) }, do: cloner.do})
	}
	before := storedBytes(t, server)
	pushed := race(t, s.rounds/2, pushes)
	stored := float64(storedBytes(t, server)-before) / float64(s.rounds/2+1)
	pulled, cloned := race(t, s.rounds/2, pulls), race(t, max(s.rounds/10, 1), clones)
	meanwhile := func(c cost) time.Duration { return c.cpuMeanwhile }
	return table{
		heading,
		row("Push, wall", pushed, wallOf), row("… server CPU", pushed, cpuIn),
		row("Fetch after each, wall", pulled, wallOf), row("… server CPU", pulled, meanwhile),
		row("Clone after each, wall", cloned, wallOf), row("… server CPU", cloned, meanwhile),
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
