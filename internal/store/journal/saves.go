package journal

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
)

// Saves is the part of the journal that indexes what sandboxes have saved. A change
// makes no event, as there is one for each sandbox every few seconds.
type Saves interface {
	// Saves lists a project's saves, oldest first.
	Saves(ctx context.Context, uid string, filter gitshelf.SaveFilter) ([]Save, error)
	// Save finds one.
	Save(ctx context.Context, uid, id string) (Save, error)
	// ExpiredSaves lists those of live projects whose ExpiresAt is before now.
	ExpiredSaves(ctx context.Context, now time.Time, limit int) ([]Save, error)
	// PutSave stores the row, and advances its Revision. It fails with ErrMoved
	// unless the stored one has that Revision, or there is none and it is 0.
	PutSave(ctx context.Context, save Save) error
	// DeleteSave fails with ErrMoved unless the stored row has that Revision.
	DeleteSave(ctx context.Context, save Save) error
}

// Save is a save's row.
type Save struct {
	gitshelf.Save
	ProjectUID string `json:"projectUid"`
	Revision   int64  `json:"-"`
	// KeyHash is the SHA-256 of its writer's key, and Token the id of the grant that last wrote it.
	KeyHash string `json:"keyHash"`
	Token   string `json:"token"`
	// ChangedAt is when it last got a part.
	ChangedAt time.Time  `json:"changedAt,omitzero"`
	Parts     []SavePart `json:"parts,omitempty"`
}

// SavePart is one sealed blob. The content of a save is that of its parts in order.
type SavePart struct {
	BlobKey string `json:"blobKey"`
	// Size is that of its content, and SealedSize that of the blob.
	Size       int64 `json:"size"`
	SealedSize int64 `json:"sealedSize"`
}
