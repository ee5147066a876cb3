package slot

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git"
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

// clearRenamed deletes the tracking refs that are in the way of upstream's branches, as "a" is after
// a rename to "a/b". They would fail every fetch. git's own pruning can also delete the agent's tags.
func (o origin) clearRenamed(ctx context.Context) error {
	upstreams, err := git.Command{GitDir: o.mount.Path(), Args: []string{"for-each-ref", "--format=%(refname:lstrip=2)", heads}}.Text(ctx)
	if err != nil {
		return err
	}
	isBranch, isFolder := map[string]bool{}, map[string]bool{}
	for _, branch := range strings.Fields(upstreams) {
		isBranch[branch] = true
		for _, folder := range foldersOf(branch) {
			isFolder[folder] = true
		}
	}
	tracked, err := callersGit(ctx, "for-each-ref", "--format=%(refname:lstrip=3)", tracking)
	for _, name := range strings.Fields(tracked) {
		if err == nil && (isFolder[name] || slices.ContainsFunc(foldersOf(name), func(folder string) bool { return isBranch[folder] })) {
			_, err = callersGit(ctx, "update-ref", "--no-deref", "-d", tracking+name)
		}
	}
	return err
}

func foldersOf(branch string) (folders []string) {
	for folder := path.Dir(branch); folder != "."; folder = path.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}
