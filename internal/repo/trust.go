package repo

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

// Copies are written without fsync. They are whole as long as the kernel that
// wrote them is still running, or once the file system was synced. The trust
// file holds the id of that boot, or the word clean.
//
// A start that cannot trust them begins a new generation, which voids every
// marker at once, however many there are.
const (
	trustFile      = "trust"
	generationFile = "generation"
	clean          = "clean"
)

func claimFolder(dir, boot string) (generation string, _ error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	// A git process of a killed server may still be writing in the scratch
	// folder. What stays there does no harm, and goes at the next start.
	_ = os.RemoveAll(filepath.Join(dir, scratchFolder))
	trust, trustErr := readIfThere(filepath.Join(dir, trustFile))
	generation, err := readIfThere(filepath.Join(dir, generationFile))
	if err := errors.Join(trustErr, err); err != nil {
		return "", err
	}
	if trusted := trust == clean || boot != "" && trust == boot; !trusted || generation == "" {
		generation = rand.Text()
		if err := durable.WriteFile(filepath.Join(dir, generationFile), []byte(generation), 0o600); err != nil {
			return "", err
		}
	}
	return generation, durable.WriteFile(filepath.Join(dir, trustFile), []byte(boot), 0o600)
}

func readIfThere(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(content), err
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
