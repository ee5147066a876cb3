package backup

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

var (
	// ErrNotBackup means that the stream does not start as a backup does.
	ErrNotBackup = errors.New("this is not a gitshelf backup")
	// ErrCut means that the stream ends early.
	ErrCut = errors.New("the backup is cut short")
	// ErrDamaged means that the stream is not as it was written.
	ErrDamaged = errors.New("the backup is damaged")
)

// Reader reads a backup: first its Journal, and then its Blobs.
type Reader struct {
	Header Header
	source io.Reader
	files  *tar.Reader
	sum    hash.Hash
	read   byteCount
}

// NewReader reads the header.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{source: bufio.NewReaderSize(source, 64<<10), sum: sha256.New()}
	r.files = tar.NewReader(io.TeeReader(r.source, io.MultiWriter(r.sum, &r.read)))
	file, err := r.next()
	switch {
	case errors.Is(err, ErrDamaged) || errors.Is(err, ErrCut) || err == nil && file.Name != headerName:
		return nil, ErrNotBackup
	case err != nil:
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r.content(), maxHeaderBytes))
	if err != nil {
		return nil, err
	}
	// By itself, as a later format may give the other fields other types.
	var version struct{ Format int }
	if json.Unmarshal(text, &version) == nil && version.Format > format {
		return nil, refusal.Failure("a newer gitshelf wrote the backup (format %d, and this release reads up to %d)", version.Format, format).
			Fix("upgrade gitshelf")
	}
	if json.Unmarshal(text, &r.Header) != nil || r.Header.Format < 1 || r.Header.Bytes < 1 {
		return nil, fmt.Errorf("%w: its header cannot be read", ErrDamaged)
	}
	return r, nil
}

// Journal copies the journal's file, which is sound if there is no error.
func (r *Reader) Journal(to io.Writer) error {
	file, err := r.next()
	if err != nil {
		return err
	}
	if file.Name != journalName {
		return fmt.Errorf("%w: it has no journal", ErrDamaged)
	}
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, sum), r.content()); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != r.Header.JournalSHA256 {
		return fmt.Errorf("%w: the journal does not match its checksum", ErrDamaged)
	}
	return nil
}

// Blobs reads the rest. What store was given is sound only if there is no error.
func (r *Reader) Blobs(store func(key string, content io.Reader, size int64) error) error {
	for {
		file, err := r.next()
		if err != nil {
			return err
		}
		if file.Name == endName {
			return r.checkEnd()
		}
		key := strings.TrimPrefix(file.Name, blobsFolder)
		inProject := strings.HasPrefix(file.Name, blobsFolder+blob.Projects) && strings.Contains(key[len(blob.Projects):], "/")
		if !inProject || blob.CheckKey(key) != nil {
			return fmt.Errorf("%w: it holds the stray file %.200q", ErrDamaged, file.Name)
		}
		if err := store(key, r.content(), file.Size); err != nil {
			return err
		}
	}
}

func (r *Reader) checkEnd() error {
	// One byte more shows whether the stream ends there.
	rest, err := io.ReadAll(io.LimitReader(r.source, tailBytes+1))
	switch {
	case err != nil:
		return explain(err)
	case len(rest) < tailBytes:
		return ErrCut
	case string(rest) != tail(r.sum.Sum(nil)) || int64(r.read)+tailBytes != r.Header.Bytes:
		return fmt.Errorf("%w: it does not match its checksum", ErrDamaged)
	}
	return nil
}

// Check reads all that follows the header, and keeps none of it.
func (r *Reader) Check() error {
	if err := r.Journal(io.Discard); err != nil {
		return err
	}
	return r.Blobs(func(string, io.Reader, int64) error { return nil })
}

func (r *Reader) next() (*tar.Header, error) {
	file, err := r.files.Next()
	if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // callers judge the name
		return nil, explain(err)
	}
	return file, nil
}

func (r *Reader) content() io.Reader { return fileContent{r.files} }

type fileContent struct{ files *tar.Reader }

func (c fileContent) Read(p []byte) (int, error) {
	n, err := c.files.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
		err = explain(err)
	}
	return n, err
}

func explain(err error) error {
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCut
	case errors.Is(err, tar.ErrHeader) || errors.Is(err, tar.ErrFieldTooLong):
		return fmt.Errorf("%w: a file's header cannot be read", ErrDamaged)
	}
	return err
}

// WithFix adds the fix to an error of a stored backup.
func WithFix(err error) error {
	switch {
	case errors.Is(err, ErrNotBackup):
		return refusal.Failure("%w", err).
			Fix("give the file that gitshelf backup wrote; if you compressed or encrypted it, undo that into a pipe and give -")
	case errors.Is(err, ErrCut) || errors.Is(err, ErrDamaged):
		return refusal.Failure("%w", err).
			Fix("copy it again from where it is kept, or use another backup; gitshelf restore --check tries one")
	}
	return err
}
