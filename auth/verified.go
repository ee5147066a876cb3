package auth

import (
	"context"
	"crypto/sha256"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const rememberedSecrets = 4096

// signedGrant is what a demand token's signature proves.
type signedGrant struct {
	keyID, tokenID, projectUID string
	expiry                     time.Time
}

// verifiedSecrets spare a sandbox that polls from having one signature checked
// at each request. Whether its grant still stands is read every time.
type verifiedSecrets = *lru.Cache[[sha256.Size]byte, signedGrant]

func newVerifiedSecrets() verifiedSecrets {
	secrets, _ := lru.New[[sha256.Size]byte, signedGrant](rememberedSecrets) // fails only on a size below 1
	return secrets
}

func (a *Authority) remember(secret string, claims demandClaims) signedGrant {
	signed := signedGrant{keyID: claims.keyID, tokenID: claims.ID, projectUID: claims.ProjectUID, expiry: claims.ExactExpiry}
	a.verified.Add(sha256.Sum256([]byte(secret)), signed)
	return signed
}

// recall finds a secret that was verified with a key that still counts.
func (a *Authority) recall(ctx context.Context, secret string) (signedGrant, bool) {
	signed, ok := a.verified.Get(sha256.Sum256([]byte(secret)))
	if !ok {
		return signedGrant{}, false
	}
	_, err := a.keys.find(ctx, signed.keyID)
	return signed, err == nil
}
