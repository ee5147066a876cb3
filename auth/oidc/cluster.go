package oidc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitshelf/gitshelf"
)

// maxWorkloadLife bounds how long a token outlasts its pod, since only its signature is checked.
const maxWorkloadLife = time.Hour

const projectAnother = "project a ServiceAccount token with audience: " + gitshelf.ClusterAudience + " and expirationSeconds: 600"

// Workload is what a ServiceAccount token proves.
type Workload struct {
	ServiceAccount string
	// Pod has only its Namespace if the token is bound to none.
	Pod       gitshelf.Pod
	ExpiresAt time.Time
}

// VerifyWorkload is [Issuer.Verify] for the token of a Kubernetes ServiceAccount.
func (i *Issuer) VerifyWorkload(ctx context.Context, secret string) (Workload, error) {
	return i.verifyWorkload(ctx, secret, false)
}

// VerifyLapsedWorkload also takes a token that has expired.
func (i *Issuer) VerifyLapsedWorkload(ctx context.Context, secret string) (Workload, error) {
	return i.verifyWorkload(ctx, secret, true)
}

func (i *Issuer) verifyWorkload(ctx context.Context, secret string, lapsed bool) (Workload, error) {
	checks := i.checks
	checks.SkipExpiryCheck = lapsed
	token, err := i.verify(ctx, checks, secret, i.config.Audiences, projectAnother+", and read its file at each use")
	if err != nil {
		return Workload{}, err
	}
	type object struct{ Name, UID string }
	var claims struct {
		Of struct {
			Namespace           string
			Pod, ServiceAccount object
		} `json:"kubernetes.io"`
	}
	switch err := token.Claims(&claims); {
	case err != nil || claims.Of.Namespace == "" || claims.Of.ServiceAccount.Name == "":
		return Workload{}, refuse("the JWT is not that of a ServiceAccount").Fix(projectAnother)
	case token.Expiry.Sub(token.IssuedAt) > maxWorkloadLife:
		return Workload{}, refuse("the ServiceAccount token lasts over an hour, and so could long outlive its pod").Fix(projectAnother)
	}
	pod := gitshelf.Pod{Namespace: claims.Of.Namespace, Name: claims.Of.Pod.Name, UID: claims.Of.Pod.UID}
	return Workload{ServiceAccount: claims.Of.ServiceAccount.Name, Pod: pod, ExpiresAt: token.Expiry.UTC()}, nil
}

// OwnCluster describes the cluster that this process runs in, from the folder that has its
// ServiceAccount's token. The keys come from the API server, as the issuer's URL may lead nowhere.
func OwnCluster(accountDir, apiServer string) (Config, error) {
	account := asServiceAccount{tokenFile: filepath.Join(accountDir, "token")}
	token, err := os.ReadFile(account.tokenFile)
	if err != nil {
		return Config{}, err
	}
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(strings.TrimSpace(string(token)), &claims); err != nil || claims.Issuer == "" {
		return Config{}, fmt.Errorf("%s holds no JWT with an issuer", account.tokenFile)
	}
	authority, err := os.ReadFile(filepath.Join(accountDir, "ca.crt"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	account.next = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return Config{URL: claims.Issuer, KeysURL: apiServer + "/openid/v1/jwks", Transport: account}, err
}

// asServiceAccount reads the token for each request, since the kubelet rotates it.
type asServiceAccount struct {
	tokenFile string
	next      http.RoundTripper
}

func (a asServiceAccount) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := os.ReadFile(a.tokenFile)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	return a.next.RoundTrip(request)
}
