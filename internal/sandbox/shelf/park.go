package shelf

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// hastyListing bounds a hasty parking's first call. git has no setting for it,
// and waits for minutes on an address that drops packets, as a dead pod's does.
const hastyListing = 6 * time.Second

// Park sends all that was never pushed to the server, and returns the ref that
// holds it, or "" if there is nothing. The checkout stays as it is, and a
// repeat replaces what it parked before.
func Park(ctx context.Context, spec sandbox.Spec) (ref string, err error) {
	return parkAtPace(ctx, spec, false)
}

// ParkHastily is Park for a sandbox that has seconds left. It gives up on a
// server that is silent, so that another try can reach the one that replaces it.
func ParkHastily(ctx context.Context, spec sandbox.Spec) (ref string, err error) {
	return parkAtPace(ctx, spec, true)
}

func parkAtPace(ctx context.Context, spec sandbox.Spec, hasty bool) (ref string, err error) {
	if spec.Shelf == nil {
		return "", nil
	}
	if gitDir := filepath.Join(spec.Shelf.Dir, ".git"); !worktree.Exists(gitDir) || worktree.Exists(filepath.Join(gitDir, cloningFile)) {
		return "", nil
	}
	c, err := open(ctx, spec.Shelf.Dir, io.Discard)
	if err == nil {
		c.remote = "origin" // the server, whatever main has been set to follow
		c.hasty = hasty
		if hasty {
			c.Git = c.With("GIT_HTTP_LOW_SPEED_TIME=15")
		}
		err = c.withLock(ctx, func() (err error) {
			ref, err = c.park(ctx, wire.ParkedRefsOf(spec.Shelf.Demand), wire.RefPart(spec.Name))
			return err
		})
	}
	if err != nil && ctx.Err() == nil {
		return "", refusal.New(gitshelf.ErrRefused, "the unpushed work in %s cannot be parked: %s", spec.Shelf.Dir, reasonOf(err)).
			Fix("mend that, or copy the work elsewhere and remove it there, and try again; --force gives the work up")
	}
	return ref, err
}

func (c *checkout) park(ctx context.Context, prefix, name string) (string, error) {
	held, whole := c.heldWork()
	if held.Name != "" && !whole {
		// It is half restored, and the server still has it all.
		if own, err := c.hasWorkBeyond(ctx, held, "--branches"); err != nil || !own {
			return held.Name, err
		}
		held = gitshelf.Ref{}
	}
	if stray, err := c.strayWorktrees(ctx); err != nil || len(stray) > 0 {
		return "", cmp.Or(err, fmt.Errorf("it has %s", strings.Join(stray, " and ")))
	}
	if unpushed, err := c.hasUnpushed(ctx); err != nil || !unpushed {
		if err == nil && held.Name != "" {
			_ = c.release(ctx, held) // if it stays, it only repeats what was pushed since
		}
		return "", err
	}
	commit, err := c.capture(ctx)
	if err != nil {
		return "", err
	}
	parked, err := c.listRemote(ctx, prefix+"*")
	if err != nil {
		return "", err
	}
	// Another sandbox's ref will not do, even with the same work: that one removes it.
	if at := slices.IndexFunc(parked, func(ref gitshelf.Ref) bool {
		return ref.ID == commit && (ref.Name == held.Name || ref.Name == prefix+name)
	}); at >= 0 {
		return parked[at].Name, c.hold(parked[at], true)
	}
	if !slices.Contains(parked, held) {
		held = gitshelf.Ref{Name: freeName(prefix+name, parked)}
	}
	if err := c.uploadLFS(ctx, commit); err != nil {
		return "", err
	}
	if _, err := c.push(ctx, commit+":"+held.Name, "--no-verify", "--force-with-lease="+held.Name+":"+held.ID); err != nil {
		return "", err
	}
	return held.Name, c.hold(gitshelf.Ref{Name: held.Name, ID: commit}, true)
}

func (c *checkout) capture(ctx context.Context) (string, error) {
	if err := c.checkNested(ctx); err != nil {
		return "", err
	}
	files, err := c.WorkingTree(ctx)
	if err != nil {
		return "", err
	}
	rewritten, _ := c.rewritten(ctx)
	return c.Capture(ctx, worktree.Contents{Files: files, Keep: func(_, id string) string { return id }, Rewritten: rewritten})
}

