package publish_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// sending is a sandbox that sends what it likes.
type sending func(ctx context.Context, stream io.Writer) error

func (s sending) Export(ctx context.Context, _ export.Request, stream io.Writer) error {
	return s(ctx, stream)
}

func (sending) Note(context.Context, export.Receipt) error { return errors.New("no room") }

func sends(text string) sending {
	return func(_ context.Context, stream io.Writer) error {
		_, err := io.WriteString(stream, text)
		return err
	}
}

func header(commit string) string { return `{"commit":"` + commit + `"}` + "\n" }

// bundle packs the objects that a script lists, under refs of the sandbox's choosing.
func (w *world) bundle(script string) string {
	file := filepath.Join(w.t.TempDir(), "pack")
	tip := w.Run(`(` + script + `) | git pack-objects -q --stdout >` + shell.Quote(file) + `; git rev-parse HEAD`)
	return "# v2 git bundle\n" + tip + " refs/heads/main\n" + tip + " refs/tags/v1\n" + tip + " ../../config\n\n" + string(w.read(file))
}

func TestPublish_refusesABadStream(t *testing.T) {
	w := newWorld(t, plain)
	tip := w.Run(`save a 1; git rev-parse HEAD`)
	whole := w.bundle(`git rev-list --objects origin/main..`)
	badTree := w.Run(`tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:a) | git mktree); git commit-tree -m Bad $tree`)
	withLFS := func(oid, size string) string {
		return `{"commit":"` + tip + `","lfs":[{"oid":"` + oid + `","size":` + size + "}]}\n"
	}
	oid := strings.Repeat("a", 64)
	for want, c := range map[string]struct {
		stream string
		code   gitshelf.Code
	}{
		"its header: EOF":      {"", gitshelf.ErrInvalid},
		"too long":             {strings.Repeat(" ", 17<<20), gitshelf.ErrInvalid},
		"is not a commit's id": {header("--all"), gitshelf.ErrInvalid},
		"holds no commit":      {header(w.Run(`git rev-parse HEAD^{tree}`)) + whole, gitshelf.ErrInvalid},
		"it starts with":       {header(tip) + "# v3 git bundle\n@filter=blob:none\n\n", gitshelf.ErrInvalid},
		"early EOF":            {header(tip) + whole[:len(whole)-30], gitshelf.ErrRefused},
		"did not receive":      {header(tip) + w.bundle(`git rev-parse HEAD HEAD^{tree}`), gitshelf.ErrRefused},
		"hasDotgit":            {header(badTree) + w.bundle(`git rev-list --objects `+badTree), gitshelf.ErrRefused},
		"is no LFS object":     {withLFS("../../config", "1") + "x", gitshelf.ErrInvalid},
		"of -1 bytes":          {withLFS(oid, "-1"), gitshelf.ErrInvalid},
		"ends inside":          {withLFS(oid, "2") + "x", gitshelf.ErrInvalid},
		"of LFS objects":       {withLFS(oid, "9223372036854775807"), gitshelf.ErrTooLarge},
	} {
		w.refused(sends(c.stream), c.code, want)
	}
	w.job.Limits.PackBytes = 100
	w.refused(w.Slot, gitshelf.ErrTooLarge, "more than 100 B")
	w.job.Limits.PackBytes = 1 << 20
	w.refused(sends(header(tip)+whole+strings.Repeat("x", 2<<20)), gitshelf.ErrTooLarge, "more than 1.0 MiB")
	w.job.Limits.Time = time.Millisecond
	w.refused(sending(func(ctx context.Context, _ io.Writer) error { <-ctx.Done(); return ctx.Err() }), gitshelf.ErrUnavailable, "did not send")
	if w.forge.Requests() > 0 {
		t.Error("the forge was asked")
	}
	if left, _ := filepath.Glob(w.job.Dir + "/*"); len(left) != 1 {
		t.Errorf("more than the lock is left: %q", left)
	}
}

func TestPublish_refusesMoreThanItCanSign(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, signed)
	script := strings.Repeat("commit refs/heads/long\ncommitter A <a@example.com> 1 +0000\ndata 0\n", 10_001)
	w.Run(`git fast-import --quiet <` + shell.Quote(w.file("script", []byte(script))) + `; git reset -q --hard long`)
	w.refused(w.Slot, gitshelf.ErrTooLarge, "10000 commits")
	w.Run(`git reset -q --soft origin/main; git commit -qm Combined`)
	w.advances()
}

