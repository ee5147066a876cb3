package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// signInPatience is how long a person has to sign in.
const signInPatience = 15 * time.Minute

const withTokenFix = "log in with a personal token and --with-token"

// Flow is one sign-in at a server's issuer, as a public client.
type Flow struct {
	Server *url.URL
	Info   gitshelf.LoginInfo
	Roots  trust.Roots
	// Device asks for the device flow even where there is a browser.
	Device    bool
	AllowHTTP bool
	// CallbackPort is the loopback port of the browser flow; 0 takes the server's, or else a free one.
	CallbackPort uint16
	// Notice prints one line for the person.
	Notice func(format string, args ...any)
}

// issuer is an OIDC provider, as its discovery document describes it.
type issuer struct {
	*oidc.Provider
	grant  Grant
	config *oauth2.Config
	// options go with the request that starts a sign-in.
	options []oauth2.AuthCodeOption
}

// Run returns a login that is not yet saved.
func (f Flow) Run(ctx context.Context) (Login, error) {
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, issuerClient(f.Roots)), signInPatience)
	defer cancel()
	issuer, err := f.discover(ctx)
	if err != nil {
		return Login{}, err
	}
	answer, err := f.signIn(ctx, issuer)
	if err != nil {
		return Login{}, f.explain(err)
	}
	login := Login{Server: f.Server.String(), CAFile: f.Roots.File(), Grant: issuer.grant}
	if err := login.take(answer); err != nil {
		return Login{}, refusal.New(gitshelf.ErrUnauthenticated, "%v", err).
			Fix("have the server's admin match --oidc-audience to the issuer's tokens; until then, %s", withTokenFix)
	}
	return login, f.confirmEmail(ctx, login, answer.AccessToken)
}

// confirmEmail lets the server ask the issuer about an address that the JWT leaves
// unverified. The server gets the access token in no other case.
func (f Flow) confirmEmail(ctx context.Context, login Login, accessToken string) error {
	api, err := login.api()
	if err != nil {
		return err
	}
	if identity, err := api.Whoami(ctx); err != nil || identity.Actor.Person.Email != "" {
		return err
	}
	// The login is good without the answer, which an older server cannot give.
	if _, err := api.ConfirmEmail(ctx, accessToken); err != nil && !errors.Is(err, gitshelf.ErrNotFound) {
		f.Notice("Your email address could not be confirmed, which your next login tries again: %v", err)
	}
	return nil
}

func (f Flow) discover(ctx context.Context) (issuer, error) {
	if err := f.checkEndpoints(f.Info.Issuer); err != nil {
		return issuer{}, err
	}
	var more struct {
		RevocationURL string   `json:"revocation_endpoint"`
		Scopes        []string `json:"scopes_supported"`
	}
	provider, err := oidc.NewProvider(ctx, f.Info.Issuer)
	if err == nil {
		err = provider.Claims(&more)
	}
	if err != nil {
		return issuer{}, cmp.Or(ctx.Err(), refusal.New(gitshelf.ErrUnavailable, "read the settings of the issuer %s: %.300v", f.Info.Issuer, err).
			Fix("check that it is reachable, and set GITSHELF_CA_FILE if its certificate is private; or %s", withTokenFix))
	}
	endpoint := provider.Endpoint()
	found := issuer{Provider: provider, grant: Grant{
		Issuer: f.Info.Issuer, ClientID: f.Info.ClientID, ClientSecret: f.Info.ClientSecret,
		Audience: cmp.Or(f.Info.Audience, f.Info.ClientID), TokenURL: endpoint.TokenURL, RevocationURL: more.RevocationURL,
	}}
	found.config = found.grant.config()
	found.config.Endpoint.AuthURL, found.config.Endpoint.DeviceAuthURL = endpoint.AuthURL, endpoint.DeviceAuthURL
	found.config.Scopes = f.scopes(more.Scopes)
	if found.grant.Audience != found.grant.ClientID {
		// Some issuers make the access token a JWT for an API only when so asked.
		found.options = append(found.options, oauth2.SetAuthURLParam("audience", found.grant.Audience))
	}
	return found, f.checkEndpoints(endpoint.AuthURL, endpoint.DeviceAuthURL, endpoint.TokenURL, more.RevocationURL)
}

