package people

import (
	"cmp"
	"context"
	"strconv"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// CockpitLink returns a link that signs a browser in as the caller.
func (s *Service) CockpitLink(ctx context.Context, call access.Call) (gitshelf.CockpitLink, error) {
	secret, expiresAt, err := s.Authority.IssueLink(ctx, call.Caller, call.IdempotencyKey)
	if err != nil {
		return gitshelf.CockpitLink{}, err
	}
	return gitshelf.CockpitLink{URL: s.SignInURL + "#" + secret, ExpiresAt: expiresAt}, nil
}

// LoginInfo says how to sign in. Anyone may ask.
func (s *Service) LoginInfo() gitshelf.LoginInfo { return s.Authority.LoginInfo() }

// ConfirmEmail has the identity provider say whether the caller's address is verified.
func (s *Service) ConfirmEmail(ctx context.Context, call access.Call, accessToken string) (gitshelf.Identity, error) {
	caller, err := s.Authority.ConfirmEmail(ctx, call.Caller, accessToken)
	return caller.Identity, err
}

// RotateSigningKey makes a new key sign from now on.
func (s *Service) RotateSigningKey(ctx context.Context, call access.Call) (string, error) {
	event, err := s.Writes.Record(ctx, write.DirectoryRequest{
		Call: call, Action: auth.ManageServer, Key: write.KeyOf(call, "rotate", ""),
		Decide: func(c *journal.Change) error {
			key, err := s.Authority.NextKey(ctx)
			c.SigningKeys = []journal.SigningKey{key}
			c.Event.Type, c.Event.SigningKey = gitshelf.EventSigningKeyRotated, key.ID
			return err
		},
	})
	return event.SigningKey, err
}

// Audit lists the writes that belong to no project.
func (s *Service) Audit(ctx context.Context, call access.Call, page input.Page) ([]gitshelf.AuditEvent, string, error) {
	if err := s.Access.Permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, "", err
	}
	after, err := strconv.ParseInt(cmp.Or(page.After, "0"), 10, 64)
	if err != nil {
		return nil, "", refusal.Invalid("after is no number").Fix("give the seq of the last event that you have, or leave it out")
	}
	return input.List(page, func(limit int) ([]gitshelf.AuditEvent, error) {
		return s.Journal.Audit(ctx, after, limit)
	}, func(event gitshelf.AuditEvent) (gitshelf.AuditEvent, string) {
		return event, strconv.FormatInt(event.Seq, 10)
	})
}
