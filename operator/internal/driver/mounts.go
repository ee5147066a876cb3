package driver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/moby/sys/mountinfo"

	"github.com/gitshelf/gitshelf/cache"
)

// Mounts binds the folders of a node's cache into pods.
//
// While a pod has one, it is also pinned: an empty folder in it is mounted on itself, which the
// kernel refuses to delete. So whoever wipes the cache only empties it, and when it is filled
// again the pods see that. A new folder in its place would never reach their containers.
type Mounts struct {
	// CacheDir has the same path here as on the node.
	CacheDir string
	Cache    *cache.Cache

	mu sync.Mutex
}

const pinName = "pin"

func (m *Mounts) pin(key string) string { return filepath.Join(cache.Dir(m.CacheDir, key), pinName) }

// table is the part of the kernel's that is about caches.
type table struct {
	// keys maps each volume's folder to the key of its cache.
	keys   map[string]string
	pinned map[string]bool
}

func (m *Mounts) read() (table, error) {
	found := table{keys: map[string]string{}, pinned: map[string]bool{}}
	all, err := mountinfo.GetMounts(nil)
	for _, mount := range all {
		if key := filepath.Base(filepath.Dir(mount.Mountpoint)); mount.Mountpoint == m.pin(key) {
			found.pinned[key] = true
		} else if key := filepath.Base(strings.TrimSuffix(mount.Root, "//deleted")); cache.IsKey(key) {
			found.keys[mount.Mountpoint] = key
		}
	}
	return found, err
}

// Keys maps the folder of each volume that has a cache to that cache's key.
func (m *Mounts) Keys() (map[string]string, error) {
	found, err := m.read()
	return found.keys, err
}

// Bind mounts a cache at target. On a cold node it is empty, and is filled in place.
func (m *Mounts) Bind(ctx context.Context, key, target string) error {
	release, err := m.Cache.Hold(ctx, key)
	if err != nil {
		return err
	}
	defer release()
	m.mu.Lock()
	defer m.mu.Unlock()
	found, err := m.read()
	if err != nil || found.keys[target] != "" {
		return err
	}
	dir := cache.Dir(m.CacheDir, key)
	if err := os.MkdirAll(m.pin(key), 0o755); err != nil {
		return err
	}
	if !found.pinned[key] {
		if err := bind(m.pin(key), m.pin(key)); err != nil {
			return fmt.Errorf("pin %q: %w", dir, err)
		}
	}
	if err := bind(dir, target); err != nil {
		return fmt.Errorf("mount %q: %w", dir, err)
	}
	return nil
}

// IsPinned reports whether a pod has the cache, or had it until the last Unpin.
func (m *Mounts) IsPinned(key string) bool {
	found, err := m.read()
	return found.pinned[key] || err != nil
}

// Unpin frees the caches that no volume has.
func (m *Mounts) Unpin() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, err := m.read()
	if err != nil {
		return err
	}
	for _, key := range found.keys {
		delete(found.pinned, key)
	}
	for key := range found.pinned {
		err = errors.Join(err, detach(m.pin(key)))
	}
	return err
}

// Mailbox mounts a small file system at target, so that a pod cannot fill the node's disk through it.
func (m *Mounts) Mailbox(target string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if mounted, err := mountinfo.Mounted(target); mounted || err != nil {
		return err
	}
	return mountMemory(target, "size=32m,nr_inodes=4096,mode=0777")
}

// Remove takes any volume away. It deletes nothing until it is sure that no cache is mounted there.
func (m *Mounts) Remove(target string) error {
	for {
		mounted, err := mountinfo.Mounted(target)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case !mounted:
			return os.RemoveAll(target)
		}
		if err := detach(target); err != nil {
			return fmt.Errorf("unmount %q: %w", target, err)
		}
	}
}

// IsMounted reports whether a volume's folder is a mount.
func IsMounted(dir string) bool {
	mounted, _ := mountinfo.Mounted(dir) // Then it is not there yet.
	return mounted
}
