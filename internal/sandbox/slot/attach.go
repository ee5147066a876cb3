// Package slot attaches a sandbox's repositories, and stands between their git
// and the cache. A slot borrows its objects from the mounted cache, and holds no
// credential: for news it asks the cache's socket, and then reads the mount. To
// push, it asks the publisher.
package slot

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// Attached is a slot that is ready.
type Attached struct {
	Name string `json:"name"`
	// Path is the branch's worktree.
	Path string `json:"path"`
	// Review is the worktree of the review commit, or "" if the slot lacks it.
	Review string `json:"review,omitempty"`
}

// Attach clones each slot and adds its worktrees. It can be repeated, after a
// kill too, and then leaves alone all that was finished.
func Attach(ctx context.Context, spec sandbox.Spec, progress io.Writer) ([]Attached, error) {
	if len(spec.Slots) == 0 {
		return nil, nil
	}
	if first, _, _ := strings.Cut(spec.Branch, "/"); strings.EqualFold(first, sandbox.DefaultFolder) || !filepath.IsLocal(spec.Branch) || spec.Branch[0] == '-' {
		return nil, refusal.Invalid("the branch %q can have no folder beside the clone in %q", spec.Branch, sandbox.DefaultFolder).
			Fix("choose another with --branch")
	}
	lock, err := filelock.Take(ctx, filelock.Exclusive, filepath.Join(spec.Scratch, "slots.lock"))
	if err != nil {
		return nil, err
	}
	defer filelock.Release(lock)

	slots, err := openAll(ctx, spec, lock, cmp.Or(progress, io.Discard))
	if err != nil {
		return nil, err
	}
	var all []Attached
	for _, s := range slots {
		attached, err := s.attach(ctx)
		if err != nil {
			return nil, fmt.Errorf("attach slot %q: %w", s.Name, err)
		}
		all = append(all, attached)
	}
	return all, nil
}

// slot is one repository, while it is attached.
type slot struct {
	sandbox.Slot
	spec     sandbox.Spec
	dir      string
	lock     *os.File
	progress io.Writer
	// found is as the cache had it at the start. Commits are used by their ids
	// from then on, since the cache's refs may move at any time.
	found mount.Found
}

// openAll looks at every cache before anything is written.
func openAll(ctx context.Context, spec sandbox.Spec, lock *os.File, progress io.Writer) (slots []*slot, err error) {
	for _, declared := range spec.Slots {
		s := &slot{Slot: declared, spec: spec, dir: spec.CloneDir(declared), lock: lock, progress: progress}
		if !mount.Mount(s.Cache).Present() {
			return nil, &gitshelf.Error{
				Code: gitshelf.ErrUnavailable, Message: fmt.Sprintf("slot %q: the cache at %s does not hold %s yet", s.Name, s.Cache, s.URL),
				Fix: "see why with: gitshelf status",
			}
		}
		s.found, err = mount.Mount(s.Cache).Resolve(ctx, mount.Wanted{Ref: s.Ref, Branch: spec.Branch, Review: spec.ReviewSHA})
		if err != nil {
			return nil, fmt.Errorf("attach slot %q: %w", s.Name, err)
		}
		if err := s.checkPublishable(ctx); err != nil {
			return nil, err
		}
		if err := s.checkStart(ctx); err != nil {
			return nil, err
		}
		slots = append(slots, s)
	}
	if spec.ReviewSHA != "" && !slices.ContainsFunc(slots, func(s *slot) bool { return s.found.Review != "" }) {
		return nil, refusal.Invalid("no slot has the commit %q", spec.ReviewSHA).
			Fix("give --review-sha a commit of a branch or a tag, or the head of a pull request; an earlier commit of a fork's needs its whole id")
	}
	return slots, nil
}

// checkStart lets the branch start from nothing only in an empty repository.
func (s *slot) checkStart(ctx context.Context) error {
	if s.found.Start != "" || exists(s.dir) && s.hasBranch(ctx) {
		return nil
	}
	branches, err := git.Command{GitDir: s.Cache, Args: []string{"for-each-ref", "--count=8", "--sort=-committerdate", "--format=%(refname:lstrip=2)", "refs/heads/"}}.Text(ctx)
	switch fix := "set the slot's ref to a branch, tag or commit, such as one of: " + strings.ReplaceAll(branches, "\n", ", "); {
	case err != nil || branches == "":
		return err
	case s.Ref == "":
		return refusal.Invalid("slot %q: %s has no default branch", s.Name, s.URL).Fix("%s", fix)
	default:
		return refusal.Invalid("slot %q: %s has no branch, tag or commit %q", s.Name, s.URL, s.Ref).
			Fix("%s", fix)
	}
}

func (s *slot) attach(ctx context.Context) (Attached, error) {
	attached := Attached{Name: s.Name, Path: s.spec.BranchDir(s.Slot)}
	if !exists(s.dir) {
		fmt.Fprintf(s.progress, "Attaching %s at %s\n", s.Name, attached.Path)
		if err := s.clone(ctx); err != nil {
			return attached, err
		}
	}
	// Side by side, since much of a checkout uses only one core.
	var checkouts errgroup.Group
	checkouts.Go(func() error { return s.fillDefault(ctx) })
	checkouts.Go(func() error { return s.addWorktree(ctx, attached.Path, s.addBranch) })
	if err := checkouts.Wait(); err != nil || s.found.Review == "" {
		return attached, err
	}
	attached.Review = filepath.Join(filepath.Dir(s.dir), "review-"+s.found.Review[:12])
	if strings.HasPrefix(attached.Path+"/", attached.Review+"/") { // the branch has that name
		attached.Review += "-detached"
	}
	return attached, s.addWorktree(ctx, attached.Review, s.addReview)
}

// git runs in a folder of the slot, and leaves files that the group can write.
func (s *slot) git(dir string, args ...string) git.Command {
	// Two checkouts run side by side, and more workers than cores would slow both.
	command := checkingOut(max(runtime.GOMAXPROCS(0)/2, 1), dir, args...)
	command.Lock = s.lock
	return command
}

// checkingOut is a git that may write files. Of the sandbox's variables it has only those that let it skip LFS objects.
func checkingOut(workers int, dir string, args ...string) git.Command {
	parallel := []git.Setting{{Key: "checkout.workers", Value: strconv.Itoa(workers)}} // writing files is most of an attach
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(mount.LFSVariables, name)
	})
	return git.Command{Dir: dir, Args: args, Config: parallel, Env: env, Umask: 0o002}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
