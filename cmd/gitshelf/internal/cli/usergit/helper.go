package usergit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

const sandboxHelper = "gitshelf-sandbox"

// FindHelper returns the program whose credential subcommand git should run:
// gitshelf-sandbox beside this executable or on PATH, else this executable.
func FindHelper() (string, error) {
	self, err := Self()
	if err != nil {
		return "", err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), sandboxHelper), sandboxHelper} {
		if found, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(found)
		}
	}
	return self, nil
}

// Self returns this executable. It prefers the name on PATH, a link that a
// package manager keeps working when an upgrade moves the file.
func Self() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find the credential helper: %w", err)
	}
	if onPath, err := exec.LookPath("gitshelf"); err == nil && sameFile(onPath, self) {
		return filepath.Abs(onPath)
	}
	return self, nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// Lasting returns the program that find does, at a path that will still be there
// at the next push. Under "go run" it will not, so it is copied.
func Lasting(find func() (string, error)) (string, error) {
	helper, err := find()
	if err != nil || !strings.Contains(helper, "/go-build") {
		return helper, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(helper)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(cache, "gitshelf", "bin", filepath.Base(helper))
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return "", err
	}
	return kept, durable.WriteFile(kept, program, 0o700)
}