// checkNested refuses a repository within the checkout, of which git would keep only a link.
func (c *checkout) checkNested(ctx context.Context) error {
	uncommitted, err := c.Uncommitted(ctx)
	if err != nil {
		return err
	}
	committed, err := c.Records(ctx, "log", "--format=", "--no-show-signature", "--name-only", "--ignore-submodules=none", "-z", "--all", "--not", "--remotes="+c.remote)
	for _, name := range slices.Concat(uncommitted, committed) {
		if name != "" && worktree.Exists(filepath.Join(c.Dir, name, ".git")) {
			return fmt.Errorf("%q is a git repository of its own", name)
		}
	}
	return err
}

// uploadLFS does the work of git-lfs's hook, since no hook may stop a parking.
func (c *checkout) uploadLFS(ctx context.Context, commit string) error {
	if !c.hasLFS(ctx) {
		return nil
	}
	// git-lfs fails in a repository that has no ref.
	defer c.dropTransit(ctx)
	if err := c.Run(ctx, "update-ref", worktree.TransitRef, commit); err != nil {
		return err
	}
	return c.Run(ctx, "lfs", "push", c.remote, commit)
}

func (c *checkout) dropTransit(ctx context.Context) {
	_ = c.Run(context.WithoutCancel(ctx), "update-ref", "-d", worktree.TransitRef) // if it stays, it is passed over
}

