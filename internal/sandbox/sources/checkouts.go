// Package sources ties lessons to the code in a sandbox, which the server never sees.
//
// A source's version is the git id of its content, so it is the same before and after a
// commit, a rebase or a squash. Its commit is the published one on which the writer's work
// stood. A checkout that has that commit and other content has moved on. One that lacks it
// has moved on only if its own history held the version; otherwise it is older, or on another branch.
package sources

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// checkout is a worktree of a code repository.
type checkout struct {
	git worktree.Git
	// identities are those of its remotes, origin's first. There is at least one.
	identities []string
	// slot is its slot's name, and ref what that is cut from. Either may be "".
	slot, ref string
}

// Checkouts is the code at hand: the worktree that the caller is in, and then the slots.
type Checkouts struct {
	all       []*checkout
	inSandbox bool
	// shelf is the identity of the shelf, whose clone is no code.
	shelf string
}

// Find looks around, for the lessons of a project.
func Find(ctx context.Context, project api.Project) (found Checkouts) {
	found.shelf = identityOf(project.Server + "/" + project.Name)
	here := found.open(ctx, ".")
	if here != nil {
		found.all = append(found.all, here)
	}
	spec, err := sandbox.Load()
	found.inSandbox = err == nil
	for _, slot := range spec.Slots {
		dir, err := filepath.EvalSymlinks(spec.BranchDir(slot))
		identity := identityOf(slot.URL)
		if err != nil || identity == "" || !worktree.Exists(filepath.Join(dir, ".git")) {
			continue
		}
		c := &checkout{git: gitIn(dir), identities: []string{identity}, slot: slot.Name, ref: slot.Ref}
		if here != nil && here.git.Dir == dir {
			*here = *c
		} else {
			found.all = append(found.all, c)
		}
	}
	return found
}

// gitIn never fetches, as git would in a partial clone for an id that a lesson made up.
func gitIn(dir string) worktree.Git {
	return worktree.Git{Dir: dir}.With("GIT_NO_LAZY_FETCH=1", "GIT_LITERAL_PATHSPECS=1")
}

// open returns nil unless dir is in a worktree of code that has a remote.
func (cs Checkouts) open(ctx context.Context, dir string) *checkout {
	root := gitIn(dir).Ask(ctx, "rev-parse", "--show-toplevel")
	if root == "" {
		return nil
	}
	c := &checkout{git: gitIn(root)}
	remotes, _ := c.git.Records(ctx, "config", "-z", "--get-regexp", `^remote\..*\.url$`) // It fails if there is none.
	for _, remote := range remotes {
		key, address, _ := strings.Cut(remote, "\n")
		if identity := identityOf(address); identity != "" && key == "remote.origin.url" {
			c.identities = slices.Insert(c.identities, 0, identity)
		} else if identity != "" {
			c.identities = append(c.identities, identity)
		}
	}
	if len(c.identities) == 0 || slices.Contains(c.identities, cs.shelf) {
		return nil
	}
	return c
}

// identityOf is "" for what is no URL. It holds no password.
func identityOf(address string) string {
	// git would read the port of an identity as the start of an SSH path.
	if u, err := repourl.Parse(address); err == nil && !hostPort.MatchString(address) {
		return u.Identity()
	}
	identity, _ := repourl.ParsePrefix(address)
	return string(identity)
}

var hostPort = regexp.MustCompile(`^([^/@]*):\d+/`)

// isOf also takes the end of a path, such as acme/app. It ignores letter case and the port,
// which a forge's SSH and HTTPS do not share. A namesake has another history, so is never found stale.
func (c *checkout) isOf(identity string) bool {
	loose := func(identity string) string {
		return "/" + strings.TrimPrefix(strings.ToLower(hostPort.ReplaceAllString(identity, "$1/")), "/")
	}
	return identity != "" && slices.ContainsFunc(c.identities, func(own string) bool { return strings.HasSuffix(loose(own), loose(identity)) })
}

