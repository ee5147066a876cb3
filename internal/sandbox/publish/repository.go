package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
)

// repository is the bare repository of one push. It has no hook, no index and
// no commit at HEAD, so there is nowhere for git or git-lfs to find attributes,
// a .lfsconfig or submodules.
type repository struct {
	dir    string
	runner *git.Runner
	git    gitquery.Git
	// cache is the repository that this one borrows from.
	cache gitquery.Git
}

// emptyTree is known to every repository.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

func newRepository(ctx context.Context, scratch, cache string) (*repository, error) {
	runner, err := git.NewRunner(ctx, git.Options{Processes: 2})
	if err != nil {
		return nil, err
	}
	if scratch, err = filepath.Abs(scratch); err != nil {
		return nil, err
	}
	objects, err := filepath.Abs(filepath.Join(cache, "objects"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, err
	}
	// The name is new each time, as a killed publisher's git may still be writing to the last.
	dir, err := os.MkdirTemp(scratch, "push")
	if err != nil {
		return nil, err
	}
	r := &repository{dir: dir, runner: runner}
	r.git, r.cache = r.at(ctx, dir), r.at(ctx, cache)
	if err := r.git(nil, nil, "init", "--quiet", "--bare", "--template=", "--initial-branch=unborn"); err != nil {
		return nil, err
	}
	return r, os.WriteFile(filepath.Join(dir, "objects", "info", "alternates"), []byte(objects+"\n"), 0o600)
}

func (r *repository) at(ctx context.Context, dir string) gitquery.Git {
	return func(stdin io.Reader, stdout io.Writer, args ...string) error {
		// A small delta can claim a huge result, which git would build in memory.
		return r.runner.Run(ctx, git.Command{GitDir: dir, Args: args, Stdin: stdin, Stdout: stdout, Env: []string{"GIT_ALLOC_LIMIT=1g"}})
	}
}

// contains reports whether ancestor is tip, or in its history. "" is in every history.
func (r *repository) contains(tip, ancestor string) (bool, error) {
	if ancestor == "" || tip == "" || ancestor == tip {
		return ancestor == "" || ancestor == tip, nil
	}
	err := r.git(nil, nil, "merge-base", "--is-ancestor", ancestor, tip)
	if exit, ok := errors.AsType[*git.ExitError](err); ok && exit.Status == 1 {
		return false, nil
	}
	return err == nil, err
}

// forkPoint returns where two histories part, or the empty tree if they never met.
func (r *repository) forkPoint(a, b string) (string, error) {
	fork, err := r.git.Text(nil, "merge-base", a, b)
	if git.Exited(err, 1) {
		return emptyTree, nil
	}
	return fork, err
}

func (r *repository) write(kind, content string) (string, error) {
	return r.git.Text(strings.NewReader(content), "hash-object", "-w", "-t", kind, "--stdin")
}

// upstream is what the remote has now.
type upstream struct {
	// tips are the commits of its branches and tags, and the base.
	tips []string
	// branch and base are commits, or "".
	branch, base string
	// baseBranch is the branch that base is, or will be, the tip of.
	baseBranch string
	// former are the commits of the sandbox's branch that upstream no longer has.
	former []string
}

const fetched = "refs/upstream/"

// seedRefs starts from the cache's refs. The fetch then writes only those that
// differ, and not a file for each of a large repository's branches and tags.
func (p *push) seedRefs() error {
	refs, err := p.cache.Text(nil, "for-each-ref", "--format=%(objectname) "+fetched+"%(refname:lstrip=1)", "refs/heads", "refs/tags")
	if err != nil || refs == "" {
		return err
	}
	return os.WriteFile(filepath.Join(p.dir, "packed-refs"), []byte(refs+"\n"), 0o600)
}

func (p *push) survey(ctx context.Context) (up upstream, err error) {
	if err := p.fetch(ctx, "+refs/heads/*:"+fetched+"heads/*", "+refs/tags/*:"+fetched+"tags/*"); err != nil {
		return up, err
	}
	if up.tips, err = p.git.Lines(nil, "rev-list", "--no-walk=unsorted", "--glob="+fetched); err != nil {
		return up, err
	}
	if err := p.checkRelated(up); err != nil {
		return up, err
	}
	if up.branch, err = p.git.Ref(fetched + "heads/" + p.Branch); err != nil {
		return up, err
	}
	if up.base, up.baseBranch, err = p.findBase(p.Base); err != nil {
		return up, fmt.Errorf("find what %s was cut from: %w", p.Branch, err)
	}
	if up.base != "" {
		up.tips = append(up.tips, up.base)
	}
	up.former, err = p.formerCommits(up)
	return up, err
}

// findBase falls back on the default branch when the slot's ref is gone, as a merged branch is.
func (p *push) findBase(ref string) (base, branch string, err error) {
	name, isDefault := ref, ref == "" || ref == "HEAD"
	if isDefault {
		if name, err = p.cache.Text(nil, "branch", "--show-current"); err != nil || name == "" {
			return "", "", err
		}
	}
	base, err = p.git.Commit(fetched+"heads/"+name, fetched+"tags/"+name, fetched+strings.TrimPrefix(name, "refs/"))
	if err == nil && base == "" {
		// A commit's id is looked up where the sandbox can have put nothing.
		base, err = p.cache.Commit(name)
	}
	if err == nil && base == "" && !isDefault {
		return p.findBase("")
	}
	return base, strings.TrimPrefix(name, "refs/heads/"), err
}
