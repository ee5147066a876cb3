package archive

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/backup"
	"github.com/gitshelf/gitshelf/internal/blob"
	"github.com/gitshelf/gitshelf/internal/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

// selection picks the blobs that belong with a copy of the journal: of its
// projects, the packs that it names and all else. A pack that it does not name
// may be that of a failed push, which is deleted at any time.
type selection struct {
	snapshot *sqldb.DB
	// found counts the named packs that the store has, by project.
	found map[string]int
	// named are the packs of the project that the listing has reached.
	reached string
	named   map[string]bool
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
	for info, err := range store.List(ctx, backup.BlobPrefix) {
		if err != nil {
			return err
		}
		wanted, err := s.wants(ctx, info.Key)
		if wanted {
			err = to.Encode(info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) wants(ctx context.Context, key string) (_ bool, err error) {
	uid, rest, _ := strings.Cut(strings.TrimPrefix(key, backup.BlobPrefix), "/")
	if _, known := s.found[uid]; !known || !strings.HasPrefix(rest, "packs/") {
		return known, nil
	}
	if s.reached != uid {
		if s.named, err = s.packsOf(ctx, uid); err != nil {
			return false, err
		}
		s.reached = uid
	}
	if s.named[key] {
		s.found[uid]++
	}
	return s.named[key], nil
}

func (s *selection) packsOf(ctx context.Context, uid string) (map[string]bool, error) {
	keys, err := s.snapshot.PackKeys(ctx, uid)
	named := make(map[string]bool, len(keys))
	for _, key := range keys {
		named[key] = true
	}
	return named, err
}

// missing counts the named packs that the store lacks, or refuses the first.
func (s *selection) missing(ctx context.Context, allowed bool) (total int, _ error) {
	for uid, found := range s.found {
		named, err := s.packsOf(ctx, uid)
		if err != nil {
			return 0, err
		}
		if total += len(named) - found; total == 0 || allowed {
			continue
		}
		project, err := s.snapshot.Project(ctx, uid)
		if err != nil {
			return 0, err
		}
		return 0, refusal.New(gitshelf.ErrConflict, "the blob store has lost %d of the packs of %s, so a backup would not be whole", total, project.Name).
			Fix("put them back from an earlier backup; gitshelf verify names them. To save all else now, add --skip-missing")
	}
	return total, nil
}
