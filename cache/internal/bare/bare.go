// Package bare runs git in a cached repository. Nothing here deletes an object.
package bare

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
)

// Repo is a cached repository, for one piece of work.
type Repo struct {
	mount.Mount
	// Lock makes the caller the only one at that kind of work.
	Lock *os.File
	// Staging is a folder for that kind of work alone, on the mount's file system.
	Staging string
	// Progress may be nil.
	Progress io.Writer
}

// pinned is written into the config, to bind whoever runs git there by hand.
var pinned = []string{"gc.auto=0", "gc.pruneExpire=never", "maintenance.auto=false"}

var settings = []git.Setting{
	{Key: "core.fsync", Value: "objects,derived-metadata,reference"},
	// Every object then lives in a pack, which is all that Consolidate looks at.
	{Key: "fetch.unpackLimit", Value: "1"},
	{Key: "pack.writeReverseIndex", Value: "false"},
	{Key: "pack.windowMemory", Value: "100m"},
}

func (r Repo) git(args ...string) git.Command {
	return git.Command{GitDir: string(r.Mount), Args: args, Config: settings, Lock: r.Lock}
}

func (r Repo) query(ctx context.Context) gitquery.Git {
	return func(stdin io.Reader, stdout io.Writer, args ...string) error {
		process := r.git(args...)
		process.Stdin, process.Stdout = stdin, stdout
		return process.Run(ctx)
	}
}

// Submodules lists those of a ref that is upstream's own, or with "" of the default branch.
func (r Repo) Submodules(ctx context.Context, ref string) ([]gitquery.Submodule, error) {
	commit, err := r.Upstreams(ctx, ref)
	if commit == "" {
		return nil, err
	}
	return r.query(ctx).Submodules(commit)
}

// PinnedSubmodules lists those of a commit that another repository pins.
func (r Repo) PinnedSubmodules(ctx context.Context, commit string) ([]gitquery.Submodule, error) {
	return r.query(ctx).Submodules(commit)
}

// HasSubmodules reports whether the ref or the default branch has any.
func (r Repo) HasSubmodules(ctx context.Context, ref string) (bool, error) {
	for _, name := range slices.Compact([]string{"", ref}) {
		if all, err := r.Submodules(ctx, name); err != nil || len(all) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

func (r Repo) remote(args ...string) forge.Command {
	return forge.Command{GitDir: string(r.Mount), Args: args, Config: settings, Lock: r.Lock, Progress: r.Progress}
}

// Clone fills the folder, which may be mounted already, with heads and tags.
func (r Repo) Clone(ctx context.Context, remote forge.Remote) error {
	if err := os.RemoveAll(r.Staging); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.Staging) }()

	clone := r.remote("clone", "--bare", "--no-local", "--template=", "--origin=origin")
	for _, setting := range pinned {
		clone.Args = append(clone.Args, "--config="+setting)
	}
	clone.Args = append(clone.Args, "--", remote.Address(), r.Staging)
	clone.GitDir = ""
	if clone.Progress != nil {
		clone.Progress = withoutFolder{r.Progress}
	}
	if err := remote.Run(ctx, clone); err != nil {
		return err
	}
	staged := Repo{Mount: mount.Mount(r.Staging), Lock: r.Lock}
	if err := staged.git("config", "--remove-section", "remote.origin").Run(ctx); err != nil {
		return err
	}
	if err := staged.adoptObjectFormat(ctx, remote); err != nil {
		return err
	}
	return r.moveIn()
}

// adoptObjectFormat mends the clone of an empty SHA-256 repository, which git before
// 2.41 makes a SHA-1 one. It tells the remote's format only in its trace.
func (r Repo) adoptObjectFormat(ctx context.Context, remote forge.Remote) error {
	if refs, err := r.git("for-each-ref", "--count=1").Text(ctx); err != nil || refs != "" {
		return err
	}
	var trace strings.Builder
	err := remote.Run(ctx, forge.Command{Args: []string{"ls-remote", "--heads", forge.Name}, Env: []string{"GIT_TRACE_PACKET=1"}, Progress: &trace})
	if err != nil || !strings.Contains(trace.String(), "object-format=sha256") {
		return err
	}
	if err := r.git("config", "core.repositoryFormatVersion", "1").Run(ctx); err != nil {
		return err
	}
	return r.git("config", "extensions.objectFormat", "sha256").Run(ctx)
}

// moveIn moves the staged clone's files, HEAD last. Until then nobody borrows,
// so what an earlier try left can go.
func (r Repo) moveIn() error {
	entries, err := os.ReadDir(r.Staging)
	if err != nil {
		return err
	}
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "HEAD" }) {
		if err := os.RemoveAll(r.Path(entry.Name())); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(r.Staging, entry.Name()), r.Path(entry.Name())); err != nil {
			return err
		}
	}
	head := filepath.Join(r.Staging, "HEAD")
	if err := syncAll(r.Path("config"), r.Path("objects", "pack"), r.Path("objects"), r.Path(), head); err != nil {
		return err
	}
	return durable.Publish(head, r.Path("HEAD"))
}

func syncAll(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, durable.SyncDir(path))
	}
	return err
}

// withoutFolder drops git's first line, which names the staging folder.
type withoutFolder struct{ to io.Writer }

var cloningInto = regexp.MustCompile(`^Cloning into .*\n`)

func (w withoutFolder) Write(p []byte) (int, error) {
	_, err := w.to.Write(cloningInto.ReplaceAll(p, nil))
	return len(p), err
}
