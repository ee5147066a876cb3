package bare

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git/forge"
)

// fullID is the length of a SHA-1 id. A remote knows no shorter one.
const fullID = 40

// FetchChange fetches a mount.ChangeRef. One that the remote lacks is no failure.
func (r Repo) FetchChange(ctx context.Context, remote forge.Remote, ref string) error {
	return r.fetchInto(ctx, remote, ref, ref)
}

// FetchCommit looks for a commit that no branch or tag has: as the head of a pull
// request, and else by its id. One that the remote lacks is no failure.
func (r Repo) FetchCommit(ctx context.Context, remote forge.Remote, id string) error {
	listing, err := remote.Output(ctx, r.remote(append([]string{"ls-remote", forge.Name}, mount.ChangeHeads()...)...))
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(listing)) {
		if tip, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(tip, id) && mount.ChangeRef(ref) == ref {
			return r.FetchChange(ctx, remote, ref)
		}
	}
	if len(id) < fullID {
		return nil
	}
	return r.fetchInto(ctx, remote, id, "refs/commits/"+id)
}

func (r Repo) fetchInto(ctx context.Context, remote forge.Remote, source, ref string) error {
	if _, err := r.clearLeftovers(); err != nil {
		return err
	}
	err := remote.Run(ctx, r.remote("fetch", "--no-tags", "--no-write-fetch-head", forge.Name, "+"+source+":"+ref))
	if failed, ok := errors.AsType[*forge.Error](err); ok {
		for _, absent := range []string{"couldn't find remote ref", "not our ref", "unadvertised object"} {
			if strings.Contains(failed.Message, absent) {
				return nil
			}
		}
	}
	return err
}

// Upstreams returns the commit that a ref names, or with "" the default branch's. It
// returns "" for a pull request's ref, and for an id that neither the default branch nor
// a tag reaches. Anyone can open a pull request, and a run can publish a branch on top of
// it, so its files have no say in where a credential is spent.
func (r Repo) Upstreams(ctx context.Context, ref string) (string, error) {
	if ref == "" {
		return "HEAD", nil
	}
	found, err := r.Resolve(ctx, mount.Wanted{Ref: ref})
	if err != nil || found.Change != "" {
		return "", err
	}
	if id := mount.ObjectID(ref); id == "" || !strings.HasPrefix(found.Start, id) {
		return found.Start, nil
	}
	beyond, err := r.git("rev-list", "--max-count=1", found.Start, "--not", "--tags", cmp.Or(found.Head, "--tags")).Text(ctx)
	if err != nil || beyond != "" {
		return "", err
	}
	return found.Start, nil
}
