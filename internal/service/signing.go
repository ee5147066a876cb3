package service

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// RotateSigningKey makes a new key sign from now on.
func (s *Service) RotateSigningKey(ctx context.Context, call Call) (string, error) {
	event, err := s.record(ctx, change{
		call: call, action: auth.ManageServer, idempotency: idempotent(call, "rotate", ""),
		decide: func(c *journal.Change) error {
			key, err := s.config.Authority.NextKey(ctx)
			c.SigningKeys = []journal.SigningKey{key}
			c.Event.Type, c.Event.SigningKey = gitshelf.EventSigningKeyRotated, key.ID
			return err
		},
	})
	return event.SigningKey, err
}
