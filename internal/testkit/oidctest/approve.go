package oidctest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/zitadel/oidc/v3/pkg/op"
)

const (
	loginPath  = "/login"
	devicePath = "/device"
)

// SignIn defines the user, and has every browser signed in as them.
func (p *Provider) SignIn(user User) {
	defer p.lock()()
	p.users[user.Subject], p.signedIn = user, user.Subject
}

// Approve opens an authorization URL as the user, and follows the redirects to
// the client's own page.
func (p *Provider) Approve(authorizationURL string, user User) error {
	p.SignIn(user)
	response, err := p.web.Client().Get(authorizationURL)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the login ended with %s: %s", response.Status, page)
	}
	return err
}

// ApproveDevice enters a device's code as the user.
func (p *Provider) ApproveDevice(userCode string, user User) error {
	p.Define(user)
	return p.answerDevice(userCode, user.Subject)
}

// DenyDevice refuses a device's login.
func (p *Provider) DenyDevice(userCode string) error { return p.answerDevice(userCode, "") }

func (p *Provider) answerDevice(userCode, subject string) error {
	defer p.lock()()
	for _, waiting := range p.devices {
		if waiting.userCode == userCode {
			waiting.Subject, waiting.AuthTime = subject, time.Now()
			waiting.Done, waiting.Denied = subject != "", subject == ""
			return nil
		}
	}
	return errors.New("no device has that code")
}

func (p *Provider) serveLogin(w http.ResponseWriter, r *http.Request) {
	defer p.lock()()
	waiting := p.logins[r.FormValue("id")]
	if waiting == nil || p.signedIn == "" {
		http.Error(w, "no such login, or nobody is signed in", http.StatusForbidden)
		return
	}
	waiting.subject, waiting.authTime = p.signedIn, time.Now()
	http.Redirect(w, r, op.AuthCallbackURL(p.op)(op.ContextWithIssuer(r.Context(), p.URL), waiting.id), http.StatusFound)
}

func (p *Provider) serveDevice(w http.ResponseWriter, r *http.Request) {
	unlock := p.lock()
	subject := p.signedIn
	unlock()
	if subject == "" || p.answerDevice(r.FormValue("user_code"), subject) != nil {
		http.Error(w, "no such code, or nobody is signed in", http.StatusForbidden)
	}
}
