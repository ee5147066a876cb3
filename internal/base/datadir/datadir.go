// Package datadir names the server's data folder, and the files in it through
// which the CLI finds a server on the same machine.
package datadir

import (
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	// LockFile is locked for as long as a server runs on the folder.
	LockFile = "lock"
	// AdminTokenFile holds the admin token, unless the server was given one.
	AdminTokenFile = "admin.token"
	// URLFile holds the URL at which this machine reaches the running server.
	URLFile = "server.url"
)

// Default returns $GITSHELF_DATA, else $XDG_DATA_HOME/gitshelf, else
// ~/.local/share/gitshelf.
func Default() (string, error) {
	if dir := os.Getenv("GITSHELF_DATA"); dir != "" {
		return dir, nil
	}
	return Standard()
}

// Standard returns the folder that Default gives without GITSHELF_DATA.
func Standard() (string, error) {
	// The XDG specification says to ignore a relative path.
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "gitshelf"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", refusal.Failure("find the data folder: %w", err).Fix("pass --data DIR or set GITSHELF_DATA")
	}
	return filepath.Join(home, ".local", "share", "gitshelf"), nil
}
