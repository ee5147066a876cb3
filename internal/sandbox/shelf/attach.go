package shelf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// cloningFile is in .git until the clone is whole.
const cloningFile = "gitshelf-cloning"

// Report says what Attach did.
type Report struct {
	Dir string `json:"dir"`
	// Restored is the ref of parked work that was brought back, or "".
	Restored string `json:"restored,omitempty"`
	// Parked lists the refs of the demand's work that are still parked.
	Parked []string `json:"parked,omitempty"`
}

// Attach clones the shelf and restores Shelf.Restore. It can be repeated, and
// then keeps the work that is in the checkout. outdated is parked work that the
// caller has a later state of: it is not restored, and the next Park replaces it.
func Attach(ctx context.Context, spec sandbox.Spec, outdated gitshelf.Ref, progress io.Writer) (Report, error) {
	if spec.Shelf == nil {
		return Report{}, nil
	}
	report := Report{Dir: spec.Shelf.Dir}
	c, err := clone(ctx, spec, cmp.Or(progress, io.Discard))
	if err != nil {
		return report, fmt.Errorf("clone %s: %w", spec.Shelf.Project, err)
	}
	if c.isShelf(ctx) {
		if err := c.withLock(ctx, func() error { return c.setUp(ctx) }); err != nil {
			return report, err
		}
	}
	parked, err := c.listRemote(ctx, wire.ParkedRefsOf(spec.Shelf.Demand)+"*")
	if err != nil {
		return report, fmt.Errorf("look for parked work: %w", err)
	}
	if wanted := spec.Shelf.Restore; wanted != "" && !slices.ContainsFunc(parked, func(ref gitshelf.Ref) bool { return ref.Name == wanted }) {
		c.notice("%s is no longer parked: another sandbox or a person has taken it", wanted)
	}
	for _, ref := range parked {
		if ref == outdated {
			if err := c.hold(ref, true); err != nil {
				return report, err
			}
			continue
		}
		if ref.Name == spec.Shelf.Restore {
			err := c.withLock(ctx, func() error {
				// A pod can go before anything in it could park again, so the
				// server keeps the work until the next Park.
				switch held, whole := c.heldWork(); {
				case !spec.ParkOnExit:
					return c.unpark(ctx, ref, false)
				case held != ref || !whole:
					return c.restore(ctx, ref, held == ref)
				}
				return nil
			})
			if err == nil {
				report.Restored = ref.Name
				continue
			}
			if !errors.Is(err, gitshelf.ErrConflict) {
				return report, fmt.Errorf("restore %s: %w", ref.Name, err)
			}
		}
		report.Parked = append(report.Parked, ref.Name)
		c.notice("This demand has parked work. To bring it back: gitshelf-sandbox unpark %s", ref.Name)
	}
	return report, nil
}

func clone(ctx context.Context, spec sandbox.Spec, progress io.Writer) (*checkout, error) {
	gitDir := filepath.Join(spec.Shelf.Dir, ".git")
	marker := filepath.Join(gitDir, cloningFile)
	unfinished := worktree.Exists(marker) || !worktree.Exists(filepath.Join(gitDir, "HEAD"))
	if unfinished {
		if err := startClone(ctx, spec.Shelf.Dir, marker); err != nil {
			return nil, err
		}
	}
	c, err := open(ctx, spec.Shelf.Dir, progress)
	if err != nil {
		return nil, err
	}
	if err := c.withLock(ctx, func() error { return c.configure(ctx, spec) }); err != nil || !unfinished {
		return c, err
	}
	if err := c.checkOut(ctx); err != nil {
		return nil, err
	}
	return c, os.Remove(marker)
}

// startClone throws away what an interrupted clone left, its locks included.
func startClone(ctx context.Context, dir, marker string) error {
	gitDir := filepath.Dir(marker)
	if err := os.RemoveAll(gitDir); err != nil {
		return err
	}
	if err := os.MkdirAll(gitDir, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return err
	}
	return worktree.Git{Dir: dir}.Run(ctx, "init", "--quiet", "--initial-branch=main")
}

func (c *checkout) configure(ctx context.Context, spec sandbox.Spec) error {
	shelf := spec.Shelf
	server, err := url.Parse(shelf.CloneURL)
	if err != nil {
		return err
	}
	agent := gitshelf.Person{Name: spec.Name, Email: git.AgentEmail(spec.Name)}
	author := spec.Person
	if author.Email == "" {
		author = agent
	}
	settings := slices.Concat(
		[]git.Setting{
			{Key: "remote.origin.url", Value: shelf.CloneURL},
			{Key: "remote.origin.fetch", Value: "+refs/heads/*:refs/remotes/origin/*"},
			// A sync that hung would keep the clone's lock from every other, and from parking.
			{Key: "http.lowSpeedLimit", Value: "1"}, {Key: "http.lowSpeedTime", Value: "300"},
		},
		shelfclone.CommitSettings(author, agent),
		shelfclone.TokenFileHelper(server, spec.Helper, shell.Script(shelf.TokenFile)),
	)
	if shelf.CAFile != "" {
		settings = append(settings, git.Setting{Key: shelfclone.CAKey(server), Value: shelf.CAFile})
	}
	for i, setting := range settings {
		// A key's first value replaces those of an earlier attach.
		action := "--replace-all"
		if i > 0 && settings[i-1].Key == setting.Key {
			action = "--add"
		}
		if err := c.Run(ctx, "config", action, "--", setting.Key, setting.Value); err != nil {
			return err
		}
	}
	c.setUpLFS(ctx)
	return nil
}

func (c *checkout) hasLFS(ctx context.Context) bool { return c.Run(ctx, "lfs", "version") == nil }

func (c *checkout) setUpLFS(ctx context.Context) {
	if !c.hasLFS(ctx) {
		c.notice("git-lfs is not installed, so the shelf's large files are pointers, and none can be added.")
	} else if err := c.Run(ctx, "lfs", "install", "--local"); err != nil {
		c.notice("git-lfs is not fully set up: %v", err)
	}
}

func (c *checkout) checkOut(ctx context.Context) error {
	if err := c.WatchedBy(c.notices).Run(ctx, "fetch", "--no-write-fetch-head", "--progress", "origin"); err != nil {
		if failed, ok := errors.AsType[*worktree.Failure](err); ok {
			return refusal.New(gitshelf.ErrUnavailable, "%s", failed.Error()).
				Fix("check that the sandbox can reach the server and that its token is valid, and try again")
		}
		return err
	}
	if c.Ask(ctx, "for-each-ref", "--count=1", "refs/remotes/origin/") == "" {
		return nil // a plain project may be empty
	}
	if err := c.Run(ctx, "remote", "set-head", "origin", "--auto"); err != nil {
		return err
	}
	start, err := c.Line(ctx, "symbolic-ref", "refs/remotes/origin/HEAD")
	if err != nil {
		return err
	}
	return c.Run(ctx, "checkout", "--quiet", "--force", "--track", "-B", strings.TrimPrefix(start, "refs/remotes/origin/"), start)
}
