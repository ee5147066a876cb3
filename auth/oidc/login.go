package oidc

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const exchangeTimeout = 30 * time.Second

// Login is one browser's code flow, as a public client with PKCE.
type Login struct {
	ClientID, RedirectURL  string
	State, Nonce, Verifier string
}

// endpoints are kept for a while, since anybody may start a login.
type endpoints struct {
	oauth2.Endpoint
	staleAt time.Time
}

// LoginURL is where the browser goes to sign in.
func (i *Issuer) LoginURL(ctx context.Context, login Login, scopes []string) (string, error) {
	client, err := i.client(ctx, login)
	if err != nil {
		return "", err
	}
	client.Scopes = scopes
	return client.AuthCodeURL(login.State, oidc.Nonce(login.Nonce), oauth2.S256ChallengeOption(login.Verifier)), nil
}

// Exchange returns what the ID token for a login's code proves.
func (i *Issuer) Exchange(ctx context.Context, login Login, code string) (Claims, error) {
	client, err := i.client(ctx, login)
	if err != nil {
		return Claims{}, err
	}
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, i.keys.client), exchangeTimeout)
	defer cancel()
	token, err := client.Exchange(ctx, code, oauth2.VerifierOption(login.Verifier))
	// The provider's description is dropped, as it may quote the code.
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return Claims{}, refuse("the identity provider refused the login with %s %.50q", refused.Response.Status, refused.ErrorCode).
			Fix("sign in again; if it keeps failing, register %s there as a public client, without a secret", login.ClientID)
	} else if err != nil {
		return Claims{}, i.unreachable(err)
	}
	idToken, _ := token.Extra("id_token").(string)
	if idToken == "" {
		return Claims{}, refuse("the identity provider sent no ID token").Fix("have an admin keep openid among the server's OIDC scopes")
	}
	claims, err := i.Verify(ctx, idToken)
	if err == nil && subtle.ConstantTimeCompare([]byte(claims.Nonce), []byte(login.Nonce)) != 1 {
		return Claims{}, refuse("the identity provider answered for another login").Fix("sign in again")
	}
	return claims, err
}

func (i *Issuer) client(ctx context.Context, login Login) (*oauth2.Config, error) {
	known := i.endpoints.Load()
	if known == nil || i.config.Now().After(known.staleAt) {
		found, err := i.discover(ctx)
		if err != nil {
			return nil, i.unreachable(err)
		}
		known = &endpoints{Endpoint: found, staleAt: i.config.Now().Add(maxKeyAge)}
		i.endpoints.Store(known)
	}
	return &oauth2.Config{ClientID: login.ClientID, RedirectURL: login.RedirectURL, Endpoint: known.Endpoint}, nil
}

func (i *Issuer) discover(ctx context.Context) (oauth2.Endpoint, error) {
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, i.keys.client), exchangeTimeout)
	defer cancel()
	provider, err := oidc.NewProvider(ctx, i.config.URL)
	if err != nil {
		return oauth2.Endpoint{}, err
	}
	found := provider.Endpoint()
	if u, err := url.Parse(found.AuthURL); err != nil || !IsSafe(u) {
		return oauth2.Endpoint{}, errors.New("its authorization endpoint is not https")
	}
	found.AuthStyle = oauth2.AuthStyleInParams
	return found, nil
}

func (i *Issuer) unreachable(cause error) error {
	return fmt.Errorf("%w: %w", refusal.New(gitshelf.ErrUnavailable, "the server cannot reach the identity provider %s", i.config.URL).
		Fix("try again in a few seconds, or use a personal token; the server's log has the cause"), cause)
}
