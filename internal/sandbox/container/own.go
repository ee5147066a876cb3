package container

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Owner is a user and a group, by id.
type Owner struct{ UID, GID int }

// Handover gives folders to the user that a sandbox runs as.
type Handover struct {
	Owner
	Folders []string
	// Shared, unless "", is one of Folders that SharedGroup may write too.
	Shared      string
	SharedGroup int
}

// Apply needs root, unless the folders stay their owner's.
func (h Handover) Apply() error {
	for _, folder := range h.Folders {
		group, mode := h.GID, fs.FileMode(0o755)
		if folder == h.Shared {
			group, mode = h.SharedGroup, 0o775|fs.ModeSetgid
		}
		if err := errors.Join(os.Chown(folder, h.UID, group), os.Chmod(folder, mode)); err != nil {
			return err
		}
	}
	return nil
}

// Own runs as root in a container of its own. With --user it hands folders to a
// user of the image. With --like it gives all the folders in them to the owner
// of another, who can then delete them.
func Own(args []string) (err error) {
	var h Handover
	flags := flag.NewFlagSet("own", flag.ContinueOnError)
	user := flags.String("user", "", "`USER[:GROUP]`, by name or id")
	like := flags.String("like", "", "the `FOLDER` whose owner takes all back")
	flags.StringVar(&h.Shared, "shared", "", "the `FOLDER` that --group may write")
	flags.IntVar(&h.SharedGroup, "group", 0, "a group's `ID`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	h.Folders = flags.Args()
	if *like != "" {
		return reclaim(*like, h.Folders)
	}
	if h.Owner, err = lookUp("/etc", *user); err != nil {
		return err
	}
	return h.Apply()
}

func reclaim(like string, folders []string) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(like, &owner); err != nil {
		return fmt.Errorf("find the owner of %q: %w", like, err)
	}
	for _, folder := range folders {
		if err := giveFolders(os.OpenRoot, folder, Owner{int(owner.Uid), int(owner.Gid)}); err != nil {
			return err
		}
	}
	return nil
}

// giveFolders goes by handles, since a tree can be deeper than a path can be long.
func giveFolders(open func(string) (*os.Root, error), name string, to Owner) error {
	folder, err := open(name)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	entries, err := fs.ReadDir(folder.FS(), ".")
	err = errors.Join(err, folder.Chown(".", to.UID, to.GID), folder.Chmod(".", 0o700))
	for _, entry := range entries {
		if err == nil && entry.IsDir() {
			err = giveFolders(folder.OpenRoot, entry.Name(), to)
		}
	}
	return err
}

// lookUp reads USER[:GROUP] as an engine does. Package os/user would make the
// helper a dynamic program.
func lookUp(etc, text string) (owner Owner, err error) {
	user, group, hasGroup := strings.Cut(text, ":")
	uid, gid := user, "0"
	if fields := findEntry(filepath.Join(etc, "passwd"), user); fields != nil {
		uid, gid = fields[2], fields[3]
	}
	if hasGroup {
		gid = group
		if fields := findEntry(filepath.Join(etc, "group"), group); fields != nil {
			gid = fields[2]
		}
	}
	var uidErr, gidErr error
	owner.UID, uidErr = strconv.Atoi(uid)
	owner.GID, gidErr = strconv.Atoi(gid)
	if uidErr != nil || gidErr != nil {
		return owner, refusal.Failure("the image has no user %q", text).
			Fix("give the workspace a user by number, such as user: \"1000:1000\"")
	}
	return owner, nil
}

// findEntry finds a line by its name or its id, which both files have first and third.
func findEntry(path, key string) []string {
	text, _ := os.ReadFile(path) // an image need not have the file
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(line, ":"); len(fields) >= 4 && (fields[0] == key || fields[2] == key) {
			return fields
		}
	}
	return nil
}
