package oidctest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/zitadel/oidc/v3/pkg/oidc"
)

const (
	authorizePath  = "/authorize"
	deviceAuthPath = "/device_authorization"
)

// serveModel holds a request to the model's rules. What it lets through looks to the library like a public client's.
func (p *Provider) serveModel(w http.ResponseWriter, r *http.Request) {
	id, secret, inHeader := r.BasicAuth()
	secret, _ = url.QueryUnescape(secret) // RFC 6749 has it encoded; one that is not will not match.
	if !inHeader {
		id, secret = r.FormValue("client_id"), r.FormValue("client_secret")
	}
	unlock := p.lock()
	client := p.clients[id]
	unlock()
	if code := p.model.objection(r, client, secret); code != "" {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": %q}`, code)
		return
	}
	if r.URL.Path == authorizePath && p.model.refreshesUnasked && len(client.Redirects) == 0 {
		r.Form.Set("scope", r.FormValue("scope")+" "+oidc.ScopeOfflineAccess)
	}
	r.Form.Del("client_secret")
	p.op.ServeHTTP(w, r)
}

// objection is the OAuth error code for a request, or empty.
func (m *Model) objection(r *http.Request, client Client, secret string) string {
	unknown := func(scope string) bool { return !slices.Contains(m.scopes, scope) }
	switch path := r.URL.Path; {
	case path == TokenPath && secret != client.Secret, path == deviceAuthPath && m.devices != nil && !m.devices(client):
		return "invalid_client"
	case path == authorizePath && !m.redirects(client, r.FormValue("redirect_uri")):
		return "redirect_uri_mismatch"
	case slices.ContainsFunc(strings.Fields(r.FormValue("scope")), unknown):
		return "invalid_scope"
	}
	return ""
}
