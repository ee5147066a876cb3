package journal

import (
	"context"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
)

// FindAttention finds one attention item, or fails with ErrNotFound.
func FindAttention(ctx context.Context, j AttentionItems, uid, id string) (AttentionItem, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return AttentionItem{}, ErrNotFound
	}
	// Ids have one length, so none lies between this text and the id.
	before := []byte(parsed.String())
	before[len(before)-1]--
	items, err := j.Attention(ctx, uid, AttentionQuery{After: string(before), Limit: 1})
	if err != nil {
		return AttentionItem{}, err
	}
	if len(items) == 0 || items[0].ID != parsed.String() {
		return AttentionItem{}, ErrNotFound
	}
	return items[0], nil
}

// Values for AttentionQuery.States.
var (
	Unresolved  = []gitshelf.AttentionState{gitshelf.AttentionPending, gitshelf.AttentionOpen}
	OnlyPending = []gitshelf.AttentionState{gitshelf.AttentionPending}
)
