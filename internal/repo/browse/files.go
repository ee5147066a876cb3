package browse

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/spool"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

const (
	// maxBufferedFile is the largest file served from memory. git streams the others.
	maxBufferedFile = 1 << 20
	// maxListedBytes is about the most JSON that a folder's listing may come to,
	// and entryOverhead what that adds to a name and a path.
	maxListedBytes = 8 << 20
	entryOverhead  = 100
)

// File opens a file. An LFS pointer gives its object, if the project has that.
// When git has to stream the file, File calls hold, and keeps the snapshot that
// way until the stream ends.
func (b Browser) File(ctx context.Context, ref, name string, hold Holder) (gitshelf.File, error) {
	commit, entry, err := b.findFile(ref, strings.Trim(name, "/"))
	if err != nil {
		return gitshelf.File{}, err
	}
	file := gitshelf.File{Commit: commit.String()}
	pointer, isPointer, err := lfs.PointerAt(b.Store, entry)
	if err != nil {
		return file, err
	}
	if isPointer {
		if file.ReadCloser, err = b.LFS.Open(ctx, pointer); !errors.Is(err, blob.ErrNotFound) {
			file.Size = pointer.Size
			return file, err
		}
	}
	if file.Size, err = b.Store.Size(entry.Hash); err != nil {
		return file, err
	}
	if file.Size <= maxBufferedFile {
		if content, err := b.Store.Blob(entry.Hash); !errors.Is(err, odb.ErrUnreadable) {
			file.ReadCloser = io.NopCloser(bytes.NewReader(content))
			return file, err
		}
	}
	ctx, done, err := hold(ctx)
	if err == nil {
		file.ReadCloser = b.stream(ctx, entry.Hash, done)
	}
	return file, err
}

// Holder keeps a snapshot until done is called. Its context ends when it wants
// the snapshot back.
type Holder func(context.Context) (_ context.Context, done func(), _ error)

func (b Browser) findFile(ref, name string) (odb.ID, odb.Entry, error) {
	commit, entry, err := b.find(ref, name)
	if err == nil && (entry.Mode == filemode.Dir || entry.Mode == filemode.Submodule) {
		err = refusal.New(gitshelf.ErrNotFound, "%.300q is a %s, not a file", name, EntryType(entry)).Fix("list a folder with the tree call")
	}
	return commit, entry, err
}

func (b Browser) stream(ctx context.Context, id odb.ID, done func()) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		defer done()
		// A reader that is abandoned must not hold git, or the snapshot, for good.
		defer context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })()
		writer.CloseWithError(spool.Through(ctx, b.Snapshot.GitDir(), b.Git.Owner(), writer, func(out io.Writer) error {
			return b.git(ctx, git.Command{Args: []string{"cat-file", "blob", id.String()}, Stdout: out}, "")
		}))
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
		return gitshelf.Tree{}, refusal.New(gitshelf.ErrNotFound, "%.300q is a %s, not a folder", folder, EntryType(found)).
			Fix("read a file with the files call")
	}
	entries, err := b.Store.Tree(found.Hash)
	if err == nil {
		err = checkListable(folder, entries)
	}
	if err != nil {
		return gitshelf.Tree{}, err
	}
	tree := gitshelf.Tree{Commit: commit.String(), Entries: make([]gitshelf.TreeEntry, len(entries))}
	for i, entry := range entries {
		tree.Entries[i] = gitshelf.TreeEntry{
			Name: entry.Name, Path: path.Join(folder, entry.Name), Type: EntryType(entry),
			ID: entry.Hash.String(), Executable: entry.Mode == filemode.Executable,
		}
		if entry.Mode.IsFile() {
			if tree.Entries[i].Size, err = b.fileSize(entry); err != nil {
				return gitshelf.Tree{}, err
			}
		}
	}
	return tree, nil
}

func checkListable(folder string, entries []odb.Entry) error {
	size := 0
	for _, entry := range entries {
		size += len(folder) + 2*len(entry.Name) + entryOverhead
	}
	if size > maxListedBytes {
		return refusal.New(gitshelf.ErrTooLarge, "the folder has %d entries, whose listing is over %s", len(entries), humanize.IBytes(maxListedBytes)).
			Fix("list it with git ls-tree in a clone, or page through it in the cockpit")
	}
	return nil
}

func (b Browser) fileSize(entry odb.Entry) (int64, error) {
	if pointer, ok, err := lfs.PointerAt(b.Store, entry); ok || err != nil {
		return pointer.Size, err
	}
	return b.Store.Size(entry.Hash)
}

// EntryType says what an entry is.
func EntryType(entry odb.Entry) gitshelf.EntryType {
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

// Form says whether a file can be shown as text, or why not.
type Form string

// The forms.
const (
	FormText     Form = "text"
	FormBinary   Form = "binary"
	FormNotUTF8  Form = "not-utf8"
	FormLFS      Form = "lfs"
	FormOversize Form = "oversize"
)

// Content is what a file holds.
type Content struct {
	Form Form
	Size int64
	// Text is set for FormText. It is the file's very bytes unless Recoded says
	// that those are UTF-16.
	Text    string
	Recoded bool
}

// content reads a file of up to limit bytes. An absent one is an empty text,
// and a submodule is its commit's id.
func (b Browser) content(entry odb.Entry, limit int64) (Content, error) {
	switch entry.Mode {
	case filemode.Empty:
		return Content{Form: FormText}, nil
	case filemode.Submodule:
		return Content{Form: FormText, Text: entry.Hash.String() + "\n"}, nil
	}
	if pointer, ok, err := lfs.PointerAt(b.Store, entry); ok || err != nil {
		return Content{Form: FormLFS, Size: pointer.Size}, err
	}
	size, err := b.Store.Size(entry.Hash)
	if err != nil || size > limit {
		return Content{Form: FormOversize, Size: size}, err
	}
	data, err := b.Store.Blob(entry.Hash)
	switch {
	case errors.Is(err, odb.ErrUnreadable):
		return Content{Form: FormOversize, Size: size}, nil
	case err != nil || utf8.Valid(data) && bytes.IndexByte(data, 0) < 0:
		return Content{Form: FormText, Size: size, Text: string(data)}, err
	}
	switch text, form := document.Text(document.KindOf(entry), data, math.MaxInt); form {
	case document.FormText:
		return Content{Form: FormText, Size: size, Text: text, Recoded: true}, nil
	case document.FormNotUTF8:
		return Content{Form: FormNotUTF8, Size: size}, nil
	}
	return Content{Form: FormBinary, Size: size}, nil
}
