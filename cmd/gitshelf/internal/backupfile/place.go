// Package backupfile reads and writes a backup where a person keeps it: in a
// file, in S3, or through a pipe.
package backupfile

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/blob/s3"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

// Pipe stands for standard input or output.
const Pipe = "-"

// Place is where a backup is kept.
type Place struct {
	// Name is a path, s3://BUCKET/KEY or Pipe.
	Name string
	// RootCAs are trusted for S3; nil means the system's.
	RootCAs *x509.CertPool
	Stdin   io.Reader
	Stdout  io.Writer
}

func (p Place) inS3() bool { return strings.HasPrefix(p.Name, "s3://") }

func (p Place) check() error {
	if p.Name == "" || strings.Contains(p.Name, "://") && !p.inS3() {
		// It is not quoted, since it may hold a password.
		return refusal.Failure("a backup cannot be kept there").
			Fix("give a file, s3://BUCKET/KEY, or - for a pipe")
	}
	return nil
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Open streams the backup.
func (p Place) Open(ctx context.Context) (io.ReadCloser, error) {
	switch err := p.check(); {
	case err != nil:
		return nil, err
	case p.inS3():
		return p.openObject(ctx)
	case p.Name == Pipe && isTerminal(p.Stdin):
		return nil, refusal.Failure("standard input is a terminal").Fix("pipe the backup in, or name its file")
	case p.Name == Pipe:
		return interruptible(ctx, p.Stdin), nil
	}
	const fix = "give the file that gitshelf backup wrote"
	if info, err := os.Stat(p.Name); err == nil && info.IsDir() {
		return nil, refusal.Failure("%q is a folder", p.Name).Fix(fix)
	}
	file, err := os.Open(p.Name)
	if err != nil {
		return nil, refusal.Failure("%w", err).Fix(fix)
	}
	return file, nil
}

// interruptible ends a read that waits on a silent pipe when ctx ends.
func interruptible(ctx context.Context, from io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		defer context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })()
		_, err := io.Copy(writer, from)
		writer.CloseWithError(err)
	}()
	return reader
}

// Source starts a backup. Save calls it once it knows that it can write.
type Source func() (io.ReadCloser, error)

// Save keeps a backup, which it checks as it goes. A file or an object appears,
// or replaces the one before, only if the backup is whole.
func (p Place) Save(ctx context.Context, start Source, progress io.Writer) (header backup.Header, err error) {
	switch err := p.check(); {
	case err != nil:
		return header, err
	case p.inS3():
		return p.saveObject(ctx, start, progress)
	case p.Name == Pipe && isTerminal(p.Stdout):
		return header, refusal.Failure("standard output is a terminal").
			Fix("pipe the backup into a program, or name a file")
	case p.Name == Pipe:
		return copyChecked(p.Stdout, start, progress)
	}
	if info, err := os.Lstat(p.Name); err == nil && !info.Mode().IsRegular() || strings.HasSuffix(p.Name, "/") {
		return header, refusal.Failure("%q is not a plain file", p.Name).
			Fix("name the file to write, such as gitshelf.tar, or - for a pipe")
	}
	started := false
	staged, err := durable.Stage(filepath.Dir(p.Name), 0o600, func(to io.Writer) (err error) {
		started = true
		header, err = copyChecked(to, start, progress)
		return err
	})
	switch {
	case err != nil && !started:
		return header, refusal.Failure("write %q: %w", p.Name, err).
			Fix("name a file in a folder that exists and that you can write to")
	case err != nil:
		return header, err
	}
	return header, durable.Publish(staged, p.Name)
}

func copyChecked(to io.Writer, start Source, progress io.Writer) (backup.Header, error) {
	from, header, err := begin(start, progress)
	if err != nil {
		return header, err
	}
	defer func() { _ = from.Close() }()
	return header, check(io.TeeReader(from, to))
}

func begin(start Source, progress io.Writer) (io.ReadCloser, backup.Header, error) {
	stream, err := start()
	if err != nil {
		return nil, backup.Header{}, err
	}
	metered, header, err := Meter(stream, progress)
	if err != nil {
		return nil, header, errors.Join(err, stream.Close())
	}
	return metered, header, nil
}

func check(stream io.Reader) error {
	reader, err := backup.NewReader(stream)
	if err != nil {
		return err
	}
	return reader.Check()
}

// Check reads a whole backup, and keeps none of it.
func Check(stream io.Reader) error { return backup.WithFix(check(stream)) }

const s3Fix = "check the bucket and the key, AWS_ENDPOINT_URL, and that AWS_ACCESS_KEY_ID may %s there"

// store opens the object's folder. It is not probed, so that keys which may
// only read, or only write, are enough.
func (p Place) store(ctx context.Context) (_ *s3.Store, key string, _ error) {
	address, query, hasQuery := strings.Cut(p.Name, "?")
	folder, key := path.Split(address)
	if folder == "s3://" || blob.CheckKey(strings.TrimPrefix(address, "s3://")) != nil {
		// It is not quoted, since it may hold a password.
		return nil, "", refusal.Failure("the backup's place is not of the form s3://BUCKET/KEY").
			Fix("give one such as s3://my-backups/gitshelf/monday.tar, of letters, digits, '.', '_', '-' and slashes")
	}
	if hasQuery {
		folder += "?" + query
	}
	store, err := s3.Open(ctx, s3.Config{URL: folder, RootCAs: p.RootCAs, SpoolDir: os.TempDir(), NoProbe: true})
	return store, key, err
}

func (p Place) openObject(ctx context.Context) (io.ReadCloser, error) {
	store, key, err := p.store(ctx)
	if err != nil {
		return nil, err
	}
	content, err := store.Open(ctx, key)
	if err != nil {
		return nil, errors.Join(refusal.Failure("read %s: %w", p.Name, err).Fix(s3Fix, "read"), store.Close())
	}
	return object{content, store}, nil
}

type object struct {
	io.ReadCloser
	store io.Closer
}

func (o object) Close() error { return errors.Join(o.ReadCloser.Close(), o.store.Close()) }

func (p Place) saveObject(ctx context.Context, start Source, progress io.Writer) (backup.Header, error) {
	store, key, err := p.store(ctx)
	if err != nil {
		return backup.Header{}, err
	}
	defer func() { _ = store.Close() }()
	from, header, err := begin(start, progress)
	if err != nil {
		return header, err
	}
	// Put finishes only once its content has ended well, which is after the check.
	content, checked := io.Pipe()
	verdict := make(chan error, 1)
	go func() {
		err := check(io.TeeReader(from, checked))
		verdict <- err
		checked.CloseWithError(err)
	}()
	err = store.Put(ctx, key, content, header.Bytes)
	_, _ = content.Close(), from.Close()
	if cause := <-verdict; cause != nil && errors.Is(err, cause) {
		return header, cause
	}
	if err != nil {
		return header, refusal.Failure("write %s: %w", p.Name, err).Fix(s3Fix, "write")
	}
	return header, nil
}
