package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/oidc"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

// Config is what an Authority needs.
type Config struct {
	Journal journal.Journal
	// Sealer protects the signing keys and other secrets in the journal.
	Sealer *seal.Sealer
	// AdminToken opens everything. When it is empty, no secret does.
	AdminToken string
	OIDC       OIDC
	Cluster    Cluster
	// RootCAs are trusted for the identity provider; nil means the system's.
	RootCAs *x509.CertPool
	// Now is time.Now when nil.
	Now func() time.Time
}

// Authority signs and verifies credentials. It is safe for concurrent use, and
// any number of them may share a journal.
type Authority struct {
	journal   journal.Journal
	keys      *keyring
	adminHash [sha256.Size]byte
	now       func() time.Time
	sealer    *seal.Sealer
	oidc      OIDC
	issuer    *oidc.Issuer
	cluster   trustedCluster
	verified  verifiedSecrets

	signingIn sync.Mutex
	// serverSecrets are by name, and never change.
	serverSecrets sync.Map
	// noting holds the ids of the credentials whose use is being written.
	noting sync.Map
}

// NewAuthority opens the journal's signing keys, and makes the first if there
// is none. It fails if they were sealed with another master key.
func NewAuthority(ctx context.Context, cfg Config) (*Authority, error) {
	if cfg.Journal == nil || cfg.Sealer == nil {
		return nil, errors.New("an authority needs a journal and a sealer: set both in auth.Config")
	}
	if err := errors.Join(cfg.OIDC.Check(), cfg.Cluster.Check(cfg.OIDC)); err != nil {
		return nil, err
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	keys := &keyring{journal: cfg.Journal, sealer: cfg.Sealer, now: cfg.Now}
	if _, err := keys.current(ctx); err != nil {
		return nil, err
	}
	cluster, err := cfg.Cluster.trust(cfg.RootCAs, cfg.Now)
	if err != nil {
		return nil, err
	}
	return &Authority{
		cluster:   cluster,
		journal:   cfg.Journal,
		keys:      keys,
		verified:  newVerifiedSecrets(),
		adminHash: sha256.Sum256([]byte(strings.TrimSpace(cfg.AdminToken))),
		now:       cfg.Now,
		sealer:    cfg.Sealer,
		oidc:      cfg.OIDC,
		issuer:    cfg.OIDC.newIssuer(cfg.RootCAs, cfg.Now),
	}, nil
}

// Authenticate says who holds the secret, ignoring white space around it. A
// secret that opens nothing gets gitshelf.ErrUnauthenticated. Any other error
// is the server's fault and says nothing about the secret.
func (a *Authority) Authenticate(ctx context.Context, secret string) (Caller, error) {
	secret = strings.TrimSpace(secret)
	switch {
	case secret == "":
		return Caller{}, missingToken()
	case a.isAdminToken(secret):
		return Admin(), nil
	case isStoredToken(secret):
		return a.authenticateStored(ctx, secret)
	case isOperatorCredential(secret):
		namespace, token := wire.SplitOperatorCredential(secret)
		return a.authenticateOperator(ctx, namespace, token)
	case strings.HasPrefix(secret, delegatedPrefix):
		return Caller{}, unauthenticated("a secret from git-lfs-authenticate opens only large files").Fix("use the SSH URL, or sign in: gitshelf login URL")
	}
	if signed, ok := a.recall(ctx, secret); ok {
		return a.holderOfGrant(ctx, signed)
	}
	switch claimedIssuer(secret) {
	case "", ownIssuer:
		return a.authenticateDemand(ctx, secret)
	case a.oidc.Issuer:
		return a.authenticateOIDC(ctx, secret)
	case a.cluster.Issuer:
		signed, err := a.podGrant(ctx, secret, a.cluster.issuer.VerifyWorkload)
		if err != nil {
			return Caller{}, err
		}
		return a.holderOfGrant(ctx, signed)
	}
	return Caller{}, otherIssuer(a.oidc.Issuer)
}

// isAdminToken compares hashes, which hides the admin token's length too.
func (a *Authority) isAdminToken(secret string) bool {
	return subtle.ConstantTimeCompare(hashOf(secret), a.adminHash[:]) == 1
}

func (a *Authority) authenticateDemand(ctx context.Context, secret string) (Caller, error) {
	claims, err := a.verify(ctx, secret)
	if err != nil {
		return Caller{}, err
	}
	return a.holderOfGrant(ctx, a.remember(secret, claims))
}

func (a *Authority) holderOfGrant(ctx context.Context, signed signedGrant) (Caller, error) {
	held, err := a.standingGrant(ctx, signed.tokenID, signed.projectUID)
	if err != nil {
		return Caller{}, err
	}
	// A renewal extends the grant, but not the secrets that were made before it.
	if !signed.expiry.IsZero() && signed.expiry.Before(held.token.ExpiresAt) {
		held.token.ExpiresAt = signed.expiry
	}
	if !a.now().Before(held.token.ExpiresAt) {
		return Caller{}, a.unlessDemandClosed(ctx, held, held.expired())
	}
	return held.caller(), nil
}

// Recheck refuses a caller whose credential was withdrawn, whose person was
// removed, or whose token's project was deleted, since it was authenticated.
// It lets an expired token pass, so that a long transfer can finish.
func (a *Authority) Recheck(ctx context.Context, c Caller) error {
	_, err := a.refresh(ctx, c)
	return err
}

// refresh returns the caller as it now stands.
func (a *Authority) refresh(ctx context.Context, c Caller) (Caller, error) {
	switch {
	case c.IsDemand():
		_, err := a.standingGrant(ctx, c.Actor.Token, c.ProjectUID)
		return c, err
	case c.credential == storedToken:
		secret, err := a.journal.Secret(ctx, c.Actor.Token)
		if err != nil {
			return Caller{}, fmt.Errorf("look up token %q: %w", c.Actor.Token, err)
		}
		return a.holderOf(ctx, secret.Secret)
	case c.credential == clusterNamespace:
		return a.namespaceCaller(ctx, gitshelf.Namespace{Org: c.Org, Name: c.namespace})
	case c.credential == oidcJWT:
		return a.currentPerson(ctx, c)
	case c.credential == sshKey:
		current, err := a.currentPerson(ctx, c)
		if err != nil {
			return Caller{}, err
		}
		if _, err := a.journal.PublicKey(ctx, c.Actor.Token); err != nil {
			return Caller{}, keyFailure(err)
		}
		return current, nil
	case c.isAdmin():
		return c, nil
	}
	return Caller{}, missingToken()
}

// CurrentKeyID names the key that signs new tokens, which it replaces after 30 days.
func (a *Authority) CurrentKeyID(ctx context.Context) (string, error) {
	return a.keys.current(ctx)
}

// NextKey returns a new key, which signs from when the journal stores it. Live
// tokens keep working.
func (a *Authority) NextKey(ctx context.Context) (journal.SigningKey, error) {
	keys, err := a.keys.load(ctx)
	return a.keys.successor(keys), err
}

// CheckGrant refuses a grant that was withdrawn, but not one that expired.
func (a *Authority) CheckGrant(ctx context.Context, token journal.Token) error {
	_, err := a.standingGrant(ctx, token.ID, token.ProjectUID)
	return err
}

// grant is a token's row with its project's.
type grant struct {
	token   journal.Token
	project journal.Project
}

// standingGrant reads a grant, and refuses one that was withdrawn.
func (a *Authority) standingGrant(ctx context.Context, tokenID, projectUID string) (grant, error) {
	token, project, err := a.journal.Grant(ctx, tokenID)
	held := grant{token: token, project: project}
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return grant{}, foreignToken()
	case err != nil:
		return grant{}, fmt.Errorf("look up token %q: %w", tokenID, err)
	case held.token.ProjectUID != projectUID:
		return grant{}, foreignToken()
	case !held.project.DeletedAt.IsZero():
		return grant{}, held.projectDeleted()
	case !held.token.RevokedAt.IsZero():
		// The loss of its backing may be why, and tells its holder more.
		refused := a.CheckBacking(ctx, token, project)
		if !errors.Is(refused, gitshelf.ErrUnauthenticated) {
			refused = held.revoked()
		}
		return grant{}, a.unlessDemandClosed(ctx, held, refused)
	}
	return held, a.CheckBacking(ctx, token, project)
}

// unlessDemandClosed replaces a refusal whose fix is a new token for the same
// demand, when that demand can get no more.
func (a *Authority) unlessDemandClosed(ctx context.Context, held grant, refused error) error {
	demand, err := a.journal.Demand(ctx, held.token.ProjectUID, held.token.Demand)
	if err == nil && demand.State == gitshelf.DemandClosed {
		return held.demandClosed(demand)
	}
	return refused
}

func (g grant) caller() Caller {
	return Caller{
		ProjectUID: g.token.ProjectUID,
		ProjectRow: g.project,
		Identity: gitshelf.Identity{
			Actor:     gitshelf.Actor{Person: g.token.Person, Demand: g.token.Demand, Agent: g.token.Agent, Token: g.token.ID},
			Access:    g.token.Access,
			Project:   g.project.Name,
			Paths:     g.token.Paths,
			ExpiresAt: g.token.ExpiresAt,
		},
	}
}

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
