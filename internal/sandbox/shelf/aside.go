package shelf

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// settle deals with a push that conflicted, and returns the tip to go on from.
// Reason is the server's.
func (c *checkout) settle(ctx context.Context, head, tip, reason string, stdout io.Writer) (string, error) {
	merged, conflicts, err := c.tryMerge(ctx, tip, head)
	if err != nil {
		return "", err
	}
	if err := c.checkNotEdited(ctx, head, merged, conflicts); err != nil {
		return "", err
	}
	if len(conflicts) > 0 {
		err = c.setAside(ctx, head, tip, conflicts, joinedByServer(conflicts, reason), stdout)
	} else {
		err = c.pushMerge(ctx, head, tip, merged)
	}
	if err != nil {
		return "", err
	}
	return c.fetchMain(ctx)
}

// joinedByServer returns the files that conflict here and not on the server, which keeps the
// lines that both sides add. It returns none unless the reason names all of the server's conflicts.
func joinedByServer(conflicts []string, reason string) []string {
	joined := slices.DeleteFunc(slices.Clone(conflicts), func(name string) bool {
		return strings.Contains(reason, fmt.Sprintf("%.300q", strings.ToValidUTF8(name, "\uFFFD")))
	})
	if len(joined) == len(conflicts) || strings.Contains(reason, `" and more`) {
		return nil
	}
	return joined
}

// pushMerge lands what merges here and not on the server, which has no merge driver of the clone's own.
func (c *checkout) pushMerge(ctx context.Context, head, tip, merged string) error {
	commit, err := c.CommitTree(ctx, "Merge main", merged, head, tip)
	if err != nil {
		return err
	}
	if err = c.pushMade(ctx, commit); conflictItem(err) != "" {
		return errOvertaken
	}
	return err
}

// setAside leaves a conflict to a person.
//
// The work that only adds lands now, as a commit of its own. That is a parent of
// the kept commit, so only the remainder is left for the person to merge, whatever
// becomes of the other files meanwhile.
func (c *checkout) setAside(ctx context.Context, head, tip string, conflicts, joined []string, stdout io.Writer) error {
	conflicts = without(conflicts, joined)
	d, err := c.divide(ctx, head, tip, conflicts)
	if err != nil {
		return err
	}
	d.joined = joined
	kept, outcome := head, "So are any other changes of those commits"
	if withRest, err := c.landRest(ctx, head, tip, d); err != nil {
		c.notice("The changes that do not conflict could not land: %s", reasonOf(err))
	} else if withRest != "" {
		kept, outcome = withRest, "Your other changes have landed"
	}
	if len(d.waiting) > 0 {
		outcome = "Whatever removes or moves text waits with it: " + listPaths(d.waiting)
		if kept != head {
			outcome += ". Your other changes have landed"
		}
	}
	err = c.pushMade(ctx, kept, "--push-option="+wire.SetAsideOption)
	item := conflictItem(err)
	if item == "" {
		return err
	}
	fmt.Fprintf(stdout, "Someone else also changed %s, so a person will merge it: attention item %s.\n"+
		"Your version is safe on the server, and in commit %.12s here. %s.\n"+
		"The checkout has main's version until a later sync brings the result. Carry on.\n", listPaths(conflicts), item, kept, outcome)
	return nil
}

// tryMerge returns the merged tree and its conflicts, and leaves the checkout alone.
func (c *checkout) tryMerge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	records, err := c.Records(ctx, "-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	if len(records) == 0 {
		return "", nil, fmt.Errorf("merge with main: %w", err)
	}
	for _, name := range records[1:] {
		name = strings.TrimSuffix(strings.TrimSuffix(name, "~"+ours), "~"+theirs)
		if !isManifest(name) {
			conflicts = append(conflicts, name)
		}
	}
	return records[0], slices.Compact(conflicts), nil
}

// checkNotEdited keeps a thread's unfinished edit from being parted from the
// commits that it builds on.
func (c *checkout) checkNotEdited(ctx context.Context, head, merged string, conflicts []string) error {
	uncommitted, err := c.Uncommitted(ctx)
	if err != nil {
		return err
	}
	moving, err := c.Changed(ctx, head, merged)
	if blocked := slices.DeleteFunc(intersect(uncommitted, append(moving, conflicts...)), isManifest); len(blocked) > 0 {
		return refusal.New(gitshelf.ErrConflict, "your commits conflict with main and are kept on the server, but pulling would overwrite uncommitted changes to %s", listPaths(blocked)).
			Fix("%s", commitAllFix)
	}
	return err
}
