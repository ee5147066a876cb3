// Package exporttest lays out a slot with plain git, for tests of both sides of publishing.
package exporttest

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// Branch is that of every Slot.
const Branch = "agent/fix"

const config = `[user]
	name = Test Author
	email = author@example.com
[gc]
	auto = 0
[maintenance]
	auto = false
[core]
	fsync = none
[filter "lfs"]
	process = git-lfs filter-process
	required = true
`

// Main is the TestMain of a package that uses slots. It gives git settings of its own.
func Main(m *testing.M) {
	home, err := os.MkdirTemp("", "gitshelf-slot")
	if err == nil {
		err = os.WriteFile(filepath.Join(home, "config"), []byte(config), 0o600)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": filepath.Join(home, "config"), "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_EDITOR": "true", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C",
	} {
		_ = os.Setenv(name, value)
	}
	status := m.Run()
	_ = os.RemoveAll(home)
	os.Exit(status)
}

// Slot is the one slot, "app", of the sandbox "box".
type Slot struct {
	Spec sandbox.Spec
	// Cache is a bare repository, and Dir the branch's worktree.
	Cache, Dir string

	t        testing.TB
	upstream string
}

// Attach fills a cache from the bare repository upstream, and attaches a slot to it.
func Attach(t testing.TB, upstream string) *Slot {
	t.Helper()
	root := t.TempDir()
	s := &Slot{t: t, upstream: upstream, Cache: filepath.Join(root, "cache")}
	s.Spec = sandbox.Spec{Name: "box", Work: filepath.Join(root, "work"), Branch: Branch, Slots: []sandbox.Slot{{Name: "app", Cache: s.Cache}}}
	s.Dir = s.Spec.BranchDir(s.Spec.Slots[0])
	s.Evict()
	s.Resume()
	return s
}

// Evict replaces the cache with a new clone.
func (s *Slot) Evict() {
	s.t.Helper()
	s.In("/", `rm -rf "$CACHE"; git clone -q --bare --no-local --template= "$UPSTREAM" "$CACHE"`)
}

// Refresh fetches into the cache.
func (s *Slot) Refresh() {
	s.t.Helper()
	s.In(s.Cache, `git fetch -q --prune "$UPSTREAM" '+refs/heads/*:refs/heads/*' '+refs/tags/*:refs/tags/*'`)
}

// Resume discards the slot's folders, and attaches from the cache as it is.
func (s *Slot) Resume() {
	s.t.Helper()
	s.In("/", `rm -rf "$WORK"; git clone -q --shared --template= "$CACHE" "$WORK/app/default"; cd "$WORK/app/default"
		if start=$(git rev-parse -q --verify origin/$BRANCH || git rev-parse -q --verify HEAD); then
			git worktree add -q -b $BRANCH ../$BRANCH $start
		else
			git commit -q --allow-empty -m Root; git worktree add -q -b $BRANCH ../$BRANCH
		fi`)
}

// Run runs a script in the branch's worktree. See In.
func (s *Slot) Run(script string) string {
	s.t.Helper()
	return s.In(s.Dir, script)
}

// In runs a script that must succeed, and returns its trimmed output. In it,
// "save FILE TEXT" commits a file.
func (s *Slot) In(dir, script string) string {
	s.t.Helper()
	const save = `save() { printf %s "$2" >"$1"; git add -- "$1"; git commit -q -m "Write $2"; }` + "\n"
	command := exec.Command("sh", "-ec", save+script)
	command.Dir = dir
	command.Env = append(os.Environ(), "CACHE="+s.Cache, "UPSTREAM="+s.upstream, "WORK="+s.Spec.Work, "BRANCH="+Branch)
	output, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s\nfailed with %v:\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Export is export.Stream.
func (s *Slot) Export(ctx context.Context, request export.Request, stream io.Writer) error {
	return export.Stream(ctx, s.Spec, request, stream)
}

// Note is export.Note.
func (s *Slot) Note(ctx context.Context, receipt export.Receipt) error {
	return export.Note(ctx, s.Spec, receipt)
}

// Unpublished returns the lines of export.Unpublished, with /work for the slots' folder.
func (s *Slot) Unpublished() (lines []string) {
	s.t.Helper()
	found, err := export.Unpublished(s.t.Context(), s.Spec)
	if err != nil {
		s.t.Fatal(err)
	}
	work, err := filepath.EvalSymlinks(s.Spec.Work)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, item := range found {
		lines = append(lines, strings.ReplaceAll(item.String(), work, "/work"))
	}
	return lines
}