func TestPublish_reportsTheSandboxsOwnError(t *testing.T) {
	w := newWorld(t, plain)
	broken := errors.New("the sandbox broke")
	for _, sent := range []string{"", header(w.repo.Ref("main"))} {
		_, err := publish.Publish(t.Context(), w.job, sending(func(ctx context.Context, stream io.Writer) error {
			return errors.Join(sends(sent)(ctx, stream), broken)
		}))
		if !errors.Is(err, broken) {
			t.Errorf("after %q: %v", sent, err)
		}
	}
}

func TestPublish_takesNoRefFromTheStream(t *testing.T) {
	w := newWorld(t, plain)
	main, tip := w.repo.Ref("main"), w.Run(`save a 1; git rev-parse HEAD`)
	result, err := publish.Publish(t.Context(), w.job, sends(header(tip)+w.bundle(`git rev-list --objects origin/main..`)))
	check(t, err)
	w.expect("refs", w.repo.Git("for-each-ref", "--format=%(refname:short) %(objectname)"), branch+" "+tip+"\nmain "+main)
	if len(result.Notes) != 1 || !strings.Contains(result.Notes[0], "no room") {
		t.Errorf("a note that failed gave %q", result.Notes)
	}
}

func TestPublish_believesUpstreamAboutWhatItHas(t *testing.T) {
	w := newWorld(t, signed)
	late := w.repo.Commit("other", forgetest.Files{"o": "1"})
	w.Run(`git pull -q --ff-only "$UPSTREAM" other; save a 1; git update-ref refs/remotes/origin/main HEAD; save a 2`)
	w.advances()
	w.expect("committers", w.log("%cn"), "Upstream Author\nTest Bot\nTest Bot")
	w.expect("the commit that the cache lacked", w.repo.Ref(branch+"~2"), late)
}

func TestPublish_obeysNothingInTheCheckout(t *testing.T) {
	testbed.Need(t, "git-lfs")
	w := newWorld(t, signed)
	decoy, ran := w.forge.Repo("acme/decoy"), filepath.Join(t.TempDir(), "ran")
	trap := shell.Quote(w.file("trap", []byte("#!/bin/sh\ntouch "+shell.Quote(ran)+"\n")))
	w.Run(`git lfs track '*.bin'
		git config -f .gitmodules submodule.sub.path sub; git config -f .gitmodules submodule.sub.url ` + decoy.URL + `
		git add .; git update-index --add --cacheinfo 160000,` + decoy.Ref("main") + `,sub; mkdir sub; save a.bin large
		git config -f .lfsconfig lfs.url ` + decoy.URL + `/info/lfs
		git replace HEAD $(git commit-tree -m Replaced HEAD^^{tree})
		cp ` + trap + ` ../../default/.git/hooks/pre-push
		git config remote.origin.pushurl ` + decoy.URL + `; git config url.` + decoy.URL + `.insteadOf ` + w.repo.URL + `
		git config push.recurseSubmodules on-demand
		for key in credential.helper core.sshCommand gpg.program gpg.ssh.program; do git config $key ` + trap + `; done`)
	snapshot := func() string { return w.In(w.Cache, `find . -type f | sort | xargs cksum`) }
	cache := snapshot()
	w.push()
	w.expect("history", w.log("%s"), "Write large")
	w.expect("the cache", snapshot(), cache)
	if _, err := os.Stat(ran); err == nil || decoy.Requests() > 0 || !w.repo.HasLFS("large") {
		t.Errorf("trap: %v; the decoy had %d requests; upstream has the object: %t", err, decoy.Requests(), w.repo.HasLFS("large"))
	}
}

func TestPublish_writesNoSigningKeyOrToken(t *testing.T) {
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	files := make(chan int, 1)
	w.repo.BeforePush(func() {
		count := 0
		_ = filepath.WalkDir(w.job.Dir, func(path string, _ os.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			if count++; bytes.Contains(content, w.signKey.Private) || bytes.Contains(content, []byte(w.forge.WriteToken)) {
				t.Errorf("%s holds a secret", path)
			}
			return nil
		})
		files <- count
	})
	if w.advances(); <-files < 5 {
		t.Error("the publisher's folder was not searched")
	}
}
