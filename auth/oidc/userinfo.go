package oidc

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Complete asks the provider's userinfo about an address of which the claims do not say whether it is
// verified. Okta says so only there. A provider that will not tell leaves the claims as they are.
func (i *Issuer) Complete(ctx context.Context, claims Claims, accessToken string) (Claims, error) {
	if claims.EmailVerified || claims.EmailDenied {
		return claims, nil
	}
	known, err := i.currentEndpoints(ctx)
	if err != nil || known.userinfo == "" {
		return claims, err
	}
	info, err := i.userinfo(ctx, known.userinfo, accessToken)
	switch {
	case err != nil:
		return Claims{}, i.unreachable(err)
	case member[string](info, "sub") == "":
		return claims, nil
	case member[string](info, "sub") != claims.Subject:
		return Claims{}, refuse("the access token is another person's").Fix("%s", signInAgain)
	}
	// No domain is trusted here, since Entra ID's userinfo is silent about an address that its ID token denies.
	claims.takeEmail(info, nil)
	return claims, nil
}

// userinfo is nil when the provider refuses, or answers with anything but JSON. go-oidc's own
// would not tell that from an outage, and would quote the answer, which may echo the token.
func (i *Issuer) userinfo(ctx context.Context, endpoint, accessToken string) (info document, _ error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+accessToken)
	response, err := i.keys.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("get %s: %s", endpoint, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode == http.StatusOK && json.Unmarshal(body, &info) == nil {
		return info, nil
	}
	return nil, err
}
