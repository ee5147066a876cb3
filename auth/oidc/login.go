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

// Client is a registration at the provider. A public one has no secret.
type Client struct{ ID, Secret string }

// Login is one browser's code flow, with PKCE.
type Login struct {
	RedirectURL            string
	State, Nonce, Verifier string
}

// endpoints are kept for a while, since anybody may start a login.
type endpoints struct {
	oauth2.Endpoint
	// userinfo is empty if the provider has none.
	userinfo string
	staleAt  time.Time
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

// Exchange returns what the tokens for a login's code prove.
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
			Fix("sign in again; if it keeps failing, have an admin %s", i.config.Client.fix())
	} else if err != nil {
		return Claims{}, i.unreachable(err)
	}
	idToken, _ := token.Extra("id_token").(string)
	if idToken == "" {
		return Claims{}, refuse("the identity provider sent no ID token").Fix("have an admin keep openid among the server's OIDC scopes")
	}
	claims, err := i.verifyPerson(ctx, idToken, []string{client.ClientID})
	if err != nil {
		return Claims{}, err
	}
	if subtle.ConstantTimeCompare([]byte(claims.Nonce), []byte(login.Nonce)) != 1 {
		return Claims{}, refuse("the identity provider answered for another login").Fix("sign in again")
	}
	// Userinfo can only add a verified address, so a person still signs in while it is down.
	if completed, err := i.Complete(ctx, claims, token.AccessToken); err == nil {
		return completed, nil
	}
	return claims, nil
}

func (c Client) fix() string {
	if c.Secret != "" {
		return "check that the server has the present secret of the client " + c.ID
	}
	return "register " + c.ID + " there as a public client, or set --oidc-cockpit-client-id and GITSHELF_OIDC_COCKPIT_SECRET"
}

func (i *Issuer) client(ctx context.Context, login Login) (*oauth2.Config, error) {
	known, err := i.currentEndpoints(ctx)
	if err != nil {
		return nil, err
	}
	client := &oauth2.Config{
		ClientID: i.config.Client.ID, ClientSecret: i.config.Client.Secret, RedirectURL: login.RedirectURL, Endpoint: known.Endpoint,
	}
	// Left to guess, oauth2 would send a refused code a second time.
	client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	if client.ClientSecret != "" {
		client.Endpoint.AuthStyle = oauth2.AuthStyleInHeader // the one way that RFC 6749 has every provider take
	}
	return client, nil
}

func (i *Issuer) currentEndpoints(ctx context.Context) (*endpoints, error) {
	if known := i.endpoints.Load(); known != nil && !i.config.Now().After(known.staleAt) {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, i.keys.client), exchangeTimeout)
	defer cancel()
	provider, err := oidc.NewProvider(ctx, i.config.URL)
	if err != nil {
		return nil, i.unreachable(err)
	}
	found := &endpoints{Endpoint: provider.Endpoint(), userinfo: provider.UserInfoEndpoint(), staleAt: i.config.Now().Add(maxKeyAge)}
	if u, err := url.Parse(found.AuthURL); err != nil || !IsSafe(u) {
		return nil, i.unreachable(errors.New("its authorization endpoint is not https"))
	}
	i.endpoints.Store(found)
	return found, nil
}

func (i *Issuer) unreachable(cause error) error {
	return fmt.Errorf("%w: %w", refusal.New(gitshelf.ErrUnavailable, "the server cannot reach the identity provider %s", i.config.URL).
		Fix("try again in a few seconds, or use a personal token; the server's log has the cause"), cause)
}
