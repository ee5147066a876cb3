package service

import (
	"context"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// uploads are the packs that one push has put in the blob store.
type uploads struct {
	copies *repo.Manager
	uid    string
	unused []journal.Pack
}

// record returns the pack as a journal row holds it, uploading a large one once.
func (u *uploads) record(ctx context.Context, pack *odb.Pack) (journal.Pack, error) {
	if pack.Size <= journal.MaxInlinePack {
		data := make([]byte, pack.Size)
		_, err := io.ReadFull(pack.Content(), data)
		return journal.Pack{Checksum: pack.Checksum, Size: pack.Size, Data: data}, err
	}
	if at := slices.IndexFunc(u.unused, func(p journal.Pack) bool { return p.Checksum == pack.Checksum }); at >= 0 {
		return u.unused[at], nil
	}
	uploaded, err := u.copies.Upload(ctx, u.uid, pack)
	if err == nil {
		u.unused = append(u.unused, uploaded)
	}
	return uploaded, err
}

func (u *uploads) keep(packs []journal.Pack) {
	for _, kept := range packs {
		u.unused = slices.DeleteFunc(u.unused, func(p journal.Pack) bool { return p.BlobKey == kept.BlobKey })
	}
}

func (u *uploads) deleteUnused() {
	for _, pack := range u.unused {
		u.copies.DeleteBlobs(pack.BlobKey)
	}
}
