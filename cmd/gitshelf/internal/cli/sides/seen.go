package sides

import (
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
)

func seenFile(item string) (string, error) {
	id, err := uuid.Parse(item)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "gitshelf", "seen", id.String()), err
}

// Remember notes the version that was shown, so that a resolution need not repeat it.
func Remember(view gitshelf.AttentionView) error {
	if view.Version == "" {
		return nil
	}
	file, err := seenFile(view.ID)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(file, []byte(view.Version), 0o600)
}

// Seen returns the version of an item that was last shown, or "".
func Seen(item string) string {
	file, err := seenFile(item)
	if err != nil {
		return ""
	}
	version, _ := os.ReadFile(file) // an item need not have been shown
	return string(version)
}

// Forget drops what Remember noted.
func Forget(item string) {
	if file, err := seenFile(item); err == nil {
		_ = os.Remove(file) // there may be none
	}
}
