package oidctest

import (
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/pkg/crypto"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// Claims are those of a JWT.
type Claims map[string]any

// Mint returns an access token for the user, without a login.
func (p *Provider) Mint(user User) string { return p.MintWith(user, nil) }

// MintWith is Mint with some claims replaced.
func (p *Provider) MintWith(user User, replaced Claims) string {
	p.t.Helper()
	defer p.lock()()
	now := time.Now()
	claims := user.claims()
	maps.Copy(claims, Claims{"iss": p.URL, "sub": user.Subject, "aud": Audience, "iat": now.Unix(), "exp": now.Add(p.lifetime).Unix()})
	maps.Copy(claims, replaced)
	signer, err := op.SignerFromKey(p.keys[len(p.keys)-1])
	p.check(err)
	token, err := crypto.Sign(claims, signer)
	p.check(err)
	return token
}

func (u User) claims() Claims {
	claims := Claims{}
	if u.Name != "" {
		claims["name"] = u.Name
	}
	if u.Email != "" {
		claims["email"], claims["email_verified"] = u.Email, u.Verified
	}
	if u.Groups != nil {
		claims["groups"] = u.Groups
	}
	return claims
}

// RotateKeys makes a new key sign. The earlier ones stay published.
func (p *Provider) RotateKeys() {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	p.check(err)
	defer p.lock()()
	p.keys = append(p.keys, signingKey{id: rand.Text(), private: private})
}

// WithdrawOldKeys publishes only the key that signs.
func (p *Provider) WithdrawOldKeys() {
	defer p.lock()()
	p.keys = p.keys[len(p.keys)-1:]
}

type signingKey struct {
	id      string
	private *rsa.PrivateKey
}

func (k signingKey) ID() string                                { return k.id }
func (k signingKey) Key() any                                  { return k.private }
func (signingKey) SignatureAlgorithm() jose.SignatureAlgorithm { return jose.RS256 }

type publicKey struct{ signingKey }

func (k publicKey) Key() any                         { return &k.private.PublicKey }
func (publicKey) Algorithm() jose.SignatureAlgorithm { return jose.RS256 }
func (publicKey) Use() string                        { return "sig" }
