package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	ownIssuer = "gitshelf"
	audience  = "gitshelf:demand"
)

// demandClaims tell a token's holder what it grants. The server trusts only
// the two ids and the expiry, and takes the rest from the journal.
type demandClaims struct {
	jwt.RegisteredClaims
	ProjectUID string          `json:"projectUid"`
	Project    string          `json:"project"`
	Demand     string          `json:"demand"`
	Person     gitshelf.Person `json:"person,omitzero"`
	Agent      string          `json:"agent,omitempty"`
	Access     gitshelf.Access `json:"access"`
	Paths      []string        `json:"paths,omitzero"`
	// ExactExpiry is exp before it was rounded to a second.
	ExactExpiry time.Time `json:"expiresAt"`

	keyID string
}

// Sign returns the secret of a grant, signed with the key that it names. The
// same grant gives the same secret, so a repeated request needs none stored.
// A pod's grant has none.
func (a *Authority) Sign(ctx context.Context, token journal.Token) (string, error) {
	if token.Pod.UID != "" {
		return "", nil
	}
	key, err := a.keys.find(ctx, token.KeyID)
	if errors.Is(err, errUnknownKey) {
		return "", refusal.New(gitshelf.ErrConflict, "token %s has expired and its signing key is gone", token.ID).
			Fix("ask for a new token, with a new Idempotency-Key if you send one")
	}
	if err != nil {
		return "", err
	}
	project, err := a.journal.Project(ctx, token.ProjectUID)
	if err != nil {
		return "", fmt.Errorf("look up the project of token %q: %w", token.ID, err)
	}
	unsigned := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claimsOf(token, project.Name))
	unsigned.Header["kid"] = key.id
	return unsigned.SignedString(key.private)
}

func claimsOf(token journal.Token, projectName string) demandClaims {
	return demandClaims{
		RegisteredClaims: jwt.RegisteredClaims{
			ID:       token.ID,
			Issuer:   ownIssuer,
			Audience: jwt.ClaimStrings{audience},
			IssuedAt: jwt.NewNumericDate(token.CreatedAt),
			// NewNumericDate drops the fraction, so this rounds up.
			ExpiresAt: jwt.NewNumericDate(token.ExpiresAt.Add(time.Second - time.Nanosecond)),
		},
		ProjectUID:  token.ProjectUID,
		Project:     projectName,
		Demand:      token.Demand,
		Person:      token.Person,
		Agent:       token.Agent,
		Access:      token.Access,
		Paths:       token.Paths,
		ExactExpiry: token.ExpiresAt.UTC(),
	}
}

// verify checks that this server signed the secret as a demand token. Expiry
// is left to the caller. The parser's errors are
// dropped, since they may quote the secret.
func (a *Authority) verify(ctx context.Context, secret string) (demandClaims, error) {
	var claims demandClaims
	var keyErr error
	publicKey := func(token *jwt.Token) (any, error) {
		claims.keyID, _ = token.Header["kid"].(string)
		var key signingKey
		if key, keyErr = a.keys.find(ctx, claims.keyID); keyErr != nil {
			return nil, keyErr
		}
		return key.private.Public(), nil
	}
	_, err := jwt.ParseWithClaims(secret, &claims, publicKey,
		jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
	switch {
	case keyErr != nil && !errors.Is(keyErr, errUnknownKey):
		// A 401 for an outage would make git erase a good credential.
		return demandClaims{}, keyErr
	case errors.Is(err, jwt.ErrTokenMalformed):
		return demandClaims{}, malformedToken()
	case err != nil || claims.Issuer != ownIssuer || !slices.Contains(claims.Audience, audience):
		return demandClaims{}, foreignToken()
	}
	return claims, nil
}
