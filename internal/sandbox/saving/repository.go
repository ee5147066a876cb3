package saving

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/shelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

const (
	objectsFolder = "objects"
	// captureTries is how often a clone is read while the agent's git keeps changing it.
	captureTries = 3
)

// capture is one reading of a clone.
type capture struct {
	*gathering
	source
	trees []*worktree.Tree
	// upstream has the refs that the clone's upstream has, by the clone's names for them.
	upstream map[string]string
	// tips are the commits whose history a restore will find there.
	tips      []string
	rewritten string

	saved   repository
	omitted []string
	// objects are rev-list's lines for the new ones, and largeFiles the LFS objects among them.
	objects    []string
	largeFiles []lfspointer.Pointer
}

// addRepository fails only if the part cannot be written. A clone that cannot be
// read keeps what the chain has of it.
func (g *gathering) addRepository(ctx context.Context, from source) (err error) {
	if !worktree.Exists(from.dir) && !worktree.Exists(from.main) {
		return nil
	}
	var c *capture
	for range captureTries {
		var isSettled bool
		c = &capture{gathering: g, source: from}
		if isSettled, err = c.read(ctx); isSettled && err == nil {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("read %s: %w", nameOf(from.slot), ctx.Err())
	case err != nil:
		g.incomplete = true
		g.leaveOut("%s: its latest changes, as it cannot be read: %s", nameOf(from.slot), refusal.MessageOf(err))
		if earlier, ok := g.saver.Manifest.find(from.slot); ok && g.isAdding {
			g.Repositories = append(g.Repositories, earlier)
		}
		return nil
	}
	for _, what := range c.omitted {
		g.leaveOut("%s: %s", nameOf(from.slot), what)
	}
	if len(c.saved.Worktrees) == 0 {
		return nil
	}
	g.Repositories = append(g.Repositories, c.saved)
	return c.write(ctx)
}

// read reports whether no git command came in between, which may have moved work from a
// place that was yet to be read to one that had been.
func (c *capture) read(ctx context.Context) (isSettled bool, err error) {
	if c.trees, err = c.saver.worktrees(ctx, c.source); err != nil {
		return false, err
	}
	all := c.trees
	before, err := gitState(ctx, all)
	if err != nil {
		return false, err
	}
	findWork := c.findSlotWork
	if c.slot == "" {
		findWork = c.findShelfWork
	}
	hasWork, err := findWork(ctx)
	if err == nil && hasWork {
		err = c.snapshot(ctx, all)
	}
	if err != nil {
		return false, err
	}
	after, err := gitState(ctx, all)
	return after == before, err
}

func (c *capture) findShelfWork(ctx context.Context) (bool, error) {
	work, err := shelf.FindWork(ctx, c.dir)
	c.trees, c.rewritten, c.Outdates, c.omitted = c.trees[:1], work.Rewritten, work.Parked, work.InWorktrees
	if err != nil || !work.Unpushed {
		return false, err
	}
	c.tips, err = c.trees[0].Lines(ctx, "for-each-ref", "--format=%(objectname)", "refs/remotes/origin/")
	return true, err
}

func (c *capture) findSlotWork(ctx context.Context) (bool, error) {
	work, err := export.UnpublishedIn(ctx, c.saver.spec, c.declared)
	if err != nil {
		return false, err
	}
	hasWork := len(work) > 0 || slices.ContainsFunc(c.trees, func(tree *worktree.Tree) bool { return tree.Operation() != "" })
	for _, item := range work {
		if item.Kind == export.Submodule {
			c.omit("the commits in the submodule %q", c.shortName(item.Dir))
		}
	}
	// An idle detached worktree, such as a review's, would only tie the save to commits that upstream may drop.
	own := c.trees[0]
	c.trees = slices.DeleteFunc(slices.Clone(c.trees), func(tree *worktree.Tree) bool {
		return tree != own && tree.Operation() == "" && !slices.ContainsFunc(work, func(item export.Work) bool { return item.Dir == tree.Dir }) &&
			tree.Ask(ctx, "symbolic-ref", "--quiet", "HEAD") == ""
	})
	if !hasWork {
		return false, nil
	}
	return true, c.readCache(ctx)
}

// readCache does not count on the run's own branch, which a forge deletes when it merges it.
func (c *capture) readCache(ctx context.Context) error {
	listing, err := git.Command{GitDir: c.declared.Cache, Args: []string{"for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/", "refs/tags/"}}.Text(ctx)
	c.upstream = map[string]string{}
	for line := range strings.Lines(listing) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(name, "refs/tags/") {
			c.upstream[name] = id
		}
		if name != "refs/heads/"+c.saver.spec.Branch || name == c.defaultBranch() {
			c.tips = append(c.tips, id)
		}
	}
	return err
}