// freeName spares the work that an earlier sandbox of the same name parked.
func freeName(wanted string, taken []gitshelf.Ref) string {
	name := wanted
	for n := 2; slices.ContainsFunc(taken, func(ref gitshelf.Ref) bool { return ref.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

// Work is what a shelf's clone has that the server lacks.
type Work struct {
	Unpushed bool
	// Rewritten is for worktree.Contents.
	Rewritten string
	// Parked is what the clone last parked or restored, if that is still on the server.
	Parked gitshelf.Ref
	// InWorktrees describes what only its linked worktrees have.
	InWorktrees []string
}

// FindWork takes no lock, and changes nothing.
func FindWork(ctx context.Context, dir string) (work Work, _ error) {
	c, err := open(ctx, dir, io.Discard)
	if err != nil {
		return work, err
	}
	c.remote, c.hasty = "origin", true
	if held, whole := c.heldWork(); whole {
		work.Parked = held
	}
	if work.InWorktrees, err = c.strayWorktrees(ctx); err != nil {
		return work, err
	}
	if work.Unpushed, err = c.hasUnpushed(ctx); work.Unpushed {
		work.Rewritten, _ = c.rewritten(ctx)
	}
	return work, err
}

// hasUnpushed answers without the server, unless there are tags or notes.
func (c *checkout) hasUnpushed(ctx context.Context) (bool, error) {
	uncommitted, err := c.Edited(ctx)
	if err != nil || len(uncommitted) > 0 || c.Operation() != "" {
		return true, err
	}
	commits, err := c.Line(ctx, "rev-list", "--max-count=1", "--exclude=refs/notes/*", "--exclude="+worktree.TransitRef, "--all", "--not", "--remotes="+c.remote)
	if err != nil || commits != "" {
		return true, err
	}
	local, err := c.Lines(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags/", "refs/notes/")
	if err != nil || len(local) == 0 {
		return false, err
	}
	remote, err := c.listRemote(ctx, "refs/tags/*", "refs/notes/*")
	if err != nil {
		// A tag on a pushed commit is too little to hold a sandbox for.
		return slices.ContainsFunc(local, func(line string) bool { return strings.Contains(line, " refs/notes/") }), nil
	}
	return slices.ContainsFunc(local, func(line string) bool {
		id, name, _ := strings.Cut(line, " ")
		return !slices.Contains(remote, gitshelf.Ref{Name: name, ID: id})
	}), nil
}

// strayWorktrees describes the work that only other worktrees of the clone have.
func (c *checkout) strayWorktrees(ctx context.Context) (stray []string, _ error) {
	records, err := c.Records(ctx, "worktree", "list", "--porcelain", "-z")
	for _, record := range records {
		dir, ok := strings.CutPrefix(record, "worktree ")
		if !ok || dir == c.Dir || !worktree.Exists(dir) {
			continue
		}
		other := worktree.Git{Dir: dir}
		uncommitted, err := other.Edited(ctx)
		if err != nil {
			return nil, err
		}
		if len(uncommitted) > 0 || other.Ask(ctx, "rev-list", "--max-count=1", "HEAD", "--not", "--branches", "--remotes") != "" {
			stray = append(stray, fmt.Sprintf("work that is on no branch in its worktree %q", dir))
		}
	}
	return stray, err
}

func (c *checkout) listRemote(ctx context.Context, patterns ...string) (refs []gitshelf.Ref, err error) {
	if c.hasty {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, hastyListing)
		defer cancel()
	}
	lines, err := c.Lines(ctx, append([]string{"ls-remote", "--refs", "--", c.remote}, patterns...)...)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("the connection timed out")
	}
	for _, line := range lines {
		id, name, _ := strings.Cut(line, "\t")
		// A pattern also matches the end of a branch's name.
		if !strings.HasPrefix(name, "refs/heads/") {
			refs = append(refs, gitshelf.Ref{Name: name, ID: id})
		}
	}
	return refs, err
}

// heldFile names the parked work that this checkout also has, or is being given.
func (c *checkout) heldFile() string { return filepath.Join(c.GitDir, "gitshelf-parked") }

func (c *checkout) hold(ref gitshelf.Ref, whole bool) error {
	return durable.WriteFile(c.heldFile(), fmt.Appendln(nil, ref.Name, ref.ID, whole), 0o600)
}

func (c *checkout) heldWork() (ref gitshelf.Ref, whole bool) {
	text, _ := os.ReadFile(c.heldFile()) // usually there is none
	if _, err := fmt.Sscan(string(text), &ref.Name, &ref.ID, &whole); err != nil {
		return gitshelf.Ref{}, false
	}
	return ref, whole
}

// release removes parked work from the server, unless it has changed there.
func (c *checkout) release(ctx context.Context, ref gitshelf.Ref) error {
	if _, err := c.push(ctx, ":"+ref.Name, "--no-verify", "--force-with-lease="+ref.Name+":"+ref.ID); err != nil {
		return err
	}
	return os.RemoveAll(c.heldFile())
}

// UnparkUsage is the command line of Unpark.
const UnparkUsage = "unpark [--keep] [REF]"

const unparkHelp = `List the work that sandboxes left unpushed, or bring one REF of it back into this
checkout as it was, and remove it from the server.

  --keep  leave it on the server too`

// Unpark is the command that lists parked work, or brings it back.
func Unpark(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("unpark", flag.ContinueOnError)
	keep := flags.Bool("keep", false, "")
	if helped, err := parse(flags, args, UnparkUsage, unparkHelp, stdout); helped || err != nil {
		return err
	}
	if flags.NArg() > 1 {
		return misused("unpark takes one ref, after its flags", UnparkUsage)
	}
	c, err := find(ctx, stderr)
	if err != nil {
		return err
	}
	parked, err := c.listRemote(ctx, wire.ParkedRefs+"*")
	if err != nil {
		return err
	}
	if flags.NArg() == 0 {
		c.printParked(parked, stdout)
		return nil
	}
	wanted := wire.ParkedRefs + strings.TrimPrefix(flags.Arg(0), wire.ParkedRefs)
	at := slices.IndexFunc(parked, func(ref gitshelf.Ref) bool { return ref.Name == wanted })
	if at < 0 {
		return refusal.New(gitshelf.ErrNotFound, "nothing is parked at %q", wanted).
			Fix("see what is with:\n  gitshelf-sandbox unpark")
	}
	err = c.withLock(ctx, func() error {
		// The checkout had this work once, and may have dropped it since.
		if held, whole := c.heldWork(); held == parked[at] && whole {
			if err := c.restore(ctx, held, true); err != nil {
				return err
			}
		}
		return c.unpark(ctx, parked[at], *keep)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Restored %s in %s.\n", wanted, c.Dir)
	return nil
}

func (c *checkout) printParked(parked []gitshelf.Ref, stdout io.Writer) {
	if len(parked) == 0 {
		c.notice("No work is parked.")
	}
	for _, ref := range parked {
		fmt.Fprintln(stdout, ref.Name)
	}
}

// unpark can be repeated after a crash at any point, since the server keeps the
// work until the checkout has all of it.
func (c *checkout) unpark(ctx context.Context, ref gitshelf.Ref, keep bool) error {
	if held, whole := c.heldWork(); held != ref || !whole {
		if err := c.restore(ctx, ref, held == ref); err != nil {
			return err
		}
	}
	if !keep {
		err := c.release(ctx, ref)
		if err == nil || ctx.Err() != nil {
			return err
		}
		c.notice("The work is here, and %s also stays on the server: %s", ref.Name, reasonOf(err))
		return nil
	}
	return os.RemoveAll(c.heldFile())
}
