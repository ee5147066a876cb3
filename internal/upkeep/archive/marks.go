package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// ErrBlobsInUse means that the blob store holds blobs that no restore of this
// journal put there.
var ErrBlobsInUse = errors.New("the blob store is not empty")

// A restore puts the mark restoring/ID/UID before a project's first blob. Only
// blobs under its marks are its own to clear: another server may have taken to
// the store between two tries.
const marksPrefix = "restoring/"

func markPrefix(id string) string { return marksPrefix + id + "/" }

// filling is a store that one restore writes to.
type filling struct {
	blobs  blob.Store
	id     string
	marked map[string]bool
}

func (f filling) put(ctx context.Context, key string, content io.Reader, size int64) error {
	if uid := blob.ProjectOf(key); !f.marked[uid] {
		if err := f.blobs.Put(ctx, markPrefix(f.id)+uid, strings.NewReader(f.id), int64(len(f.id))); err != nil {
			return err
		}
		f.marked[uid] = true
	}
	return f.blobs.Put(ctx, key, content, size)
}

// clearLeftovers empties a store that holds only what an unfinished restore of
// this journal left, and changes no other.
func clearLeftovers(ctx context.Context, records journal.Archive, blobs blob.Store) error {
	ours, err := markedProjects(ctx, records, blobs)
	if err != nil {
		return err
	}
	for info, err := range blobs.List(ctx, blob.Projects) {
		if err != nil {
			return err
		}
		if uid := blob.ProjectOf(info.Key); !ours[uid] {
			return ErrBlobsInUse
		}
	}
	for uid := range ours {
		if err := deleteAll(ctx, blobs, blob.ProjectPrefix(uid)); err != nil {
			return fmt.Errorf("clear the unfinished restore: %w", err)
		}
	}
	// Other restores' too, which would take this one's blobs for their own.
	return deleteAll(ctx, blobs, marksPrefix)
}

func markedProjects(ctx context.Context, records journal.Archive, blobs blob.Store) (map[string]bool, error) {
	id, err := records.UnfinishedRestore(ctx)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	uids := map[string]bool{}
	for info, err := range blobs.List(ctx, markPrefix(id)) {
		if err != nil {
			return nil, err
		}
		uids[strings.TrimPrefix(info.Key, markPrefix(id))] = true
	}
	return uids, nil
}

func deleteAll(ctx context.Context, blobs blob.Store, prefix string) error {
	for info, err := range blobs.List(ctx, prefix) {
		if err == nil {
			err = blobs.Delete(ctx, info.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