func (c *capture) defaultBranch() string {
	head, _ := os.ReadFile(filepath.Join(c.declared.Cache, "HEAD")) // Without it, more is saved.
	return strings.TrimSpace(strings.TrimPrefix(string(head), "ref: "))
}

func (c *capture) omit(format string, args ...any) {
	c.omitted = append(c.omitted, fmt.Sprintf(format, args...))
}

func (c *capture) shortName(path string) string {
	top := c.main
	if realTop, err := filepath.EvalSymlinks(top); err == nil {
		top = realTop
	}
	return strings.TrimPrefix(path, top+"/")
}

// snapshot writes its objects to a folder of the saver's, which borrows the clone's.
func (c *capture) snapshot(ctx context.Context, all []*worktree.Tree) error {
	objects := c.saver.path(objectsFolder, "of-"+c.slot)
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(c.trees[0].CommonDir, "objects")+"\n"), 0o600); err != nil {
		return err
	}
	var files []string
	for _, tree := range c.trees {
		tree.Git = tree.With("GIT_OBJECT_DIRECTORY=" + objects)
		except, err := c.unfit(ctx, tree, all)
		if err != nil {
			return err
		}
		working, err := tree.WorkingTree(ctx, except...)
		if err != nil {
			return err
		}
		files = append(files, working)
	}
	err := c.captureAll(ctx, files)
	if large, ok := errors.AsType[*tooLarge](err); ok {
		c.omit("its commits, stashes and what is staged, as they hold %q, which is over %s; its other files are saved", large.name, c.limitText())
		err = c.captureFiles(ctx, files)
	}
	return err
}

func (g *gathering) limitText() string { return humanize.IBytes(uint64(g.limit)) }

// unfit lists the uncommitted paths to pass over, and names those that are work.
func (c *capture) unfit(ctx context.Context, tree *worktree.Tree, all []*worktree.Tree) (except []string, _ error) {
	changed, err := tree.Uncommitted(ctx)
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	edited, err := tree.Edited(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range changed {
		path := filepath.Join(tree.Dir, name)
		_, isEdited := slices.BinarySearch(edited, name)
		info, err := os.Lstat(path)
		switch {
		case !isEdited, slices.ContainsFunc(all, func(other *worktree.Tree) bool { return other.Dir == path }):
		case err != nil:
			continue
		case info.IsDir() && worktree.Exists(filepath.Join(path, ".git")):
			c.omit("%q, which is a git repository of its own", c.shortName(path))
		case info.Mode().IsRegular() && info.Size() > c.limit:
			c.omit("%q, which is over %s", c.shortName(path), c.limitText())
		case info.Mode().IsRegular() && !isReadable(path):
			c.omit("%q, which cannot be read", c.shortName(path))
		case !info.Mode().IsRegular() && !info.IsDir() && info.Mode()&os.ModeSymlink == 0:
			c.omit("%q, which is no longer a file", c.shortName(path))
		default:
			continue
		}
		except = append(except, name)
	}
	return except, nil
}

func isReadable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil || errors.Is(err, os.ErrNotExist)
}

