package protocol

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

const (
	// maxFetchRequest is room for 300,000 wanted objects.
	maxFetchRequest = 16 << 20
	// maxRequestInMemory lets a full queue of requests fit in memory.
	maxRequestInMemory = 32 << 10
)

var errFetchTooLarge = refusal.New(gitshelf.ErrTooLarge, "the fetch request is larger than %s", humanize.IBytes(maxFetchRequest)).
	Fix("fetch fewer refs or objects at a time, or clone without --filter")

// FetchRequest collects one whole upload-pack request, so that a slow sender
// holds no git process. A large one waits on disk. The caller closes it.
type FetchRequest struct {
	size  int
	small []byte
	file  *os.File
	// failure is why a write failed, which is not the sender's stream.
	failure error
}

func (r *FetchRequest) Write(p []byte) (n int, err error) {
	defer func() { r.failure = err }()
	switch r.size += len(p); {
	case r.size > maxFetchRequest:
		return 0, errFetchTooLarge
	case r.size <= maxRequestInMemory:
		r.small = append(r.small, p...)
		return len(p), nil
	case r.file == nil:
		if r.file, err = os.CreateTemp("", "gitshelf-fetch-"); err != nil {
			return 0, err
		}
		_, err = r.file.Write(r.small)
		if r.small, err = nil, errors.Join(err, os.Remove(r.file.Name())); err != nil {
			return 0, err
		}
	}
	return r.file.Write(p)
}

// Explain returns the error to report when reading the request ended with cause.
func (r *FetchRequest) Explain(cause error) error {
	if r.failure != nil {
		return r.failure
	}
	return malformed(cause)
}

// Close frees the disk.
func (r *FetchRequest) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

// isEmpty holds for git's probe before a large request, and for its goodbye.
func (r *FetchRequest) isEmpty() bool { return r.size == 0 || string(r.small) == flushPacket }

// ListsRefs reports whether the answer comes all at once, with no progress to show.
func (r *FetchRequest) ListsRefs() bool {
	_, ok := parseListRefs(r.small)
	return ok
}

func (r *FetchRequest) content() io.Reader {
	if r.file != nil {
		return io.NewSectionReader(r.file, 0, int64(r.size))
	}
	return bytes.NewReader(r.small)
}
