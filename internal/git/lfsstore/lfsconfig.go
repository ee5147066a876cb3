// Package lfsstore finds the LFS server that a repository's .lfsconfig names,
// and the credential that may go there.
//
// A git-lfs that has a credential never sees the file. Whoever can commit to a repository writes
// it, so only the store's address is taken from it, and that must pass the fence.
package lfsstore

import (
	"cmp"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// File is at the root of a repository's tree.
const File = ".lfsconfig"

// Stores are the addresses that a commit names, as written. "" stands for the
// repository's own LFS server.
type Stores struct{ Download, Upload string }

// Read returns those that git-lfs would use in a fresh clone of a commit, which may be "".
func Read(repository gitquery.Git, commit string) (Stores, error) {
	if commit == "" {
		return Stores{}, nil
	}
	settings, err := repository.Settings(commit, File)
	address := func(key string) string { return strings.TrimRight(settings.Get(key), "/") }
	download := cmp.Or(address("lfs.url"), address("remote.origin.lfsurl"))
	return Stores{Download: download, Upload: cmp.Or(address("lfs.pushurl"), download)}, err
}

// Selection is what a commit says of the objects that its checkout needs.
type Selection struct {
	// Include and Exclude are patterns as in .gitignore. With none to include, all files are.
	Include, Exclude []string
	// Optional is set if an object that cannot be had leaves its pointer.
	Optional bool
}

// ReadSelection returns the one that git-lfs applies in a checkout of the commit.
func ReadSelection(repository gitquery.Git, commit string) (Selection, error) {
	settings, err := repository.Settings(commit, File)
	patterns := func(key string) (all []string) {
		for pattern := range strings.SplitSeq(settings.Get(key), ",") {
			if pattern = strings.TrimRight(strings.TrimSpace(pattern), "/"); pattern != "" {
				all = append(all, pattern)
			}
		}
		return all
	}
	return Selection{
		Include: patterns("lfs.fetchinclude"), Exclude: patterns("lfs.fetchexclude"), Optional: lfspointer.IsOn(settings.Get("lfs.skipdownloaderrors")),
	}, err
}
