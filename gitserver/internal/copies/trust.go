package copies

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/durable"
)

// Copies are written without fsync. They are whole as long as the kernel that
// wrote them is still running, or once the file system was synced. The trust
// file holds the id of that boot, or the word clean.
const (
	trustFile = "trust"
	clean     = "clean"
)

func claimFolder(dir, boot string) error {
	path := filepath.Join(dir, trustFile)
	trust, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	trusted := string(trust) == clean || boot != "" && string(trust) == boot
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	doomed := []string{scratchFolder}
	if !trusted {
		// The folder itself may be a mount point, so only its content goes.
		copies, err := fs.Glob(os.DirFS(dir), "*"+copyEnding)
		if err != nil {
			return err
		}
		doomed = append(doomed, copies...)
	}
	for _, name := range doomed {
		// A git process of a killed server may still be writing in the scratch
		// folder. What stays there does no harm, and goes at the next start.
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil && name != scratchFolder {
			return err
		}
	}
	return durable.WriteFile(path, []byte(boot), 0o600)
}

func markClean(dir string) error {
	err := syncFileSystem(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, trustFile), []byte(clean), 0o600)
}
