package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/container"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

// handOver gives the writable folders to the user that the container will run
// as, and returns that user: the plan's, else the image's, else our own.
func (r *Runtime) handOver(ctx context.Context, box host.Box, imageUser string) (user string, err error) {
	user = cmp.Or(box.Plan.User, imageUser, fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()))
	security, err := engineOf(box).output(ctx, "info", "--format", "{{.SecurityOptions}}")
	if err != nil {
		return "", err
	}
	// Under these, an id in the container is another on the host.
	remapped := strings.Contains(security, "rootless") || strings.Contains(security, "userns")

	direct := container.Handover{Folders: box.Mounts.Writable()}
	args := []string{"--user", user}
	if group := box.Plan.WorkGroup; group != nil {
		direct.Shared, direct.SharedGroup = box.Mounts.Work, *group
		args = append(args, "--shared", sandbox.WorkDir, "--group", strconv.Itoa(*group))
	}
	if _, err := fmt.Sscanf(user, "%d:%d", &direct.UID, &direct.GID); err == nil && !remapped && direct.Apply() == nil {
		return user, nil
	}
	return user, r.own(ctx, box, args)
}

// takeBack makes what another user left in the writable folders ours to delete.
func (r *Runtime) takeBack(ctx context.Context, box host.Box) error {
	if os.Getuid() == 0 || !slices.ContainsFunc(box.Mounts.Writable(), holdsForeignFolder) {
		return nil
	}
	return r.own(ctx, box, []string{"--like", sandbox.RunDir})
}

func holdsForeignFolder(root string) bool {
	err := filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			return fs.ErrPermission
		}
		return err
	})
	return errors.Is(err, fs.ErrPermission)
}

// own runs the helper as root in a short-lived container, which is how someone
// who is not root changes a folder's owner.
func (r *Runtime) own(ctx context.Context, box host.Box, args []string) error {
	view := r.View(box)
	var sources, targets []string
	for i, folder := range box.Mounts.Writable() {
		// A removal that was cut short has deleted some already.
		if _, err := os.Lstat(folder); err == nil {
			sources, targets = append(sources, folder), append(targets, view.Writable()[i])
		}
	}
	_, err := engineOf(box).output(ctx, slices.Concat(
		[]string{"run", "--rm", "--network", "none", "--user", "0:0", "--entrypoint", helperFile, "--no-healthcheck"},
		mountArgs(sources, targets, false),
		mountArgs([]string{box.Mounts.Run, box.Mounts.Helper}, []string{view.Run, view.Helper}, true),
		[]string{"--", box.Plan.Image, "own"}, args, targets,
	)...)
	if err != nil {
		return fmt.Errorf("change the owner of sandbox %s's folders: %w", box.Plan.Name, err)
	}
	return nil
}
