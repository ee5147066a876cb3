package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// pulled is the number of pushes that a pull brings.
const pulled = 10

func measureGrowth(t testing.TB, s scale) []table {
	wide := s.documents * 5 / 2
	heading := []string{"Growth"}
	var pushes, pulls []contender
	var stored table
	for _, variant := range []struct {
		name string
		layout
		history int
	}{
		{fmt.Sprint(s.documents, " documents"), layout{s.documents, perFolder}, 0},
		{"Ten times as many", layout{10 * s.documents, perFolder}, 0},
		{fmt.Sprintf("After %d pushes", s.history), layout{s.documents, perFolder}, s.history},
		{fmt.Sprint("One folder of ", wide), layout{wide, wide}, 0},
	} {
		server := testbed.Start(t, unhurried)
		p := gitshelfPeer(server)
		first := variant.fill(p.clone(t, "first"))
		if variant.history > 0 {
			stored = storedByFlood(t, server, variant.layout, first, s)
			p.pid = server.PID()
		}
		writer, reader := p.clone(t, "pusher"), p.clone(t, "puller")
		heading, pushes, pulls = append(heading, variant.name), append(pushes, pushing(p, writer, variant.layout)), append(pulls, pulling(t, p, reader))
	}
	pushed := race(t, max(s.rounds, pulled), pushes)
	fetched := race(t, s.rounds/2, pulls)
	return []table{{
		heading,
		row("One small push, wall", pushed, wallOf), row("… server CPU", pushed, cpuIn),
		row("Fetch of the last ten pushes, wall", fetched, wallOf), row("… server CPU", fetched, cpuIn),
	}, stored}
}

// pulling fetches, each time anew, what a clone ten pushes behind would.
func pulling(t testing.TB, p peer, r *testbed.Repo) contender {
	objects := filepath.Join(r.Dir, ".git", "objects")
	kept := objects + "-kept"
	return contender{
		pid: p.pid,
		prepare: func(round int) {
			if round == 0 {
				r.Git("fetch", "--quiet")
				r.Git("reset", "--quiet", "--hard", fmt.Sprint("origin/main~", pulled))
				r.Git("update-ref", "refs/remotes/origin/main", "HEAD")
				r.Git("reflog", "expire", "--expire=all", "--all")
				r.Git("gc", "--quiet", "--prune=now")
				check(t, os.Rename(objects, kept))
			}
			check(t, os.RemoveAll(objects))
			r.Write(".git/objects/info/alternates", kept+"\n")
			r.Write(".git/refs/heads/own", r.Git("rev-parse", "HEAD")+"\n")
			r.Write(".git/refs/remotes/origin/main", r.Read(".git/refs/heads/own"))
			// One more commit to offer makes the request new to the server's cache.
			r.Git("update-ref", "refs/heads/own", r.Git("commit-tree", "-p", "HEAD", "-m", fmt.Sprint("Round ", round), "HEAD^{tree}"))
		},
		do: func(int) { r.Git("fetch", "--quiet") },
	}
}

func storedByFlood(t testing.TB, server *testbed.Server, shelf layout, clone *testbed.Repo, s scale) table {
	sizes := func() []int64 {
		inUse := storedBytes(t, server)
		server.Stop() // which folds the database's log in
		defer server.Restart()
		of := func(name string) int64 { return sizeOf(t, filepath.Join(server.DataDir, name)) }
		return []int64{of("journal.db"), inUse, of("blobs"), of("repos")}
	}
	before := sizes()
	flood(t, shelf, clone, s.writers, s.history, server)
	cells := []string{"For each push"}
	for i, after := range sizes() {
		cells = append(cells, fmt.Sprintf("%.1f KB", float64(after-before[i])/1000/float64(s.history)))
	}
	return table{{"Stored", "Database", "Packs in use", "Blob store before a sweep", "Bare copy"}, cells}
}

func sizeOf(t testing.TB, dir string) (size int64) {
	check(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}
