package bare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// Stores returns the addresses of the LFS stores that the .lfsconfig of each ref
// names, and then that of the default branch. The last resort is "", the
// repository's own, which holds the objects from before there was such a file.
// A run's branch has no say, since an agent may have written its file.
func (r Repo) Stores(ctx context.Context, own repourl.URL, refs ...string) (addresses []string, _ error) {
	add := func(address string) {
		if lfsstore.IsOwn(own, address) {
			address = ""
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	for _, ref := range slices.Compact(append(slices.Clone(refs), "")) {
		commit, err := r.Upstreams(ctx, ref)
		if err != nil {
			return nil, err
		}
		stores, err := lfsstore.Read(r.query(ctx), cmp.Or(commit, "HEAD"))
		if err != nil {
			return nil, err
		}
		add(stores.Download)
	}
	add("")
	return addresses, nil
}

// FetchObjects caches as many of the LFS objects as it can.
//
// git-lfs runs in a repository of its own, whose one commit holds just their
// pointers. So it sees no .lfsconfig, and its logs stay out of the mount.
func (r Repo) FetchObjects(ctx context.Context, remote forge.Remote, objects []lfspointer.Pointer) error {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return refusal.Failure("git-lfs is not installed").
			Fix("install git-lfs on the machine that holds the cache")
	}
	defer func() { _ = os.RemoveAll(r.Staging) }()
	if err := r.stagePointers(ctx, objects); err != nil {
		return err
	}
	failure := remote.Run(ctx, forge.Command{
		GitDir: r.Staging, Args: []string{"lfs", "fetch", forge.Name, "refs/heads/needed"},
		Lock: r.Lock, Progress: r.Progress,
	})
	for _, object := range objects {
		staged := object.PathIn(filepath.Join(r.Staging, "lfs"))
		if _, err := os.Stat(staged); err == nil {
			if err := r.publish(staged, object); err != nil {
				return err
			}
		}
	}
	return failure
}

func (r Repo) stagePointers(ctx context.Context, objects []lfspointer.Pointer) error {
	if err := os.RemoveAll(r.Staging); err != nil {
		return err
	}
	process := git.Command{GitDir: r.Staging, Args: []string{"init", "--bare", "--template=", "--initial-branch=needed"}, Lock: r.Lock}
	if err := process.Run(ctx); err != nil {
		return err
	}
	var script strings.Builder
	script.WriteString("commit refs/heads/needed\ncommitter gitshelf <> 0 +0000\ndata 0\n")
	for _, object := range objects {
		pointer := string(object.Encode())
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", object.OID, len(pointer), pointer)
	}
	process.Args, process.Stdin = []string{"fast-import", "--quiet"}, strings.NewReader(script.String())
	return process.Run(ctx)
}

// publish moves a downloaded object into the mount, where any user can read it.
func (r Repo) publish(staged string, object lfspointer.Pointer) error {
	path := r.ObjectPath(object)
	if err := durable.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	for dir := filepath.Dir(path); dir != r.Path(); dir = filepath.Dir(dir) {
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	if err := errors.Join(unshare(staged), os.Chmod(staged, 0o444), syncAll(staged)); err != nil {
		return err
	}
	return durable.Publish(staged, path)
}

// unshare replaces a hard link, which git-lfs takes from a local remote, with a copy.
func unshare(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil || stat.Nlink == 1 {
		return err
	}
	copied, err := durable.Stage(filepath.Dir(path), 0o444, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
	if err != nil {
		return err
	}
	return os.Rename(copied, path)
}
