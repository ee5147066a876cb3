package oidctest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

func TestProvider_flows(t *testing.T) {
	p, ctx := Start(t), t.Context()
	user := User{Subject: "u1", Email: "u1@example.com", Verified: true, Groups: []string{"dev"}}
	discovered, err := oidc.NewProvider(ctx, p.URL)
	p.check(err)
	codes := make(chan string, 1)
	callback := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { codes <- r.FormValue("code") }))
	defer callback.Close()
	config := oauth2.Config{
		ClientID: ClientID, Endpoint: discovered.Endpoint(), RedirectURL: callback.URL + "/callback",
		Scopes: []string{"openid", "email", "offline_access"},
	}
	config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	expectUser := func(token *oauth2.Token, err error) *oauth2.Token {
		t.Helper()
		p.check(err)
		for audience, jwt := range map[string]string{ClientID: token.Extra("id_token").(string), Audience: token.AccessToken} {
			verified, err := discovered.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, jwt)
			p.check(err)
			var claims struct {
				Email    string
				Verified bool `json:"email_verified"`
				Groups   []string
			}
			p.check(verified.Claims(&claims))
			if verified.Subject != user.Subject || claims.Email != user.Email || !claims.Verified || len(claims.Groups) != 1 {
				t.Errorf("the JWT for %s has %+v", audience, claims)
			}
		}
		return token
	}

	verifier := oauth2.GenerateVerifier()
	p.check(p.Approve(config.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)), user))
	first := expectUser(config.Exchange(ctx, <-codes, oauth2.VerifierOption(verifier)))

	stale := &oauth2.Token{RefreshToken: first.RefreshToken}
	expectUser(config.TokenSource(ctx, stale).Token())
	if _, err := config.TokenSource(ctx, stale).Token(); err == nil {
		t.Error("a refresh token worked twice")
	}

	device, err := config.DeviceAuth(ctx)
	p.check(err)
	p.check(p.ApproveDevice(device.UserCode, user))
	expectUser(config.DeviceAccessToken(ctx, device))
}
