package oidctest

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

var errUnknown = errors.New("the provider has no such thing")

// storage is the provider's state as the library asks for it.
type storage struct{ *Provider }

var _ op.DeviceAuthorizationStorage = storage{}

func (s storage) CreateAuthRequest(_ context.Context, request *oidc.AuthRequest, _ string) (op.AuthRequest, error) {
	defer s.lock()()
	started := login{id: rand.Text(), request: *request, audience: s.audience(request.ClientID)}
	s.logins[started.id] = new(started)
	return &started, nil
}

func (s storage) audience(clientID string) []string {
	if s.model != nil {
		return []string{clientID}
	}
	return []string{Audience, clientID}
}

func (s storage) AuthRequestByID(_ context.Context, id string) (op.AuthRequest, error) {
	defer s.lock()()
	if found, ok := s.logins[id]; ok {
		return new(*found), nil
	}
	return nil, errUnknown
}

func (s storage) AuthRequestByCode(ctx context.Context, code string) (op.AuthRequest, error) {
	unlock := s.lock()
	id := s.codes[code]
	unlock()
	return s.AuthRequestByID(ctx, id)
}

func (s storage) SaveAuthCode(_ context.Context, id, code string) error {
	defer s.lock()()
	s.codes[code] = id
	return nil
}

func (s storage) DeleteAuthRequest(_ context.Context, id string) error {
	defer s.lock()()
	delete(s.logins, id)
	return nil
}

func (s storage) CreateAccessToken(context.Context, op.TokenRequest) (string, time.Time, error) {
	defer s.lock()()
	return rand.Text(), time.Now().Add(s.lifetime), nil
}

func (s storage) CreateAccessAndRefreshTokens(_ context.Context, request op.TokenRequest, current string) (string, string, time.Time, error) {
	defer s.lock()()
	if _, unused := s.refresh[current]; current != "" && !unused {
		return "", "", time.Time{}, oidc.ErrInvalidGrant()
	}
	delete(s.refresh, current)
	next := rand.Text()
	clientID := request.(op.IDTokenRequest).GetClientID()
	s.refresh[next] = login{subject: request.GetSubject(), audience: s.audience(clientID), authTime: time.Now(), request: oidc.AuthRequest{
		ClientID: clientID, Scopes: request.GetScopes(), ResponseType: oidc.ResponseTypeCode, // or the library would not rotate the token
	}}
	return rand.Text(), next, time.Now().Add(s.lifetime), nil
}

func (s storage) TokenRequestByRefreshToken(_ context.Context, token string) (op.RefreshTokenRequest, error) {
	defer s.lock()()
	if session, ok := s.refresh[token]; ok {
		return &session, nil
	}
	return nil, op.ErrInvalidRefreshToken
}

func (s storage) GetRefreshTokenInfo(ctx context.Context, _, token string) (subject, id string, err error) {
	session, err := s.TokenRequestByRefreshToken(ctx, token)
	if err != nil {
		return "", "", err
	}
	return session.GetSubject(), token, nil
}

func (s storage) RevokeToken(_ context.Context, token, _, _ string) *oidc.Error {
	defer s.lock()()
	delete(s.refresh, token)
	return nil
}

func (s storage) StoreDeviceAuthorization(_ context.Context, clientID, deviceCode, userCode string, expires time.Time, scopes []string) error {
	defer s.lock()()
	s.devices[deviceCode] = &device{userCode: userCode, DeviceAuthorizationState: op.DeviceAuthorizationState{
		ClientID: clientID, Audience: s.audience(clientID), Scopes: scopes, Expires: expires,
	}}
	return nil
}

func (s storage) GetDeviceAuthorizatonState(_ context.Context, _, deviceCode string) (*op.DeviceAuthorizationState, error) {
	defer s.lock()()
	if found, ok := s.devices[deviceCode]; ok {
		return new(found.DeviceAuthorizationState), nil
	}
	return nil, errUnknown
}

func (s storage) SigningKey(context.Context) (op.SigningKey, error) {
	defer s.lock()()
	return s.keys[len(s.keys)-1], nil
}

func (storage) SignatureAlgorithms(context.Context) ([]jose.SignatureAlgorithm, error) {
	return []jose.SignatureAlgorithm{jose.RS256}, nil
}

func (s storage) KeySet(context.Context) (published []op.Key, _ error) {
	defer s.lock()()
	for _, key := range s.keys {
		published = append(published, publicKey{key})
	}
	return published, nil
}

func (s storage) GetClientByClientID(_ context.Context, id string) (op.Client, error) {
	defer s.lock()()
	if registered, ok := s.clients[id]; ok {
		return client{registered, s.lifetime, op.AccessTokenTypeBearer}, nil
	}
	if id != ClientID || s.model != nil {
		return nil, errUnknown
	}
	return client{Client{ID: id}, s.lifetime, op.AccessTokenTypeJWT}, nil
}

func (s storage) GetPrivateClaimsFromScopes(_ context.Context, subject, _ string, _ []string) (map[string]any, error) {
	defer s.lock()()
	return s.users[subject].claims(), nil
}

func (s storage) SetUserinfoFromScopes(_ context.Context, info *oidc.UserInfo, subject, _ string, scopes []string) error {
	defer s.lock()()
	info.Subject, info.Claims = subject, s.users[subject].claims()
	if s.model != nil {
		info.Claims = s.model.idToken(s.users[subject], scopes)
	}
	return nil
}

func (s storage) SetUserinfoFromToken(_ context.Context, info *oidc.UserInfo, _, subject, _ string) error {
	defer s.lock()()
	info.Subject, info.Claims = subject, s.users[subject].claims()
	if s.model != nil {
		info.Claims = s.model.userinfo(s.users[subject])
	}
	return nil
}

func (storage) Health(context.Context) error { return nil }

// The rest serves confidential clients and logout pages, of which there are none.

func (storage) TerminateSession(context.Context, string, string) error { return errors.ErrUnsupported }

func (storage) AuthorizeClientIDSecret(context.Context, string, string) error {
	return errors.ErrUnsupported
}

func (storage) SetIntrospectionFromToken(context.Context, *oidc.IntrospectionResponse, string, string, string) error {
	return errors.ErrUnsupported
}

func (storage) GetKeyByIDAndClientID(context.Context, string, string) (*jose.JSONWebKey, error) {
	return nil, errors.ErrUnsupported
}

func (storage) ValidateJWTProfileScopes(context.Context, string, []string) ([]string, error) {
	return nil, errors.ErrUnsupported
}
