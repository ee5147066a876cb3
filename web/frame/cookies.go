package frame

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	sessionCookie = "session"
	noticeCookie  = "notice"
	warningCookie = "warning"
)

var errNoSession = refusal.New(gitshelf.ErrUnauthenticated, "you are not signed in").Fix("sign in")

// StartSession signs the browser in as the caller, in place of whoever it was.
func (r *Request) StartSession(caller auth.Caller) error {
	admission.RecordOf(r.Context()).Actor = caller.Actor
	secret, expiresAt, err := r.Authority.StartSession(r.Context(), caller)
	if err != nil {
		return err
	}
	if err := r.endStoredSession(); err != nil {
		return err
	}
	r.setCookie(sessionCookie, secret, time.Until(expiresAt))
	r.Call.Caller = caller
	return nil
}

// EndSession signs the browser out, on every replica.
func (r *Request) EndSession() error {
	if err := r.endStoredSession(); err != nil {
		return err
	}
	r.dropCookie(sessionCookie)
	return nil
}

func (r *Request) endStoredSession() error {
	if secret := r.cookie(sessionCookie); secret != "" {
		return r.Authority.EndSession(r.Context(), secret)
	}
	return nil
}

func (r *Request) resumeSession() (err error) {
	secret := r.cookie(sessionCookie)
	if secret == "" {
		return errNoSession
	}
	r.Call.Caller, err = r.Authority.AuthenticateSession(r.Context(), secret)
	admission.RecordOf(r.Context()).Actor = r.Call.Actor
	return err
}

// CheckSession fails once the session has ended. A live stream asks before it sends.
func (r *Request) CheckSession() error {
	_, err := r.Authority.AuthenticateSession(r.Context(), r.cookie(sessionCookie))
	return err
}

// Notify has the next page say what was done.
func (r *Request) Notify(format string, args ...any) {
	r.Keep(noticeCookie, fmt.Sprintf("%.500s", fmt.Sprintf(format, args...)), time.Minute)
}

// Warn is Notify for what was done, but is not all well.
func (r *Request) Warn(format string, args ...any) {
	r.Keep(warningCookie, fmt.Sprintf("%.500s", fmt.Sprintf(format, args...)), time.Minute)
}

// Keep leaves a text with the browser, which can neither read nor forge it.
func (r *Request) Keep(name, text string, lifetime time.Duration) {
	r.setCookie(name, base64.RawURLEncoding.EncodeToString(r.Sealer.Seal("cookie "+name, []byte(text))), lifetime)
}

// Take returns what Keep left, or "", and has the browser forget it.
func (r *Request) Take(name string) string {
	sealed, err := base64.RawURLEncoding.DecodeString(r.cookie(name))
	if err != nil || len(sealed) == 0 {
		return ""
	}
	r.dropCookie(name)
	text, _ := r.Sealer.Open("cookie "+name, sealed) // a forgery opens as nothing
	return string(text)
}

func (r *Request) cookie(name string) string {
	name, _ = r.cookiePlace(name)
	if cookie, err := r.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

func (r *Request) setCookie(name, value string, lifetime time.Duration) {
	name, path := r.cookiePlace(name)
	http.SetCookie(r.Writer, &http.Cookie{
		Name: name, Value: value, Path: path, MaxAge: int(lifetime.Seconds()),
		// With Strict, a link from a chat or the identity provider would arrive signed out.
		HttpOnly: true, Secure: r.isSecure(), SameSite: http.SameSiteLaxMode,
	})
}

// cookiePlace names a cookie after the public URL, since browsers do not keep
// ports apart. __Host- stops a sibling domain from planting one, but needs the
// path /, which under a prefix would hand it to the host's other programs.
func (r *Request) cookiePlace(name string) (fullName, path string) {
	server := sha256.Sum256([]byte(r.PublicURL))
	fullName = fmt.Sprintf("gitshelf-%s-%x", name, server[:3])
	switch {
	case !r.isSecure():
		return fullName, r.Site.URL.Projects()
	case r.Site.URL.Prefix != "":
		return "__Secure-" + fullName, r.Site.URL.Projects()
	}
	return "__Host-" + fullName, "/"
}

func (r *Request) isSecure() bool { return r.TLS != nil || r.public.Scheme == "https" }

func (r *Request) dropCookie(name string) { r.setCookie(name, "", -time.Second) }
