package trust

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// Files returns the absolute paths that Load would make the same roots of.
func (r Roots) Files() (files []string) {
	for _, private := range r.private {
		files = append(files, private.file)
	}
	return files
}

// fileForGit returns the authority's file. If that starts with a byte order mark,
// which git cannot read, it returns a decoded copy in the user's config folder.
// Where no copy can be made, git gets the original and says what is wrong with it.
func (a authority) fileForGit() string {
	saved, err := os.ReadFile(a.file)
	decoded := textfile.UTF8(saved)
	if err != nil || bytes.Equal(saved, decoded) {
		return a.file
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return a.file
	}
	copied := filepath.Join(config, "gitshelf", "authorities", fmt.Sprintf("%x.pem", sha256.Sum256([]byte(a.file))))
	if durable.MkdirAll(filepath.Dir(copied), 0o700) != nil || durable.WriteFile(copied, decoded, 0o600) != nil {
		return a.file
	}
	return copied
}
