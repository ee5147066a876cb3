package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
)

const (
	// refreshMargin is how long git may go on using a token that it was handed.
	refreshMargin = 5 * time.Minute
	issuerTimeout = 30 * time.Second
)

// Grant is what a login needs to get new tokens from its issuer.
type Grant struct {
	Issuer        string `json:"issuer"`
	ClientID      string `json:"clientId"`
	ClientSecret  string `json:"clientSecret,omitempty"`
	Audience      string `json:"audience"`
	TokenURL      string `json:"tokenUrl"`
	RevocationURL string `json:"revocationUrl,omitempty"`
	RefreshToken  string `json:"refreshToken,omitempty"`
}

// issuerClient follows no redirect of a request that carries a secret.
func issuerClient(roots trust.Roots) *http.Client {
	issuer := roots.HTTPClient()
	issuer.Timeout = issuerTimeout
	issuer.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if first := via[0]; first.Method != http.MethodGet || next.URL.Scheme != first.URL.Scheme || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return issuer
}

// config fixes the way of naming the client: left to guess, oauth2 would send
// a refused token a second time.
func (g Grant) config() *oauth2.Config {
	return &oauth2.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: oauth2.AuthStyleInParams},
	}
}

func (l *Login) refresh(ctx context.Context) error {
	if l.Grant.RefreshToken == "" {
		return errors.New("the issuer gave it no refresh token")
	}
	roots, err := trust.Load(l.CAFile)
	if err != nil {
		return err
	}
	// An interrupt must not drop the answer, since the old refresh token is spent.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, issuerClient(roots))
	answer, err := l.Grant.config().TokenSource(ctx, &oauth2.Token{RefreshToken: l.Grant.RefreshToken}).Token()
	if err != nil {
		return issuerFailure(err, l.Grant.RefreshToken)
	}
	return l.take(answer)
}

// take keeps the one of the issuer's tokens that is meant for the server. The ID
// token comes first, as it more often has the person's name and groups; and
// the server also takes one that is only for its own client.
func (l *Login) take(answer *oauth2.Token) error {
	l.Grant.RefreshToken = cmp.Or(answer.RefreshToken, l.Grant.RefreshToken)
	for _, choice := range []struct{ token, audience string }{
		{idToken(answer), l.Grant.Audience}, {answer.AccessToken, l.Grant.Audience}, {idToken(answer), l.Grant.ClientID},
	} {
		// The server verifies it; here the claims only steer the choice.
		var claims jwt.RegisteredClaims
		_, _, err := jwt.NewParser().ParseUnverified(choice.token, &claims)
		if err == nil && claims.ExpiresAt != nil && slices.Contains(claims.Audience, choice.audience) {
			now := time.Now()
			left := timeLeft(claims, now)
			l.Token, l.ExpiresAt = choice.token, now.Add(left)
			l.RefreshAt = l.ExpiresAt.Add(-min(refreshMargin, max(left, 0)/2))
			return nil
		}
	}
	return fmt.Errorf("the issuer gave no JWT for the audience %q", l.Grant.Audience)
}

// timeLeft allows for a clock here that is behind the issuer's.
func timeLeft(claims jwt.RegisteredClaims, now time.Time) time.Duration {
	if claims.IssuedAt != nil && claims.IssuedAt.After(now) {
		now = claims.IssuedAt.Time
	}
	return claims.ExpiresAt.Sub(now)
}

func idToken(answer *oauth2.Token) string {
	token, _ := answer.Extra("id_token").(string)
	return token
}

// issuerFailure leaves out the answer's body and the secret, which an issuer may echo.
func issuerFailure(err error, secret string) error {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	reason := describe(cmp.Or(refused.ErrorCode, refused.Response.Status), refused.ErrorDescription)
	if secret != "" {
		reason = strings.ReplaceAll(reason, secret, "[redacted]")
	}
	return errors.New(reason)
}

func describe(code, description string) string {
	if description == "" {
		return "the issuer answered " + code
	}
	return fmt.Sprintf("the issuer answered %s (%s)", code, description)
}

// CanRevoke reports whether there is a refresh token, and a way to revoke it.
func (l Login) CanRevoke() bool { return l.Grant.RefreshToken != "" && l.Grant.RevocationURL != "" }

// Revoke ends the refresh token at the issuer; see RFC 7009.
func (l Login) Revoke(ctx context.Context) error {
	roots, err := trust.Load(l.CAFile)
	if err != nil {
		return err
	}
	form := url.Values{"token": {l.Grant.RefreshToken}, "token_type_hint": {"refresh_token"}, "client_id": {l.Grant.ClientID}}
	if l.Grant.ClientSecret != "" {
		form.Set("client_secret", l.Grant.ClientSecret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.Grant.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := issuerClient(roots).Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New(describe(response.Status, ""))
	}
	return nil
}