func (c *capture) captureAll(ctx context.Context, files []string) error {
	refs, err := c.trees[0].Lines(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(*objecttype)")
	if err != nil {
		return err
	}
	passedOver := map[string]bool{}
	for _, line := range refs {
		fields := strings.Fields(line)
		name, id, target := fields[0], fields[1], fields[len(fields)-1]
		passedOver[name] = c.upstream[name] == id || target != "commit"
		if c.upstream[name] != id && target != "commit" {
			c.omit("%s, which names no commit", name)
		}
	}
	return c.captureEach(ctx, func(i int, tree *worktree.Tree) (string, error) {
		contents := worktree.Contents{Files: files[i]}
		if i == 0 {
			contents.HasRef, contents.Rewritten = func(name string) bool { return !passedOver[name] }, c.rewritten
		}
		return tree.Capture(ctx, contents)
	})
}

// captureFiles takes each worktree's files as changes to the last commit that it shares with upstream.
func (c *capture) captureFiles(ctx context.Context, files []string) error {
	return c.captureEach(ctx, func(i int, tree *worktree.Tree) (string, error) {
		base, err := c.sharedCommit(ctx, tree)
		if err != nil {
			return "", err
		}
		small, err := c.withoutLarge(ctx, tree, base, files[i])
		if err != nil {
			return "", err
		}
		return tree.CaptureFiles(ctx, base, small)
	})
}

// sharedCommit returns "" if there is none.
func (c *capture) sharedCommit(ctx context.Context, tree *worktree.Tree) (string, error) {
	head := tree.Resolve(ctx, "HEAD")
	if head == "" {
		return "", nil
	}
	own, err := tree.Query(ctx).Walk([]string{head}, c.tips, "--first-parent")
	if err != nil || len(own) == 0 {
		return head, err
	}
	return tree.Resolve(ctx, own[len(own)-1]+"^"), nil
}

func (c *capture) withoutLarge(ctx context.Context, tree *worktree.Tree, base, files string) (string, error) {
	var others, removals []string
	if base != "" {
		others = []string{base + "^{tree}"}
	}
	for {
		lines, err := tree.Query(ctx).Walk([]string{files}, others, "--objects")
		if err == nil {
			_, err = c.measure(ctx, lines)
		}
		large, ok := errors.AsType[*tooLarge](err)
		removal := ""
		if ok {
			removal = "0 " + strings.Repeat("0", len(files)) + "\t" + large.name
		}
		if !ok || slices.Contains(removals, removal) {
			return files, err
		}
		c.omit("%q, which is over %s", large.name, c.limitText())
		removals = append(removals, removal)
		if files, err = tree.TreeOf(ctx, files, []string{removal}); err != nil {
			return "", err
		}
	}
}

func (c *capture) captureEach(ctx context.Context, take func(int, *worktree.Tree) (string, error)) error {
	c.saved = repository{Slot: c.slot, URL: c.url}
	var snapshots []string
	for i, tree := range c.trees {
		snapshot, err := take(i, tree)
		if err != nil {
			return err
		}
		saved := savedWorktree{Snapshot: snapshot, Main: isSameFolder(tree.Dir, c.main)}
		if i > 0 {
			saved.Dir = c.placeOf(tree)
		}
		c.saved.Worktrees, snapshots = append(c.saved.Worktrees, saved), append(snapshots, snapshot)
	}
	lines, err := c.trees[0].Query(ctx).Walk(snapshots, c.tips, "--objects")
	if err != nil {
		return err
	}
	c.objects = slices.DeleteFunc(lines, func(line string) bool { return c.part.has[c.key(line)] })
	c.largeFiles, err = c.measure(ctx, c.objects)
	return err
}

func isSameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// placeOf moves a worktree from outside the work folder into its slot's, since only that is sure to be there at a restore.
func (c *capture) placeOf(tree *worktree.Tree) string {
	work, _ := filepath.EvalSymlinks(c.saver.spec.Work) // git's paths have no links
	if dir, err := filepath.Rel(work, tree.Dir); err == nil && filepath.IsLocal(dir) {
		return dir
	}
	return filepath.Join(c.slot, "restored-"+filepath.Base(tree.GitDir))
}
