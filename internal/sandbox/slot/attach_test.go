package slot_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/slot"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestAttach_borrowsAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	if got, want := b.attach()[0], (slot.Attached{Name: "app", Path: filepath.Join(b.spec.Work, "app/agent/fix")}); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	work := b.branch()
	work.want("agent/fix", "branch", "--show-current")
	work.want(b.upstream.Ref("main"), "rev-parse", "HEAD")
	wantText(t, work.git("count-objects", "-v"), "count: 0\n", "in-pack: 0\n", "alternate: ")
	b.clone().want("## main...origin/main", "status", "--short", "--branch")
	b.clone().wantFile("README.md", "acme/app\n")

	const who = "--format=%an <%ae> %cn <%ce>"
	work.commit("one", "1")
	work.want(`Test "Q" Person <person@example.com> agent <agent@agents.gitshelf.invalid>`, "log", "-1", who)
	last := work.with("GIT_COMMITTER_NAME=coder", "GIT_COMMITTER_EMAIL=coder@agents.gitshelf.invalid").commit("two", "2")
	work.want(`Test "Q" Person <person@example.com> coder <coder@agents.gitshelf.invalid>`, "log", "-1", who)

	work.write("draft", "kept")
	b.upstream.Commit("main", forgetest.Files{"later": ""})
	b.attach()
	work.want(last, "rev-parse", "HEAD")
	work.wantFile("draft", "kept")

	must(t, os.RemoveAll(work.dir))
	b.attach()
	work.want(last, "rev-parse", "HEAD")
}

func TestAttach_startOfTheBranch(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	first := b.upstream.Ref("main")
	b.upstream.Git("tag", "--annotate", "--message=One", "v1")
	release := b.upstream.Commit("release/2", forgetest.Files{"r": ""})
	begun := b.upstream.Commit("begun", forgetest.Files{"b": ""})
	main := b.upstream.Commit("main", forgetest.Files{"m": ""})
	b.fill()
	for _, c := range []struct{ name, ref, branch, start, follows string }{
		{"default", "", "new", main, "main"},
		{"branch", "release/2", "new", release, "release/2"},
		{"tag", "v1", "new", first, "new"},
		{"full name", "refs/tags/v1", "new", first, "new"},
		{"commit", first[:10], "new", first, "new"},
		{"continued", "v1", "begun", begun, "begun"},
		{"the default branch", "", "main", main, "main"},
		{"named like a described commit", "", "bisect-v1-2-g" + first[:8], main, "main"},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := b.spec
			spec.Work, spec.Branch, spec.Slots[0].Ref = t.TempDir(), c.branch, c.ref
			attached, err := slot.Attach(t.Context(), spec, nil)
			must(t, err)
			work := b.at(attached[0].Path)
			work.t = t
			work.want(c.start+"\nrefs/heads/"+c.branch, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
			work.want("refs/heads/"+c.follows, "config", "branch."+c.branch+".merge")
			work.want("", "status", "--short")
		})
	}
}

func TestAttach_refusals(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.fill()
	for want, change := range map[string]func(*sandbox.Spec){
		`no branch, tag or commit "mian"` + "\nfix: set the slot's ref to a branch, tag or commit, such as one of: main": func(s *sandbox.Spec) { s.Slots[0].Ref = "mian" },
		`commit "main~0"`:              func(s *sandbox.Spec) { s.Slots[0].Ref = "main~0" },
		`the branch "default/x"`:       func(s *sandbox.Spec) { s.Branch = "default/x" },
		`the branch "../x"`:            func(s *sandbox.Spec) { s.Branch = "../x" },
		`no slot has the commit "abc1`: func(s *sandbox.Spec) { s.ReviewSHA = "abc123abc123" },
		"does not hold":                func(s *sandbox.Spec) { s.Slots[0].Cache = t.TempDir() },
	} {
		spec := b.spec
		spec.Slots = []sandbox.Slot{spec.Slots[0]}
		change(&spec)
		_, err := slot.Attach(t.Context(), spec, nil)
		wantText(t, fmt.Sprint(err), want, "\nfix: ")
	}
	if _, err := os.Stat(b.spec.Work); err == nil {
		t.Error("a refused attach wrote to the work folder")
	}
}

func TestAttach_keepsAFolderThatIsInTheWay(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	must(t, os.MkdirAll(b.branch().dir, 0o755))
	b.branch().write("notes", "mine")
	for range 2 {
		_, err := b.try()
		wantText(t, fmt.Sprint(err), "is in the way")
	}
	b.branch().wantFile("notes", "mine")
	must(t, os.Rename(b.branch().dir, b.branch().dir+".old"))
	b.attach()
}

