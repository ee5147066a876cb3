package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"golang.org/x/oauth2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/oidc"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// claimedIssuer only picks who verifies a JWT.
func claimedIssuer(secret string) string {
	var claims struct{ jwt.RegisteredClaims }
	_, _, _ = jwt.NewParser().ParseUnverified(secret, &claims) // what is no JWT claims none
	return claims.Issuer
}

func (a *Authority) authenticateOIDC(ctx context.Context, secret string) (Caller, error) {
	claims, err := a.issuer.Verify(ctx, secret)
	if err != nil {
		return Caller{}, err
	}
	return a.claimant(ctx, claims)
}

// claimant is the person whom verified claims describe.
func (a *Authority) claimant(ctx context.Context, claims oidc.Claims) (Caller, error) {
	account, err := a.signIn(ctx, claims)
	if err != nil {
		return Caller{}, fmt.Errorf("sign a person in: %w", err)
	}
	c := Caller{credential: oidcJWT, emailDenied: claims.EmailDenied, Identity: gitshelf.Identity{
		Actor: gitshelf.Actor{Token: oidcCredential(account.ID)}, Groups: claims.Groups, ExpiresAt: claims.ExpiresAt,
	}}
	return a.asPerson(c, account)
}

func oidcCredential(accountID string) string { return "oidc:" + accountID }

// signIn returns the account of a JWT's person, made or brought up to date.
func (a *Authority) signIn(ctx context.Context, claims oidc.Claims) (journal.Account, error) {
	seen, err := a.reconcile(ctx, claims)
	if err != nil || seen.news == "" && !seen.newest {
		return seen.account, err
	}
	// A burst of requests then makes one change, and loses no races to itself.
	a.signingIn.Lock()
	defer a.signingIn.Unlock()
	for ctx.Err() == nil {
		seq, err := a.journal.DirectorySeq(ctx)
		if err == nil {
			seen, err = a.reconcile(ctx, claims)
		}
		if err == nil {
			err = a.store(ctx, seen, seq)
		}
		if !errors.Is(err, journal.ErrMoved) {
			return seen.account, err
		}
	}
	return seen.account, ctx.Err()
}

func (a *Authority) store(ctx context.Context, seen sighting, seq int64) error {
	account := seen.account
	if seen.news != "" {
		return a.journal.Record(ctx, journal.Change{
			ID: uuid.NewString(), Accounts: []journal.Account{account}, Absorbed: seen.absorbed,
			Event: gitshelf.AuditEvent{
				Seq: seq + 1, Type: seen.news, Time: a.timestamp(), Account: &account.Account,
				Actor: gitshelf.Actor{Person: account.Person(), Token: oidcCredential(account.ID)},
			},
		})
	}
	if seen.newest {
		// A full disk must not stop reads. The JWT's next use tries again.
		_ = a.journal.MarkClaimsSeen(ctx, account.ID, account.ClaimsAt)
	}
	return nil
}

// timestamp is the time in the form that survives storage unchanged.
func (a *Authority) timestamp() time.Time { return a.now().UTC().Truncate(time.Millisecond) }

// Login is a browser's sign-in at the identity provider. It holds secrets.
type Login oidc.Login

// BeginLogin returns where to send a browser, which comes back to redirectURL
// with a state and a code. The state must then be the login's.
func (a *Authority) BeginLogin(ctx context.Context, redirectURL string) (_ Login, providerURL string, err error) {
	login := oidc.Login{
		RedirectURL: redirectURL,
		State:       rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(),
	}
	// A session never refreshes, so nobody is asked to allow that.
	scopes := slices.DeleteFunc(slices.Clone(a.LoginInfo().Scopes), func(scope string) bool { return scope == "offline_access" })
	providerURL, err = a.issuer.LoginURL(ctx, login, scopes)
	return Login(login), providerURL, err
}

// FinishLogin says who signed in.
func (a *Authority) FinishLogin(ctx context.Context, login Login, code string) (Caller, error) {
	claims, err := a.issuer.Exchange(ctx, oidc.Login(login), code)
	if err != nil {
		return Caller{}, err
	}
	return a.claimant(ctx, claims)
}

// ConfirmEmail asks the provider whether the caller's address is verified, with
// the access token that came with their JWT. It returns the caller as they then stand.
func (a *Authority) ConfirmEmail(ctx context.Context, c Caller, accessToken string) (Caller, error) {
	switch {
	case c.credential != oidcJWT:
		return Caller{}, forbidden("only a JWT of the identity provider comes with an access token").Fix("sign in there: gitshelf login URL")
	case accessToken == "" || strings.ContainsFunc(accessToken, func(r rune) bool { return r <= ' ' || r > '~' }):
		return Caller{}, refusal.Invalid("accessToken is not a token").Fix("give the access_token that the provider sent with the JWT")
	}
	if c.emailDenied {
		return c, nil
	}
	account, err := a.journal.Account(ctx, c.Account)
	if err != nil {
		return Caller{}, fmt.Errorf("look up account %q: %w", c.Account, err)
	}
	claims, err := a.issuer.Complete(ctx, oidc.Claims{
		Subject: account.Subject, Groups: account.Groups, IssuedAt: account.ClaimsAt, EmailVerified: account.EmailVerified,
	}, accessToken)
	if err != nil {
		return Caller{}, err
	}
	if account, err = a.signIn(ctx, claims); err != nil {
		return Caller{}, fmt.Errorf("store a person's address: %w", err)
	}
	return a.asPerson(c, account)
}

const linkPurpose = "cockpit link"

// IssueLink returns a short-lived secret that [Authority.RedeemLink] takes once.
// Until it expires, the same idempotency key gets the same secret, spent or not.
func (a *Authority) IssueLink(ctx context.Context, c Caller, idempotencyKey string) (secret string, expiresAt time.Time, err error) {
	if idempotencyKey == "" {
		return a.issuePass(ctx, linkPass, c)
	}
	hash := hashOf("receipt " + c.Actor.Token + " " + idempotencyKey)
	receipt, err := a.journal.Session(ctx, hash)
	switch {
	case err == nil && a.now().Before(receipt.ExpiresAt):
		opened, err := a.sealer.Open(linkPurpose, receipt.SealedLink)
		return string(opened), receipt.ExpiresAt, err
	case err != nil && !errors.Is(err, journal.ErrNotFound):
		return "", time.Time{}, fmt.Errorf("look up a link: %w", err)
	}
	if secret, expiresAt, err = a.issuePass(ctx, linkPass, c); err != nil {
		return "", time.Time{}, err
	}
	return secret, expiresAt, a.journal.AddSession(ctx, journal.Session{
		Hash: hash, SealedLink: a.sealer.Seal(linkPurpose, []byte(secret)), CreatedAt: a.timestamp(), ExpiresAt: expiresAt,
	})
}

// RedeemLink uses a link's secret up, and returns whom it was issued to.
func (a *Authority) RedeemLink(ctx context.Context, secret string) (Caller, error) {
	c, err := a.openPass(ctx, linkPass, secret, a.journal.TakeSession)
	if err == nil && c.credential == storedToken {
		a.noteUse(ctx, c.Actor.Token, time.Time{}, a.journal.MarkSecretUsed)
	}
	return c, err
}