// of returns the first checkout of a repository, or nil.
func (cs Checkouts) of(repository string) *checkout {
	identity := identityOf(repository)
	for _, c := range cs.all {
		if c.isOf(identity) {
			return c
		}
	}
	return nil
}

// defaultBranch returns its tip as last fetched, or "".
func (c *checkout) defaultBranch(ctx context.Context) string {
	return c.firstCommit(ctx, "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master")
}

// published returns the newest commit of HEAD's that a squash or a rebase will leave alone, or "".
func (c *checkout) published(ctx context.Context) string {
	var upstream string
	if c.ref != "" {
		upstream = c.firstCommit(ctx, "refs/remotes/origin/"+c.ref, c.ref)
	}
	if upstream == "" {
		upstream = c.defaultBranch(ctx)
	}
	return c.git.Ask(ctx, "merge-base", "HEAD", cmp.Or(upstream, "HEAD"))
}

func (c *checkout) firstCommit(ctx context.Context, names ...string) string {
	for i := range names {
		names[i] += "^{commit}"
	}
	found, _ := c.lookUp(ctx, names) // None is found then.
	for _, name := range names {
		if found[name].id != "" {
			return found[name].id
		}
	}
	return ""
}

type object struct{ id, kind string }

// lookUp resolves any number of names in one process. Those that name nothing are left out.
func (c *checkout) lookUp(ctx context.Context, names []string) (map[string]object, error) {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		return name == "" || strings.ContainsAny(name, "\r\n\x00")
	})
	if len(names) == 0 {
		return nil, nil
	}
	lines, err := c.git.Given(strings.Join(names, "\n")+"\n").Lines(ctx, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	found := map[string]object{}
	for i, line := range lines[:min(len(lines), len(names))] {
		if id, kind, _ := strings.Cut(line, " "); slices.Contains([]string{"blob", "tree", "commit"}, kind) {
			found[names[i]] = object{id, kind}
		}
	}
	return found, err
}

// isPlainPath keeps what a lesson cites inside the checkout, and from being git's syntax.
func isPlainPath(name string) bool {
	return filepath.IsLocal(name) && name == filepath.Clean(name) && name != "." && !strings.ContainsAny(name, "\r\n\x00") &&
		name[0] != '"' && !slices.Contains(strings.Split(name, "/"), ".git")
}

// committed returns the id of each path that a commit has.
func (c *checkout) committed(ctx context.Context, commit string, paths []string) (map[string]string, error) {
	names := make([]string, len(paths))
	for i, name := range paths {
		names[i] = commit + ":" + name
	}
	found, err := c.lookUp(ctx, names)
	ids := map[string]string{}
	for name, object := range found {
		ids[strings.TrimPrefix(name, commit+":")] = object.id
	}
	return ids, err
}

// working is committed for HEAD with the uncommitted work. A folder counts as it is committed,
// and so does a file that a sparse checkout leaves out.
func (c *checkout) working(ctx context.Context, paths []string) (map[string]string, error) {
	ids, err := c.committed(ctx, "HEAD", paths)
	if err != nil {
		return nil, err
	}
	touched := map[string]bool{}
	if len(ids) > 0 {
		names, err := c.git.Records(ctx, "diff-index", "-z", "--name-only", "--ignore-submodules", "HEAD", "--")
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			touched[name] = true
		}
	}
	root, err := os.OpenRoot(c.git.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	var files []string
	for _, name := range paths {
		if ids[name] != "" && !touched[name] {
			continue
		}
		if info, err := root.Lstat(name); err != nil {
			delete(ids, name)
		} else if info.Mode().IsRegular() {
			files = append(files, name)
		}
	}
	if len(files) == 0 {
		return ids, nil
	}
	hashes, err := c.git.Given(strings.Join(files, "\n")+"\n").Lines(ctx, "hash-object", "--stdin-paths")
	for i, hash := range hashes {
		ids[files[i]] = hash
	}
	return ids, err
}
