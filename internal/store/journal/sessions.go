package journal

import (
	"context"
	"time"
)

// Sessions keeps who is signed in to the cockpit. No event records a session.
type Sessions interface {
	// AddSession also drops those that had expired when it was created.
	AddSession(ctx context.Context, session Session) error
	// Session finds a session, expired or not.
	Session(ctx context.Context, hash []byte) (Session, error)
	// TakeSession removes a session and returns it. Of several callers, all but
	// one get ErrNotFound.
	TakeSession(ctx context.Context, hash []byte) (Session, error)
}

// Session is a browser's sign-in, or a link that gives one.
type Session struct {
	// Hash is derived from the secret that the browser holds.
	Hash []byte `json:"-"`
	// Credential is the id of what was signed in with.
	Credential string `json:"credential"`
	// Account is empty for the admin token.
	Account string `json:"account,omitempty"`
	// AdminProof ties a session of the admin token to that token's value.
	AdminProof []byte `json:"adminProof,omitempty"`
	// SealedLink is in the row that lets a repeated request get the same link.
	SealedLink []byte    `json:"sealedLink,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt"`
}