func TestAttach_reviewOnlyWhereTheCommitIs(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.spec.Slots = append(b.spec.Slots, sandbox.Slot{Name: "docs", URL: b.forge.Repo("acme/docs").URL})
	b.spec.ReviewSHA = b.upstream.Commit("proposal", forgetest.Files{"idea": "new"})
	attached := b.attach()
	if attached[1].Review != "" {
		t.Errorf("docs got the review worktree %q", attached[1].Review)
	}
	review := b.at(attached[0].Review)
	review.want(b.spec.ReviewSHA+"\nHEAD", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	review.wantFile("idea", "new")
}

func TestAttach_emptyUpstream(t *testing.T) {
	t.Parallel()
	for _, branch := range []string{"main", "agent/first"} {
		b := newBox(t)
		b.spec.Branch, b.spec.Slots[0].URL = branch, b.forge.EmptyRepo("acme/new").URL
		b.attach()
		b.attach()
		b.branch().commit("first", "1")
		b.branch().want("1", "rev-list", "--count", "--reflog", "refs/heads/"+branch)
		b.clone().want("", "status", "--short")
	}
}

func TestAttach_relativeSubmoduleResolvesAgainstUpstream(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.upstream.Commit("main", forgetest.Files{".gitmodules": "[submodule \"lib\"]\n\tpath = lib\n\turl = ../lib.git\n"})
	lib := b.forge.Repo("acme/lib")
	lib.SetAnonymous(true)
	b.attach()
	work := b.branch().with("GIT_SSL_CAINFO=" + b.forge.CAFile)
	work.git("update-index", "--add", "--cacheinfo", "160000,"+lib.Ref("main")+",lib")
	work.git("submodule", "update", "--init")
	work.want(lib.URL, "config", "submodule.lib.url")
	work.wantFile("lib/README.md", "acme/lib\n")
}

func TestAttach_workIsGroupWritable(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.upstream.Commit("main", forgetest.Files{"src/a": "a"})
	b.attach()
	must(t, filepath.Walk(b.spec.Work, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o020 == 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}))
}

// The two checkouts run side by side, and git config fails if it meets another writer.
func TestAttach_leavesGitLFSNothingToConfigure(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git-lfs")
	b := newBox(t)
	b.attach()
	before := b.clone().git("config", "--local", "--list")
	b.clone().write(".gitattributes", "*.bin filter=lfs\n")
	b.clone().write("a.bin", "bytes")
	b.clone().git("add", "a.bin")
	b.clone().want(before, "config", "--local", "--list")
}

// A stand-in for git stops in the middle of a step, with its locks in place.
func TestAttach_afterAKill(t *testing.T) {
	t.Parallel()
	for step, leave := range map[string]string{
		"read-tree": `: > .git/index.lock`,
		"worktree":  `"$real" "$@"; echo initializing > .git/worktrees/fix/locked; rm ../agent/fix/README.md; : > .git/refs/heads/agent/fix.lock`,
	} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			b, bin := newBox(t), t.TempDir()
			b.fill()
			reached := filepath.Join(bin, "reached")
			script := fmt.Sprintf("#!/bin/sh\nreal=%s\n[ \"$1\" = %s ] || exec \"$real\" \"$@\"\n%s\n: > %s\nexec sleep 600\n",
				shell.Quote(testbed.Need(t, "git")), step, leave, shell.Quote(reached))
			must(t, durable.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o755))
			killed := b.attachCommand()
			killed.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
			must(t, killed.Start())
			testbed.Eventually(t, "the step is reached", func() bool { _, err := os.Stat(reached); return err == nil })
			must(t, killed.Process.Kill())
			_ = killed.Wait()

			b.attach()
			b.clone().want("", "status", "--short")
			b.branch().wantFile("README.md", "acme/app\n")
			b.branch().commit("work", "1")
		})
	}
}

func TestAttach_cacheOfAnotherUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can act as two users")
	}
	defer syscall.Umask(syscall.Umask(0o077))
	const nobody = 65534
	dir, err := os.MkdirTemp("", "slot")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	b := newBoxIn(t, dir)
	testbed.Need(t, "git-lfs")
	b.upstream.CommitLFS("main", "a.bin", "first")
	b.fill()
	b.keep()
	helper, err := os.ReadFile(b.spec.Helper)
	must(t, err)
	b.spec.Helper = filepath.Join(dir, "helper")
	must(t, durable.WriteFile(b.spec.Helper, helper, 0o755))
	for _, path := range []string{dir, b.spec.Helper, filepath.Join(dir, "cache")} {
		must(t, os.Chmod(path, 0o755))
	}
	must(t, os.Chown(dir, nobody, nobody))
	asNobody := func(command *exec.Cmd) string {
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", command.Args, err, output)
		}
		return string(output)
	}
	asNobody(b.attachCommand())
	b.upstream.CommitLFS("main", "a.bin", "second")
	if said := asNobody(exec.Command("git", "-C", b.branch().dir, "pull", "--quiet")); strings.Contains(said, "warning") {
		t.Errorf("git pull said %q", said)
	}
	b.branch().wantFile("a.bin", "second")
}
