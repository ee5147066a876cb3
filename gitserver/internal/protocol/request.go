package protocol

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	// maxFetchRequest is room for 300,000 wanted objects.
	maxFetchRequest = 16 << 20
	// maxRequestInMemory lets a full queue of requests fit in memory.
	maxRequestInMemory = 32 << 10
)

var errFetchTooLarge = refusal.New(gitshelf.ErrTooLarge, "the fetch request is larger than %s", humanize.IBytes(maxFetchRequest)).
	Fix("fetch fewer refs or objects at a time, or clone without --filter")

// overflowRoom is the memory for all the large requests that find the disk full.
var overflowRoom = semaphore.NewWeighted(maxFetchRequest)

// FetchRequest collects one whole upload-pack request, so that a slow sender
// holds no git process. A large one waits on disk. The caller closes it.
type FetchRequest struct {
	size int
	// small is the whole of a small request, and nil for a large one.
	small []byte
	// A large request is what the file holds, and then the overflow that a full disk had no room for.
	file     *os.File
	overflow []byte
	// failure is why a write failed, which is not the sender's stream.
	failure error
}

func (r *FetchRequest) Write(p []byte) (n int, err error) {
	defer func() { r.failure = err }()
	switch r.size += len(p); {
	case r.size > maxFetchRequest:
		return 0, errFetchTooLarge
	case !r.isLarge():
		r.small = append(r.small, p...)
		return len(p), nil
	case r.small != nil:
		err = r.keepLarge(r.small)
		r.small = nil
		if err != nil {
			return 0, err
		}
	}
	if err := r.keepLarge(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (r *FetchRequest) isLarge() bool { return r.size > maxRequestInMemory }

// keepLarge falls back on memory, since a full disk must not stop a clone.
func (r *FetchRequest) keepLarge(p []byte) error {
	if len(r.overflow) == 0 {
		written, err := r.writeToFile(p)
		if kind, _ := outage.Of(err); kind != outage.Disk {
			return err
		}
		p = p[written:]
	}
	if !overflowRoom.TryAcquire(int64(len(p))) {
		return outage.Disk.Because(errors.New("large fetch requests have filled their memory too"))
	}
	r.overflow = append(r.overflow, p...)
	return nil
}

func (r *FetchRequest) writeToFile(p []byte) (written int, err error) {
	if r.file == nil {
		if r.file, err = os.CreateTemp("", "gitshelf-fetch-"); err != nil {
			return 0, err
		}
		if err := os.Remove(r.file.Name()); err != nil {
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

// Close frees the disk and the memory.
func (r *FetchRequest) Close() {
	overflowRoom.Release(int64(len(r.overflow)))
	r.overflow = nil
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
	if !r.isLarge() {
		return bytes.NewReader(r.small)
	}
	onDisk := io.NewSectionReader(r.file, 0, int64(r.size-len(r.overflow)))
	return io.MultiReader(onDisk, bytes.NewReader(r.overflow))
}
