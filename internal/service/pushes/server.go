package pushes

import (
	"context"

	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
)

// ComposeIn is Compose for a write of the server's own that stores more than the
// push. It fills in the caller's attempt, which a refusal ends with nothing stored.
func (s *Service) ComposeIn(ctx context.Context, a *write.Attempt, prepare Composer) error {
	if err := a.TakeSnapshot(ctx); err != nil {
		return err
	}
	results, err := s.decideComposed(ctx, a, access.Call{}, prepare)
	if err == nil && len(results) > 0 {
		return results[0].Refusal
	}
	return a.Snapshot.Diagnose(err)
}
