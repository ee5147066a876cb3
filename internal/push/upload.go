package push

import (
	"context"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// uploadIfLarge sends the received pack to the blob store now, since an upload
// under the project's lock would hold up every other push.
func (p *Push) uploadIfLarge(ctx context.Context) error {
	if p.Received == nil || p.Received.Size <= journal.MaxInlinePack {
		return nil
	}
	if err := p.Quota.Admit(ctx, p.judge.Project, p.Received.Size); err != nil {
		return err
	}
	_, err := p.forJournal(ctx, p.Received)
	return err
}

// forJournal returns the pack as a journal row holds it, uploading a large one once.
func (p *Push) forJournal(ctx context.Context, pack *odb.Pack) (journal.Pack, error) {
	if pack.Size <= journal.MaxInlinePack {
		data := make([]byte, pack.Size)
		_, err := io.ReadFull(pack.Content(), data)
		return journal.Pack{Checksum: pack.Checksum, Size: pack.Size, Data: data}, err
	}
	if at := slices.IndexFunc(p.uploads, func(stored journal.Pack) bool { return stored.Checksum == pack.Checksum }); at >= 0 {
		return p.uploads[at], nil
	}
	uploaded, err := p.Copies.Upload(ctx, p.judge.Project.UID, pack)
	if err == nil {
		p.uploads = append(p.uploads, uploaded)
	}
	return uploaded, err
}

// KeepUploads spares from Close the packs of a write that may be in the journal.
func (p *Push) KeepUploads(packs []journal.Pack) {
	for _, kept := range packs {
		p.uploads = slices.DeleteFunc(p.uploads, func(stored journal.Pack) bool { return stored.BlobKey == kept.BlobKey })
	}
}
