// Package durable publishes files so that a crash or a power cut leaves either
// the old content or the whole of the new.
package durable

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// WriteFile replaces path with data. The file has exactly the mode perm,
// whatever the umask or the mode of the file that it replaces.
func WriteFile(path string, data []byte, perm os.FileMode) error {
	staged, err := Stage(filepath.Dir(path), perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err == nil {
		err = Publish(staged, path)
	}
	if err != nil {
		return fmt.Errorf("write %q: %w", path, err)
	}
	return nil
}

// Stage makes a synced temporary file in dir from what fill writes, and
// returns its path. After an error it leaves no file. If perm makes the file a
// program, fill must start no process.
func Stage(dir string, perm os.FileMode, fill func(io.Writer) error) (string, error) {
	if perm&0o111 != 0 {
		// A child forked now would hold the program open for writing, and running it would fail with ETXTBSY.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	file, err := os.CreateTemp(dir, ".staged-*")
	if err != nil {
		return "", err
	}
	err = fill(file)
	if err == nil {
		err = file.Chmod(perm)
	}
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// Publish moves a staged file to path, on the same file system, or removes it
// if it cannot be moved.
func Publish(staged, path string) error {
	if err := os.Rename(staged, path); err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names that were added to or removed from dir durable.
func SyncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// MkdirAll is os.MkdirAll, and makes each folder that it adds durable.
func MkdirAll(dir string, perm os.FileMode) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, perm)
	}
	if err := MkdirAll(parent, perm); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, perm); err != nil {
		return err
	}
	return SyncDir(parent)
}
