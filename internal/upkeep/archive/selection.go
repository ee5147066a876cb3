package archive

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
)

const lossFix = "gitshelf verify names them, and says how to put them back. To save all else now, add --skip-missing"

// selection picks the blobs that belong with a copy of the journal: of its
// projects, the packs and saves that it names and all else that is not purged. A pack that
// it does not name may be that of a failed push, which is deleted at any time.
type selection struct {
	snapshot *sqldb.DB
	// found counts the named blobs that the store has at their size, by project.
	found map[string]int
	// reached is the project that the listing is in.
	reached projectBlobs
}

// projectBlobs is what the journal says of one project's blobs, by key.
type projectBlobs struct {
	uid   string
	sizes map[string]int64
	// purged are the LFS objects that a purge has yet to erase.
	purged map[string]bool
}

func newSelection(ctx context.Context, snapshot *sqldb.DB) (*selection, error) {
	uids, err := snapshot.ProjectUIDs(ctx)
	s := &selection{snapshot: snapshot, found: make(map[string]int, len(uids))}
	for _, uid := range uids {
		s.found[uid] = 0
	}
	return s, err
}

func (s *selection) list(ctx context.Context, store blob.Store, to *json.Encoder) error {
	for info, err := range store.List(ctx, blob.Projects) {
		if err != nil {
			return err
		}
		wanted, err := s.wants(ctx, info)
		if wanted {
			err = to.Encode(info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) wants(ctx context.Context, info blob.Info) (_ bool, err error) {
	uid := blob.ProjectOf(info.Key)
	if _, known := s.found[uid]; !known {
		return false, nil
	}
	if s.reached.uid != uid {
		if s.reached, err = s.blobsOf(ctx, uid); err != nil {
			return false, err
		}
	}
	size, named := s.reached.sizes[info.Key]
	if named && size == info.Size {
		s.found[uid]++
	}
	return named || !blob.NeedsName(info.Key) && !s.reached.purged[info.Key], nil
}

func (s *selection) blobsOf(ctx context.Context, uid string) (projectBlobs, error) {
	sizes, packsErr := s.snapshot.PackSizes(ctx, uid)
	objects, objectsErr := s.snapshot.LFSObjects(ctx, uid)
	purges, purgesErr := s.snapshot.Purges(ctx, uid)
	saves, savesErr := s.snapshot.Saves(ctx, uid, gitshelf.SaveFilter{})
	if err := errors.Join(packsErr, objectsErr, purgesErr, savesErr); err != nil {
		return projectBlobs{}, err
	}
	for _, save := range saves {
		for _, part := range save.Parts {
			sizes[part.BlobKey] = part.SealedSize
		}
	}
	blobs := projectBlobs{uid: uid, sizes: sizes, purged: map[string]bool{}}
	prefix := blob.LFSPrefix(uid)
	for _, purge := range purges {
		for _, oid := range purge.LFS {
			blobs.purged[prefix+oid] = !purge.Finished
		}
	}
	for oid, object := range objects {
		if (object.State == journal.LFSStored || object.State == journal.LFSDamaged) && !blobs.purged[prefix+oid] {
			blobs.sizes[prefix+oid] = object.Size
		}
	}
	return blobs, nil
}

// missing counts the named blobs that the store lacks, or refuses the first.
func (s *selection) missing(ctx context.Context, allowed bool) (total int, _ error) {
	for uid, found := range s.found {
		named, err := s.blobsOf(ctx, uid)
		if err != nil {
			return 0, err
		}
		total += len(named.sizes) - found
		if total == 0 || allowed {
			continue
		}
		project, err := s.snapshot.Project(ctx, uid)
		if err != nil {
			return 0, err
		}
		return 0, refusal.New(gitshelf.ErrConflict, "the blob store has lost %d of the packs, LFS objects and saves of %s, so a backup would not be whole", total, project.Name).
			Fix(lossFix)
	}
	return total, nil
}
