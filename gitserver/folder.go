package gitserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

// The names in the data folder, beside those in package datadir.
const (
	masterKeyFile = "master.key"
	// oldMasterKeyFile exists only while a rotation is under way.
	oldMasterKeyFile = "master.key.old"
	journalFile      = "journal.db"
	// journalIDFile names the journal that the folder belongs to.
	journalIDFile = "journal.id"
	blobsFolder   = "blobs"
	// replicaFile marks a folder whose journal is elsewhere.
	replicaFile = "replica"
	reposFolder = "repos"
	reserveFile = "reserve"
)

const (
	minAdminTokenLength = 12
	// lockPatience covers a restart that overtakes the old server's exit.
	lockPatience = 500 * time.Millisecond
)

// dataFolder is a data folder that this process alone holds.
type dataFolder struct {
	dir  string
	lock *os.File
}

// claimFolder makes the folder and locks it. The kernel drops the lock however
// the process ends, and os.OpenFile keeps it from child processes.
func claimFolder(dir string) (*dataFolder, error) {
	folder := &dataFolder{dir: dir}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	err := durable.MkdirAll(dir, 0o700)
	if err == nil {
		folder.lock, err = filelock.Take(ctx, filelock.Exclusive|filelock.Private, folder.path(datadir.LockFile))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, refusal.Failure("the data folder %q is in use by another server", dir).
			Fix("stop that server, or choose another folder with --data")
	case err != nil:
		return nil, refusal.Failure("open the data folder: %w", err).
			Fix("choose a folder that this user can write to, on a local disk, with --data")
	}
	return folder, nil
}

// Close unlocks the folder.
func (f *dataFolder) Close() error {
	filelock.Release(f.lock)
	return nil
}

func (f *dataFolder) path(name string) string { return filepath.Join(f.dir, name) }

// secret reads a file, which the first call fills from generate.
func (f *dataFolder) secret(name string, generate func() (string, error)) (string, error) {
	stored, err := textfile.ReadFile(f.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(stored), err
	}
	text, err := generate()
	if err != nil {
		return "", err
	}
	return text, durable.WriteFile(f.path(name), []byte(text+"\n"), 0o600)
}

// newAdminToken has a prefix by which secret scanners find one that has leaked.
func newAdminToken() string { return "gitshelf_admin_" + rand.Text() }

func (f *dataFolder) adminToken(ctx context.Context, config Config, records journal.Directory, sealer *seal.Sealer) (string, error) {
	switch {
	case config.AdminToken != "":
		return config.AdminToken, nil
	case config.Database != "":
		return f.sharedAdminToken(ctx, records, sealer)
	}
	text, err := f.secret(datadir.AdminTokenFile, func() (string, error) { return newAdminToken(), nil })
	if err != nil {
		return "", err
	}
	token, err := cleanAdminToken(text)
	if err != nil {
		return "", fmt.Errorf("read %q: %w; or delete the file, to have a new one made", f.path(datadir.AdminTokenFile), err)
	}
	return token, nil
}

func cleanAdminToken(text string) (string, error) {
	token := strings.TrimSpace(text)
	if len(token) < minAdminTokenLength || strings.ContainsFunc(token, unicode.IsControl) {
		return "", refusal.Failure("the admin token is not one line of at least %d characters", minAdminTokenLength).
			Fix("use the output of `openssl rand -hex 32`")
	}
	return token, nil
}
