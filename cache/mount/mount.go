// Package mount is what the cache and a sandbox agree on: the layout of a
// mounted cache folder, and how to ask it for a refresh. The sandbox's helper
// links it, so it stays clear of package net.
package mount

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// Mount is the path of a cache folder, which is a bare repository.
type Mount string

// Path is that of a file in the folder.
func (m Mount) Path(names ...string) string {
	return filepath.Join(append([]string{string(m)}, names...)...)
}

// Present reports whether the clone is complete. HEAD is its last file.
func (m Mount) Present() bool {
	_, err := os.Stat(m.Path("HEAD"))
	return err == nil
}

// lfsStorage is not git-lfs's usual folder, from which a borrower would take
// hard links, and so share a writable file with every other.
const lfsStorage = "large"

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

// ObjectPath is where the bytes of a valid object are, once cached.
func (m Mount) ObjectPath(o lfspointer.Pointer) string { return o.PathIn(m.Path(lfsStorage)) }

// Freshness is how the last fetch went.
type Freshness struct {
	// FetchedAt is when one last succeeded.
	FetchedAt time.Time `json:"fetchedAt,omitzero"`
	// Error marks the cache as stale.
	Error string `json:"error,omitempty"`
}

const freshnessFile = "freshness.json"

// Freshness is the zero value when none is recorded.
func (m Mount) Freshness() (f Freshness) {
	if text, err := os.ReadFile(m.Path(freshnessFile)); err == nil {
		_ = json.Unmarshal(text, &f)
	}
	return f
}

// SetFreshness tells the sandboxes how the last fetch went.
func (m Mount) SetFreshness(f Freshness) error {
	text, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return durable.WriteFile(m.Path(freshnessFile), text, 0o644)
}
