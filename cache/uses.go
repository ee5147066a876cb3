package cache

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/durable"
)

// use is a Use as it is kept, in a file of its own.
type use struct {
	User   string       `json:"user"`
	Wanted mount.Wanted `json:"wanted"`
}

func (f folder) usePath(user string) string {
	return f.state(usesDir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(user))))
}

func (f folder) addUse(u use) error {
	if err := durable.MkdirAll(f.state(usesDir), 0o700); err != nil {
		return err
	}
	return writeJSON(f.usePath(u.User), u)
}

func (f folder) uses() (uses []use, err error) {
	entries, err := os.ReadDir(f.state(usesDir))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var u use
		text, err := os.ReadFile(f.state(usesDir, entry.Name()))
		if err == nil {
			err = json.Unmarshal(text, &u)
		}
		if err == nil {
			uses = append(uses, u)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read %q: %w", f.state(usesDir, entry.Name()), err)
		}
	}
	return uses, nil
}

// Release ends all the uses of a user. It can be repeated.
func (c *Cache) Release(user string) error {
	folders, err := c.folders()
	for _, f := range folders {
		err = errors.Join(err, unlessAbsent(os.Remove(f.usePath(user))))
	}
	return err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
