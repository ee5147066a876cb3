package browse

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

// maxBufferedFile is the largest file served from memory. git streams the others.
const maxBufferedFile = 1 << 20

// File opens a file. It calls done, once, when it has no more use for the
// snapshot, which may be after it returns.
func (b Browser) File(ctx context.Context, ref, name string, done func()) (gitshelf.File, error) {
	commit, entry, err := b.findFile(ref, strings.Trim(name, "/"))
	file := gitshelf.File{Commit: commit.String()}
	if err == nil {
		file.Size, err = b.Store.Size(entry.Hash)
	}
	if err == nil && file.Size <= maxBufferedFile {
		var content []byte
		content, err = b.Store.Blob(entry.Hash)
		file.ReadCloser = io.NopCloser(bytes.NewReader(content))
	}
	if err == nil && file.Size > maxBufferedFile || errors.Is(err, odb.ErrUnreadable) && !entry.Hash.IsZero() {
		file.ReadCloser = b.stream(ctx, entry.Hash, done)
		return file, nil
	}
	done()
	return file, err
}

func (b Browser) findFile(ref, name string) (odb.ID, odb.Entry, error) {
	commit, entry, err := b.find(ref, name)
	if err == nil && (entry.Mode == filemode.Dir || entry.Mode == filemode.Submodule) {
		err = refusal.New(gitshelf.ErrNotFound, "%.300q is a %s, not a file", name, entryType(entry)).Fix("list a folder with the tree call")
	}
	return commit, entry, err
}

func (b Browser) stream(ctx context.Context, blob odb.ID, done func()) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		defer done()
		// A reader that is abandoned must not hold git, or the snapshot, for good.
		defer context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })()
		writer.CloseWithError(b.git(ctx, git.Command{Args: []string{"cat-file", "blob", blob.String()}, Stdout: writer}, ""))
	}()
	return reader
}

// Folder lists a folder.
func (b Browser) Folder(ref, folder string) (gitshelf.Tree, error) {
	folder = strings.Trim(folder, "/")
	commit, found, err := b.find(ref, folder)
	if err != nil {
		return gitshelf.Tree{}, err
	}
	if found.Mode != filemode.Dir {
		return gitshelf.Tree{}, refusal.New(gitshelf.ErrNotFound, "%.300q is a %s, not a folder", folder, entryType(found)).
			Fix("read a file with the files call")
	}
	entries, err := b.Store.Tree(found.Hash)
	if err != nil {
		return gitshelf.Tree{}, err
	}
	tree := gitshelf.Tree{Commit: commit.String(), Entries: make([]gitshelf.TreeEntry, len(entries))}
	for i, entry := range entries {
		tree.Entries[i] = gitshelf.TreeEntry{
			Name: entry.Name, Path: path.Join(folder, entry.Name), Type: entryType(entry),
			ID: entry.Hash.String(), Executable: entry.Mode == filemode.Executable,
		}
		if entry.Mode.IsFile() {
			if tree.Entries[i].Size, err = b.Store.Size(entry.Hash); err != nil {
				return gitshelf.Tree{}, err
			}
		}
	}
	return tree, nil
}

func entryType(entry odb.Entry) gitshelf.EntryType {
	switch entry.Mode {
	case filemode.Dir:
		return gitshelf.EntryFolder
	case filemode.Symlink:
		return gitshelf.EntrySymlink
	case filemode.Submodule:
		return gitshelf.EntrySubmodule
	}
	return gitshelf.EntryFile
}
