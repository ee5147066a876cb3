// Package lfsstore finds the LFS server that a repository's .lfsconfig names,
// and the credential that may go there.
//
// git-lfs itself never sees the file. Whoever can commit to a repository writes
// it, so only the store's address is taken from it, and that must pass the fence.
package lfsstore

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
)

// File is at the root of a repository's tree.
const File = ".lfsconfig"

const maxBytes = 1 << 20

// Stores are the addresses that a commit names, as written. "" stands for the
// repository's own LFS server.
type Stores struct{ Download, Upload string }

// Read returns those that git-lfs would use in a fresh clone of a commit, which may be "".
func Read(repository gitquery.Git, commit string) (Stores, error) {
	if commit == "" {
		return Stores{}, nil
	}
	// git config --blob would not pass over a byte order mark, as it does in a checkout's file.
	var listing string
	err := repository.Stream(nil, []string{"cat-file", "blob", commit + ":" + File}, func(file *bufio.Reader) error {
		text, err := io.ReadAll(io.LimitReader(file, maxBytes))
		if err == nil {
			listing, err = repository.Text(bytes.NewReader(text), "config", "--file", "-", "--no-includes", "--null", "--list")
		}
		return err
	})
	// A file that is absent or malformed names nothing.
	if _, failed := errors.AsType[*git.ExitError](err); failed {
		return Stores{}, nil
	}
	values := map[string]string{}
	for setting := range strings.SplitSeq(listing, "\x00") {
		key, value, _ := strings.Cut(setting, "\n")
		values[key] = strings.TrimRight(value, "/")
	}
	download := cmp.Or(values["lfs.url"], values["remote.origin.lfsurl"])
	return Stores{Download: download, Upload: cmp.Or(values["lfs.pushurl"], download)}, err
}
