package forgetest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// The size of LargeRepo, which is about that of git's own repository.
const (
	largeFolders, filesPerFolder = 90, 50
	largeFiles                   = largeFolders * filesPerFolder
	linesPerFile                 = 250
	editsPerFile                 = 9
	commitsPerTag                = 40
)

// LargeRepo makes one for benchmarks: 4,500 files of 10 KB, 40,000 commits and 1,000 tags.
func (f *Forge) LargeRepo(path string) *Repo {
	f.t.Helper()
	var script strings.Builder
	writeVersions(&script)
	writeHistory(&script)
	r := f.EmptyRepo(path)
	r.git(script.String(), "fast-import", "--quiet")
	r.Git("pack-refs", "--all")
	return r
}

func versionMark(file, version int) int { return 1 + file + version*largeFiles }

// writeVersions gives each file's newest first, so that the older ones are the
// deltas, as in a repository that git has packed.
func writeVersions(script *strings.Builder) {
	random := rand.New(rand.NewPCG(1, 1))
	line := func() string {
		return fmt.Sprintf("\tvalue%d = compute(state%d, option%d, %d);\n", random.IntN(50), random.IntN(9), random.IntN(9), random.IntN(1000))
	}
	lines := make([]string, linesPerFile)
	for file := range largeFiles {
		for i := range lines {
			lines[i] = line()
		}
		for version := editsPerFile; version >= 0; version-- {
			text := strings.Join(lines, "")
			fmt.Fprintf(script, "blob\nmark :%d\ndata %d\n%s\n", versionMark(file, version), len(text), text)
			lines[random.IntN(linesPerFile)] = line()
		}
	}
}

// writeHistory adds all the files in one commit, and then edits one in each.
func writeHistory(script *strings.Builder) {
	change := func(file, version int) {
		fmt.Fprintf(script, "M 100644 :%d pkg%d/file%d.c\n", versionMark(file, version), file%largeFolders, file)
	}
	for n := range 1 + editsPerFile*largeFiles {
		who := fmt.Sprintf("Upstream Author <upstream@example.com> %d +0000", 1_500_000_000+n*3600)
		fmt.Fprintf(script, "commit refs/heads/main\ncommitter %s\ndata <<END\nChange %d\nEND\n", who, n)
		if n == 0 {
			for file := range largeFiles {
				change(file, 0)
			}
			continue
		}
		change((n-1)%largeFiles, 1+(n-1)/largeFiles)
		if n%commitsPerTag == 0 {
			fmt.Fprintf(script, "tag v%d\nfrom refs/heads/main\ntagger %s\ndata <<END\nRelease\nEND\n", n/commitsPerTag, who)
		}
	}
}

// RepoOf serves the refs of a local repository, whose objects it only borrows.
func (f *Forge) RepoOf(path, local string) *Repo {
	f.t.Helper()
	local, err := filepath.Abs(local)
	must(f.t, err)
	if _, err := os.Stat(filepath.Join(local, ".git")); err == nil {
		local = filepath.Join(local, ".git")
	}
	r := f.EmptyRepo(path)
	head := r.Git("--git-dir", local, "symbolic-ref", "HEAD")
	objects := r.Git("--git-dir", local, "rev-parse", "--git-path", "objects")
	must(f.t, os.WriteFile(filepath.Join(r.Dir, "objects", "info", "alternates"), []byte(objects+"\n"), 0o600))
	refs := r.Git("--git-dir", local, "for-each-ref", "--format=create %(refname) %(objectname)")
	r.git(refs+"\n", "update-ref", "--stdin")
	r.Git("symbolic-ref", "HEAD", head)
	r.Git("pack-refs", "--all")
	return r
}
