package slot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// CheckOutSubmodules fills those of the slots' worktrees that come through the cache, nested
// ones too. It follows the restoring of saved work, which may pin other commits.
//
// One that cannot be had leaves a warning and an empty folder, as in a plain clone.
func CheckOutSubmodules(ctx context.Context, spec sandbox.Spec, slots []Attached, progress io.Writer) {
	s := submodules{spec: spec, progress: progress, learn: sync.OnceValue(func() error { return learnRoutes(ctx, spec, anyClone{spec}.reader()) })}
	for _, slot := range slots {
		s.checkOut(ctx, slot.Path)
		if slot.Review != "" {
			s.checkOut(ctx, slot.Review)
		}
	}
}

type submodules struct {
	spec     sandbox.Spec
	progress io.Writer
	learn    func() error
}

func (s submodules) checkOut(ctx context.Context, dir string) {
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return
	}
	all, err := gitquery.Git(func(stdin io.Reader, stdout io.Writer, args ...string) error {
		return git.Command{Dir: dir, Args: args, Stdin: stdin, Stdout: stdout}.Run(ctx)
	}).Submodules("HEAD")
	if err = errors.Join(err, s.learn()); err != nil {
		fmt.Fprintf(s.progress, "warning: the submodules of %s are not checked out: %s\n", dir, oneLine(err.Error()))
		return
	}
	for _, submodule := range all {
		folder := filepath.Join(dir, submodule.Path)
		// A sparse checkout lacks the folder. A kill may have left one with a repository and no files.
		entries, err := os.ReadDir(folder)
		if err != nil || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != ".git" }) {
			continue
		}
		fmt.Fprintf(s.progress, "Checking out the submodule %q\n", folder)
		if err := s.update(ctx, dir, submodule.Path); err != nil {
			fmt.Fprintf(s.progress, "warning: the submodule %q is not checked out: %s\n", folder, s.whyNot(err))
			continue
		}
		s.checkOut(ctx, folder)
	}
}

// update lets git go nowhere but to the cache.
func (s submodules) update(ctx context.Context, dir, path string) error {
	command := checkingOut(runtime.GOMAXPROCS(0), dir, "submodule", "update", "--quiet", "--init", "--force", "--", path)
	command.Env = append(command.Env, "GIT_CONFIG_GLOBAL="+filepath.Join(s.spec.Scratch, settingsFile), "GIT_ALLOW_PROTOCOL="+transport, "GIT_LITERAL_PATHSPECS=1")
	return command.Run(ctx)
}

func (s submodules) whyNot(err error) string {
	exit, ok := errors.AsType[*git.ExitError](err)
	switch {
	case !ok:
		return err.Error()
	case strings.Contains(exit.Stderr, "' not allowed") && s.spec.Applied:
		return "the cache serves only those that the Sandbox's fence covers, and that upstream names on the slot's ref or its default branch\n" +
			"fix: add it to spec.fence; git submodule update --init gets a public one"
	case strings.Contains(exit.Stderr, "' not allowed"):
		return "the cache serves only those that an entry of git.credentials covers, and that upstream names on the slot's ref or its default branch\n" +
			"fix: add such an entry, or list it in the workspace's reads; git submodule update --init gets a public one"
	}
	first, _, _ := strings.Cut(exit.Stderr, "\n")
	return strings.Map(func(r rune) rune { return max(r, ' ') }, first)
}
