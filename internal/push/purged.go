package push

import (
	"context"

	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// checkPurged comes before every other rule, whose fixes would be no help to a
// stale clone.
func (p *Push) checkPurged(ctx context.Context, snapshot *repo.Snapshot, pack *odb.Pack) error {
	var pushed []journal.Ref
	for _, command := range p.request.Commands {
		if !command.New.IsZero() {
			pushed = append(pushed, journal.Ref{Name: command.Ref, ID: command.New})
		}
	}
	return p.judge.CheckPurged(ctx, pack, pushed, snapshot.Refs().Get)
}
