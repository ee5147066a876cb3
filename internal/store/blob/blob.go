// Package blob is the port to the store that holds what is too large for a
// database row.
package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"time"
)

// ErrNotFound means that no blob has that key.
var ErrNotFound = errors.New("no such blob")

// Store keeps blobs under keys such as "projects/UID/packs/NAME": segments of
// letters, digits, '.', '_' and '-', joined by slashes. No segment is "." or
// "..", and no key may be a folder of another. It is safe for concurrent use.
type Store interface {
	// Put streams exactly size bytes from content, and reads on to see that it
	// ends there. When Put returns nil the blob is durable. After any error,
	// content's included, the key holds what it held before, unless a remote
	// store took all of it and its answer was lost.
	Put(ctx context.Context, key string, content io.Reader, size int64) error
	// Open streams a blob.
	Open(ctx context.Context, key string) (io.ReadSeekCloser, error)
	// Stat returns a blob's size.
	Stat(ctx context.Context, key string) (int64, error)
	// Delete removes a blob. A missing one is no error.
	Delete(ctx context.Context, key string) error
	// List streams every blob whose key starts with prefix, in no fixed order.
	// The prefix is empty or a folder with its slash, such as "projects/UID/".
	// A blob that is put or deleted meanwhile may or may not be listed. An error
	// is the last thing yielded.
	List(ctx context.Context, prefix string) iter.Seq2[Info, error]
}

// Info describes a blob.
type Info struct {
	Key  string
	Size int64
	// Modified is when it was last put, by the store's clock.
	Modified time.Time
}

// Presigner is a Store that clients can also read from directly.
type Presigner interface {
	// Presign returns a URL that serves a blob, with no other credential, for
	// at most the length of ttl. The URL is a secret.
	Presign(ctx context.Context, key string, ttl time.Duration) (string, error)
}

// Multipart is a Store in which a killed Put leaves parts that no key shows.
type Multipart interface {
	// Unfinished lists the uploads that are under way or were abandoned.
	Unfinished(ctx context.Context) ([]Upload, error)
	// Abort removes an upload's parts. A missing one is no error.
	Abort(ctx context.Context, upload Upload) error
}

// Upload is a Put that has not ended.
type Upload struct {
	Key, ID string
	// Began is by the store's clock.
	Began time.Time
}

var segmentPattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,255}$`)

// CheckKey refuses a key that a [Store] does not take.
func CheckKey(key string) error {
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "." || segment == ".." || !segmentPattern.MatchString(segment) {
			return fmt.Errorf("blob key %q is invalid: use names of letters, digits, '.', '_' and '-', joined by slashes", key)
		}
	}
	return nil
}

// CheckPrefix refuses a prefix that [Store.List] does not take.
func CheckPrefix(prefix string) error {
	if folder, slashed := strings.CutSuffix(prefix, "/"); prefix != "" && (!slashed || CheckKey(folder) != nil) {
		return fmt.Errorf("blob prefix %q is invalid: use none, or a key and a slash", prefix)
	}
	return nil
}

// Projects starts the key of every blob that belongs to a project.
const Projects = "projects/"

// ProjectPrefix starts the keys of all of one project's blobs.
func ProjectPrefix(uid string) string { return Projects + uid + "/" }

// PacksPrefix starts the keys of a project's packs.
func PacksPrefix(uid string) string { return ProjectPrefix(uid) + "packs/" }

// LFSPrefix is followed by the SHA-256 of one of a project's LFS objects.
func LFSPrefix(uid string) string { return ProjectPrefix(uid) + "lfs/" }

// SavesPrefix starts the keys of the parts of a project's saves.
func SavesPrefix(uid string) string { return ProjectPrefix(uid) + "saves/" }

// NeedsName reports whether a blob is garbage unless the journal names its key.
func NeedsName(key string) bool {
	uid := ProjectOf(key)
	return strings.HasPrefix(key, PacksPrefix(uid)) || strings.HasPrefix(key, SavesPrefix(uid))
}

// ProjectOf returns the uid in a key that starts with Projects.
func ProjectOf(key string) (uid string) {
	uid, _, _ = strings.Cut(strings.TrimPrefix(key, Projects), "/")
	return uid
}

// Exactly reads size bytes of content. It hands over the last of them only once
// content has ended there without an error, so whoever got size bytes got
// content that passed its own checks, even if it never reads to the end.
// Reads fail once ctx ends.
func Exactly(ctx context.Context, content io.Reader, size int64) io.Reader {
	return &exactReader{ctx: ctx, content: content, size: size}
}

type exactReader struct {
	ctx        context.Context
	content    io.Reader
	size, read int64
	end        error
}

func (r *exactReader) Read(p []byte) (n int, err error) {
	if err := cmp.Or(r.end, r.ctx.Err()); err != nil {
		return 0, err
	}
	if left := r.size - r.read; left > 0 {
		n, err = r.content.Read(p[:min(int64(len(p)), left)])
		r.read += int64(n)
	}
	if err == nil && r.read >= r.size {
		err = r.probe()
	}
	ended := err == io.EOF //nolint:errorlint // a wrapped io.EOF is a failure
	if ended && r.read != r.size {
		ended, err = false, fmt.Errorf("the content has %d of the %d bytes declared: %w", r.read, r.size, io.ErrUnexpectedEOF)
	}
	r.end = err
	if err != nil && !ended {
		return 0, err
	}
	return n, err
}

// probe asks for one byte more, which reaches the end, where a verifying reader
// gives its verdict.
func (r *exactReader) probe() error {
	if _, err := io.ReadFull(r.content, make([]byte, 1)); err != nil {
		return err
	}
	return fmt.Errorf("the content is longer than the %d bytes declared", r.size)
}
