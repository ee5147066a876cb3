package saving

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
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
		if earlier, ok := g.saver.Manifest.find(from.slot); ok {
			g.Repositories, g.needsChain = append(g.Repositories, earlier), true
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
	for _, tree := range c.trees {
		c.nameClosedFolders(ctx, tree)
	}
	if err == nil && hasWork {
		err = c.snapshot(ctx, all)
	}
	if err != nil {
		return false, err
	}
	after, err := gitState(ctx, all)
	return after == before, err
}

var closedFolder = regexp.MustCompile(`could not open directory '(.*)': Permission denied`)

// nameClosedFolders tells of those that git passes over with only a warning.
func (c *capture) nameClosedFolders(ctx context.Context, tree *worktree.Tree) {
	var warnings strings.Builder
	_ = tree.WatchedBy(&warnings).Run(ctx, "ls-files", "--others", "--exclude-standard") // The capture meets the same failure.
	for _, match := range closedFolder.FindAllStringSubmatch(warnings.String(), -1) {
		c.omit("%q, which cannot be read", c.shortName(filepath.Join(tree.Dir, match[1])))
	}
}

func (c *capture) findShelfWork(ctx context.Context) (bool, error) {
	work, err := shelf.FindWork(ctx, c.dir)
	c.trees, c.rewritten, c.Outdates, c.omitted = c.trees[:1], work.Rewritten, work.Parked, work.InWorktrees
	if err != nil || !work.Unpushed {
		return false, err
	}
	// Any other branch may be deleted.
	c.tips, err = c.trees[0].Lines(ctx, "for-each-ref", "--format=%(objectname)", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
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
	if err := c.readCache(ctx); err != nil || hasWork {
		return true, err
	}
	return c.hasOwnRefs(ctx)
}

// readCache counts only on what lasts: tags, the default branch, and what the slot is cut
// from. A forge deletes other branches as it merges them, the run's own too.
func (c *capture) readCache(ctx context.Context) error {
	listing, err := git.Command{GitDir: c.declared.Cache, Args: []string{"for-each-ref", "--format=%(HEAD) %(refname) %(objectname)", "refs/heads/", "refs/tags/"}}.Text(ctx)
	c.upstream = map[string]string{}
	for line := range strings.Lines(listing) {
		name, id, _ := strings.Cut(strings.TrimSpace(line[len("* "):]), " ")
		isTag := strings.HasPrefix(name, "refs/tags/")
		if isTag {
			c.upstream[name] = id
		}
		if isTag || line[0] == '*' || name == c.declared.Ref || name == "refs/heads/"+c.declared.Ref {
			c.tips = append(c.tips, id)
		}
	}
	return err
}

// hasOwnRefs looks for notes, annotated tags and the like, which no push publishes.
func (c *capture) hasOwnRefs(ctx context.Context) (bool, error) {
	refs, err := c.trees[0].Lines(ctx, "for-each-ref", "--format=%(refname) %(objectname)")
	var ids []string
	for _, line := range refs {
		name, id, _ := strings.Cut(line, " ")
		isElse := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if c.upstream[name] != id && !slices.ContainsFunc([]string{"refs/heads/", "refs/remotes/", "refs/gitshelf/"}, isElse) {
			ids = append(ids, id)
		}
	}
	if err != nil || len(ids) == 0 {
		return false, err
	}
	found, err := git.Command{GitDir: c.declared.Cache, Args: []string{"cat-file", "--batch-check=%(objecttype)"}, Stdin: gitquery.Input(ids)}.Text(ctx)
	return strings.Contains(found, " missing"), err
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
