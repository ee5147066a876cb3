package export

import (
	"context"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

const (
	heads = "refs/heads/"
	// publishedRef is the sandbox's commit that was last published.
	publishedRef = "refs/gitshelf/published"
	// copiedRefs has a ref for each push that was signed or squashed. It is named
	// after upstream's copy, and points to the sandbox's commit.
	copiedRefs = "refs/gitshelf/copied/"
)

// Receipt says that upstream has the work of one of the sandbox's commits,
// though perhaps under other ids.
type Receipt struct {
	Slot   string `json:"slot"`
	Commit string `json:"commit"`
	// Copy is the commit of upstream's branch that stands for it, which may be
	// Commit itself. Tip is that branch's. Both are "" while there is no such branch.
	Copy string `json:"copy,omitempty"`
	Tip  string `json:"tip,omitempty"`
}

// Note keeps a receipt, so that Unpublished leaves that work out, and git pull
// follows the published branch. It moves no branch, as the agent may be at work.
func Note(ctx context.Context, spec sandbox.Spec, receipt Receipt) error {
	c, err := find(ctx, spec, receipt.Slot)
	if err != nil {
		return err
	}
	if err := c.setRef(publishedRef, receipt.Commit); err != nil || receipt.Copy == "" {
		return err
	}
	if receipt.Copy != receipt.Commit {
		if err := c.setRef(copiedRefs+receipt.Copy, receipt.Commit); err != nil {
			return err
		}
	}
	if receipt.Copy == receipt.Tip {
		if err := c.track(receipt.Copy); err != nil {
			return err
		}
	}
	return Follow(ctx, spec, c.slot, spec.Branch)
}

// track moves the tracking ref to upstream's tip, if the cache can get that. The original of a
// copy must not stand in: git pull --rebase would take it for the fork point, and replay the copy.
func (c clone) track(tip string) error {
	known, err := c.git.Commit(tip)
	if err == nil && known == "" && mount.Mount(c.slot.Cache).Ask(c.ctx, mount.Request{Verb: mount.Refresh}) == nil {
		known, err = c.git.Commit(tip)
	}
	if known == "" {
		return err
	}
	return c.setRef(TrackingRef(c.spec.Branch), known)
}

func (c clone) setRef(name, id string) error {
	return c.git(nil, nil, "update-ref", "--no-deref", "-m", "update by push", "--", name, id)
}

// TrackingRef is where a slot keeps what it last saw of one of upstream's branches.
func TrackingRef(branch string) string { return "refs/remotes/origin/" + branch }

// Follow makes a plain git pull on a local branch take upstream's branch of the run.
func Follow(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot, local string) error {
	c := open(ctx, spec, slot)
	for _, setting := range []git.Setting{{Key: "branch." + local + ".remote", Value: "origin"}, {Key: "branch." + local + ".merge", Value: c.ref()}} {
		if now, _ := c.git.Text(nil, "config", "--get-all", setting.Key); now == setting.Value {
			continue
		}
		if err := c.git(nil, nil, "config", "--replace-all", setting.Key, setting.Value); err != nil {
			return err
		}
	}
	return LetPullMerge(ctx, spec, slot)
}

// LetPullMerge chooses how git pull joins the agent's commits with a reviewer's, unless
// the agent or its image has chosen. Left to itself, git refuses to.
func LetPullMerge(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot) error {
	c := open(ctx, spec, slot)
	if err := c.git(nil, nil, "config", "--get-regexp", `^pull\.(rebase|ff)$`); !git.Exited(err, 1) {
		return err
	}
	return c.git(nil, nil, "config", "pull.rebase", "false")
}
