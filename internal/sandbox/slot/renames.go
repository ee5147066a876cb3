package slot

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
)

const tracking = "refs/remotes/origin/"

// followDefaultBranch moves origin/HEAD to upstream's default branch. If the
// former one is gone, as after a rename, the branches that pulled it pull the new one.
func (o origin) followDefaultBranch(ctx context.Context, notices io.Writer) error {
	if o.declared.Name == "" {
		return nil
	}
	head, _ := os.ReadFile(filepath.Join(o.spec.CloneDir(o.declared), ".git", tracking, "HEAD"))
	former, isKnown := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: "+tracking)
	now := o.mount.DefaultBranch()
	if !isKnown || now == "" || now == former {
		return nil
	}
	found, err := o.mount.Resolve(ctx, mount.Wanted{Branch: former})
	if err != nil {
		return err
	}
	if found.Follows != former {
		// With none to change, git fails.
		merges, _ := callersGit(ctx, "config", "--name-only", "--fixed-value", "--get-regexp", `^branch\..*\.merge$`, heads+former)
		for _, key := range strings.Fields(merges) {
			if remote, _ := callersGit(ctx, "config", "--get", strings.TrimSuffix(key, "merge")+"remote"); remote != "origin" {
				continue
			}
			if _, err := callersGit(ctx, "config", key, heads+now); err != nil {
				return err
			}
		}
		fmt.Fprintf(notices, "note: upstream's default branch %s is now %s, which the next git pull follows\n", former, now)
	}
	_, err = callersGit(ctx, "symbolic-ref", tracking+"HEAD", tracking+now)
	return err
}
