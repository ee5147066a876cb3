package bare

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/forge"
)

// maxLooseRefs is how many refs may have a file each, which every attach reads.
const maxLooseRefs = 64

// Fetch makes the heads, the tags and HEAD those of the remote.
func (r Repo) Fetch(ctx context.Context, remote forge.Remote) error {
	looseRefs, err := r.clearLeftovers()
	if err != nil {
		return err
	}
	if looseRefs > maxLooseRefs {
		if err := r.git("pack-refs", "--all").Run(ctx); err != nil {
			return err
		}
	}
	defer func() { _ = os.Remove(r.Path("FETCH_HEAD")) }()

	// Pruning comes first, which lets a branch "a" give way to "a/b".
	args := []string{"fetch", "--prune", "--no-tags", forge.Name}
	refspecs := []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	fetch := r.remote(slices.Concat(args, []string{"HEAD"}, refspecs)...)
	fetch.Progress = nil
	err = remote.Run(ctx, fetch)
	if failed, ok := errors.AsType[*forge.Error](err); ok && strings.Contains(failed.Message, "couldn't find remote ref HEAD") {
		fetch.Args = slices.Concat(args, refspecs)
		return remote.Run(ctx, fetch)
	}
	if err != nil {
		return err
	}
	return r.followHead(ctx, remote)
}

// clearLeftovers removes what a killed fetch left, and counts the loose refs.
func (r Repo) clearLeftovers() (looseRefs int, err error) {
	leftovers := []string{r.Path("HEAD.lock"), r.Path("packed-refs.lock"), r.Path("packed-refs.new"), r.Path("shallow.lock")}
	err = filepath.WalkDir(r.Path("refs"), func(path string, entry fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".lock") {
			leftovers = append(leftovers, path)
		} else if err == nil && !entry.IsDir() {
			looseRefs++
		}
		return err
	})
	packs, packsErr := os.ReadDir(r.Path("objects", "pack"))
	for _, entry := range packs {
		if name := entry.Name(); strings.HasPrefix(name, "tmp_") || strings.HasSuffix(name, ".keep") {
			leftovers = append(leftovers, r.Path("objects", "pack", name))
		}
	}
	return looseRefs, errors.Join(err, packsErr, removeAll(leftovers...))
}

func removeAll(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// followHead points HEAD at the remote's default branch. The fetch gave only its
// commit. ls-remote gives the name, but makes a forge list every pull request,
// so it is asked only when the commit is not the tip of exactly one branch.
func (r Repo) followHead(ctx context.Context, remote forge.Remote) error {
	// FETCH_HEAD stands for the first ref that was asked for.
	branch, err := r.git("for-each-ref", "--points-at=FETCH_HEAD", "--format=%(refname)", "refs/heads/").Text(ctx)
	if err == nil && len(strings.Fields(branch)) != 1 {
		branch, err = r.askHead(ctx, remote)
	}
	if err != nil || !strings.HasPrefix(branch, "refs/heads/") {
		return err
	}
	if head, _ := os.ReadFile(r.Path("HEAD")); string(head) == "ref: "+branch+"\n" {
		return nil
	}
	if err := r.git("symbolic-ref", "HEAD", branch).Run(ctx); err != nil {
		return err
	}
	return syncAll(r.Path("HEAD"))
}

func (r Repo) askHead(ctx context.Context, remote forge.Remote) (string, error) {
	listing, err := remote.Output(ctx, r.remote("ls-remote", "--symref", forge.Name, "HEAD"))
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == "ref:" && fields[2] == "HEAD" {
			return fields[1], err
		}
	}
	return "", err
}