// scopes are those to ask of an issuer, which may list the ones that it knows.
func (f Flow) scopes(supported []string) []string {
	scopes := slices.Clone(f.Info.Scopes)
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = slices.Insert(scopes, 0, oidc.ScopeOpenID)
	}
	// Google refuses the scope, and gives an installed program a refresh token without it.
	if !f.Info.ExactScopes && len(supported) > 0 && !slices.Contains(supported, oidc.ScopeOfflineAccess) {
		scopes = slices.DeleteFunc(scopes, func(scope string) bool { return scope == oidc.ScopeOfflineAccess })
	}
	return scopes
}

// checkEndpoints lets only web addresses reach the browser, and no secret travel in the clear.
func (f Flow) checkEndpoints(endpoints ...string) error {
	for _, endpoint := range endpoints {
		if endpoint == "" {
			continue
		}
		address, err := url.Parse(endpoint)
		if err != nil || address.Scheme != "https" && address.Scheme != "http" {
			return refusal.Invalid("the issuer's address %q is not a web address", endpoint).
				Fix("have the server's admin check --oidc-issuer; until then, %s", withTokenFix)
		}
		if err := CheckPrivate(address, f.AllowHTTP); err != nil {
			return err
		}
	}
	return nil
}

func (f Flow) signIn(ctx context.Context, issuer issuer) (answer *oauth2.Token, err error) {
	browser, hasDeviceFlow := findBrowser(), issuer.config.Endpoint.DeviceAuthURL != ""
	var nonce string
	switch {
	case f.Device && !hasDeviceFlow:
		return nil, refusal.Invalid("the issuer %s has no device flow", f.Info.Issuer).
			Fix("leave out --device, or %s", withTokenFix)
	case f.Device || browser == nil && hasDeviceFlow && f.CallbackPort == 0:
		answer, err = f.byDevice(ctx, issuer)
	default:
		nonce = rand.Text()
		answer, err = f.byBrowser(ctx, issuer, browser, nonce)
	}
	if err != nil {
		return nil, err
	}
	return answer, issuer.verify(ctx, answer, nonce)
}

// verify checks that the ID token comes from the issuer and answers this sign-in.
func (i issuer) verify(ctx context.Context, answer *oauth2.Token, nonce string) error {
	if idToken(answer) == "" {
		return nil
	}
	// Expiry is for the server to judge, by its own clock.
	token, err := i.VerifierContext(ctx, &oidc.Config{ClientID: i.grant.ClientID, SkipExpiryCheck: true}).Verify(ctx, idToken(answer))
	if err == nil && nonce != "" && token.Nonce != nonce {
		return errors.New("the ID token answers another sign-in")
	}
	return err
}

// clientRefusals are the errors that blame the client's registration, which another try would not mend.
var clientRefusals = []string{"invalid_client", "unauthorized_client"}

const examplePort = 7421

func (f Flow) byDevice(ctx context.Context, issuer issuer) (*oauth2.Token, error) {
	// An issuer that demands PKCE of a client demands it here too.
	verifier := oauth2.GenerateVerifier()
	device, err := issuer.config.DeviceAuth(ctx, append(issuer.options, oauth2.S256ChallengeOption(verifier))...)
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && slices.Contains(clientRefusals, refused.ErrorCode) {
		return nil, refusal.Invalid("the issuer does not allow this client the device flow: %v", issuerFailure(err, "")).
			Fix("log in where there is a browser; over SSH, connect with -L %[1]d:127.0.0.1:%[1]d and pass --callback-port %[1]d; or %s",
				cmp.Or(f.Info.CallbackPort, examplePort), withTokenFix)
	} else if err != nil {
		return nil, issuerFailure(err, "")
	}
	f.Notice("To log in, open this address on any device, and give or confirm the code %s:", device.UserCode)
	f.Notice("  %s", cmp.Or(device.VerificationURIComplete, device.VerificationURI))
	answer, err := issuer.config.DeviceAccessToken(ctx, device, oauth2.VerifierOption(verifier))
	return answer, issuerFailure(err, device.DeviceCode)
}

func (f Flow) explain(err error) error {
	if _, explained := errors.AsType[*gitshelf.Error](err); explained || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it was not completed in time")
	}
	return refusal.New(gitshelf.ErrUnauthenticated, "the sign-in at %s failed: %v", f.Info.Issuer, err).
		Fix("run %s again, or %s", Command(f.Server), withTokenFix)
}
